package attack

import "wintermute/internal/drill"

func remote() []drill.Attempt { return nil }
