// Package version says which release a binary is.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by the release build.
var release string

// String is the release, or else what the Go toolchain recorded of the source.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return cmp.Or(release, "(devel)")
}
