package main

import "wintermute/internal/drill/mutant"

var remoteGuards = []mutant.Guard{}

var remoteStoppedBy = map[string]string{}
