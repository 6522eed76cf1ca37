// Package retry repeats an attempt that failed for a passing reason, with growing pauses.
package retry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v7"
)

const (
	defaultAttempts   = 4
	defaultFirstPause = 400 * time.Millisecond
	// longestPause also caps the wait that a server may ask for, since nobody wants to sit through more.
	longestPause = time.Minute
)

// Policy says which failures to retry, and how often. Only Transient is required.
type Policy struct {
	// Transient reports whether another attempt may succeed, and the least wait that the server asked for.
	Transient func(error) (again bool, wait time.Duration)
	// Attempts is the most attempts in all. The default is four.
	Attempts int
	// FirstPause is about the length of the first pause. The default is 400 ms.
	FirstPause time.Duration
	// OnWait is told of each failure that is retried, before the pause.
	OnWait func(failure error, pause time.Duration)
}

// Do calls attempt until it succeeds or the policy gives up. The error wraps the last failure,
// or is the cause of ctx if that ended during a pause.
func Do[T any](ctx context.Context, policy Policy, attempt func() (T, error)) (T, error) {
	pauses := Pauses(cmp.Or(policy.FirstPause, defaultFirstPause))
	for tries := 1; ; tries++ {
		result, err := attempt()
		if err == nil {
			return result, nil
		}
		again, wait := policy.Transient(err)
		switch {
		case !again:
			return result, err
		case tries >= cmp.Or(policy.Attempts, defaultAttempts):
			return result, fmt.Errorf("%w (tried %d times)", err, tries)
		case wait > longestPause:
			return result, fmt.Errorf("%w (it asks to wait %v)", err, wait.Round(time.Second))
		}
		pause := max(pauses.NextBackOff(), wait)
		if policy.OnWait != nil {
			policy.OnWait(err, pause)
		}
		if err := Sleep(ctx, pause); err != nil {
			return result, err
		}
	}
}

// Pauses returns pauses that grow from about first to about a minute, for a loop that never gives up.
func Pauses(first time.Duration) backoff.BackOff {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = first
	pauses.Multiplier = 2.5
	pauses.MaxInterval = longestPause
	return pauses
}

// Every does work at once and then after each pause, until ctx ends. It logs each error under failure.
func Every(ctx context.Context, pause time.Duration, failure string, work func(context.Context) error) {
	for ctx.Err() == nil {
		if err := work(ctx); err != nil && ctx.Err() == nil {
			slog.Error(failure, "error", err)
		}
		_ = Sleep(ctx, pause) // the loop ends with ctx
	}
}

// Sleep waits for a pause. It returns the cause of ctx if that ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}

// After returns the wait that a Retry-After header asks for, in seconds or as a date. It is zero if there is none.
func After(header http.Header) time.Duration {
	const mostSeconds = 1e6 // keeps the duration from overflowing
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, mostSeconds) * float64(time.Second))
	}
	if when, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(when))
	}
	return 0
}
