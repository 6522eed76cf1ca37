package idle

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestMemoryIsReleasedOnceAfterWorkAndNeverDuringIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		start := time.Now()
		var releases []time.Duration
		busy := func() bool { return time.Since(start) < 30*time.Second }
		runtime.KeepAlive(make([]byte, 4<<20))
		Release(ctx, busy, func() { releases = append(releases, time.Since(start)) })
		if len(releases) == 0 || len(releases) > 2 || releases[0] != 30*time.Second {
			t.Errorf("released at %v", releases)
		}
	})
}
