//go:build !linux

package coder

import "os"

// discardInput has nothing to do, since no coder runs without the jail.
func discardInput(*os.File) {}
