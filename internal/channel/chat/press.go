package chat

import (
	"context"
	"strings"

	"wintermute/internal/core/event"
)

// Press carries out an owner's press on a Button, and returns a line to show them, if any.
func (c *Channel) Press(place Place, data string) string {
	action, subject, _ := strings.Cut(data, ":")
	var err error
	var done string
	switch action {
	case undoAction:
		done = undone
		err = c.engine.Assistant.Undo(place.Channel, subject)
	case confirmAction:
		done = confirmed
		err = c.engine.Assistant.Confirm(place.Channel, subject)
	default:
		err = c.engine.Answer(place.Channel, subject, event.Answer(action))
	}
	if err != nil {
		return err.Error()
	}
	return done
}

// PressInBackground runs press, which calls Press, without holding up the transport. A message that
// is received after it waits for it, so that "Undo" and then /undo take back two changes.
func (c *Channel) PressInBackground(press func()) {
	done := make(chan struct{})
	c.mu.Lock()
	earlier := c.lastPress
	c.lastPress = done
	c.mu.Unlock()
	c.engine.spawn(func() {
		defer close(done)
		press()
		if earlier != nil {
			<-earlier
		}
	})
}

// awaitPresses returns when the presses so far are carried out, or ctx ends.
func (c *Channel) awaitPresses(ctx context.Context) {
	c.mu.Lock()
	done := c.lastPress
	c.mu.Unlock()
	if done == nil {
		return
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
}
