// Package idle gives memory back to the system while a long-running process has nothing to do.
package idle

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	look = 2 * time.Second
	// A process that allocates less than quietBytes between two looks is idle, and
	// one that has allocated worthBytes since the last release has something to give back.
	quietBytes = 64 << 10
	worthBytes = 512 << 10
)

// Release runs until ctx ends. Whenever work is over and busy reports false, it calls shrink,
// returns free heap, and unmaps the pages of the binary. Those stay in the page cache for as
// long as the system has room, and come back as they are used.
func Release(ctx context.Context, busy func() bool, shrink func()) {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	allocated := func() uint64 {
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	var before, released uint64
	for ticks := time.Tick(look); ; {
		now := allocated()
		if now-before < quietBytes && now-released > worthBytes && !busy() {
			shrink()
			debug.FreeOSMemory()
			unmapBinary()
			released = allocated()
		}
		before = now
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}
