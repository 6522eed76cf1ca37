//go:build !linux

package idle

func unmapBinary() {}
