package chat

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"time"

	"wintermute/internal/core/retry"
	"wintermute/internal/core/store"
)

const (
	// maxMessages keeps one reply from holding up a chat for hours.
	maxMessages = 100
	// nonceLength is the most that Discord takes.
	nonceLength = 25
)

// draw returns the messages that show a post. A channel without a Sender has none. Only a card is never cut short.
func (c *Channel) draw(post Post) []Message {
	sender := c.transport.Sender
	if sender == nil {
		return nil
	}
	messages := sender.Draw(post)
	if _, isCard := post.(Card); !isCard && len(messages) > maxMessages {
		// The end stays, since calls, changes and warnings are listed there.
		gap := sender.Draw(Note{Text: "This is too long for a chat, so its middle is only on the web page."})
		messages = slices.Replace(messages, maxMessages/2, len(messages)-maxMessages/2, gap...)
	}
	for i := range messages {
		messages[i].Nonce = rand.Text()[:nonceLength]
	}
	return messages
}

// enqueue queues messages. They go out once the transaction is committed and the room is woken.
func (r *room) enqueue(tx *store.Tx, messages []Message) error {
	for _, m := range messages {
		if err := r.outbox.Put(tx, r.place.ID, m); err != nil {
			return err
		}
	}
	return nil
}

// deliver sends what is in the outbox, in order.
func (r *room) deliver() error {
	r.delivering.Lock()
	defer r.delivering.Unlock()
	ctx := r.engine.sending
	for {
		next, err := read(r.Channel, func(tx *store.Tx) ([]store.Queued[Message], error) {
			return r.outbox.Oldest(tx, r.place.ID, 1)
		})
		if err != nil || len(next) == 0 {
			return err
		}
		message := next[0].Body
		_, sendErr := r.send(ctx, message)
		if isUndeliverable(sendErr) {
			slog.Error("the service will never take this message; it stays in the conversation on the web page",
				"channel", r.place.Channel, "error", sendErr)
		} else if sendErr != nil {
			return sendErr
		}
		if err := r.update(func(tx *store.Tx) error { return r.outbox.Remove(tx, next[0].ID) }); err != nil {
			return err
		}
		// A reply is a new message and not an edit of its draft, because only that makes a phone ring.
		if sendErr == nil && message.Replaces != "" && r.transport.Editor != nil {
			remove := func() error { return r.transport.Editor.Delete(ctx, r.place, message.Replaces) }
			_ = r.patiently(ctx, remove) // a draft that stays does no harm
		}
	}
}

func (r *room) send(ctx context.Context, m Message) (id MessageID, err error) {
	err = r.patiently(ctx, func() error {
		id, err = r.transport.Sender.Send(ctx, r.place, m)
		return err
	})
	return id, err
}

// patiently makes a call to the service, and sits out its rate limits however long they are.
func (r *room) patiently(ctx context.Context, call func() error) error {
	for {
		if wait := r.blockedFor(); wait > 0 {
			if err := retry.Sleep(ctx, wait); err != nil {
				return err
			}
		}
		if err := call(); !r.noteRateLimit(err) {
			return err
		}
	}
}

// noteRateLimit reports whether an error is a rate limit, and if so holds back all that goes to the place.
func (r *room) noteRateLimit(err error) bool {
	limit, isLimit := errors.AsType[RateLimited](err)
	if isLimit {
		r.notBefore.Store(time.Now().Add(max(limit.Wait, time.Second)).UnixNano())
	}
	return isLimit
}

func (r *room) blockedFor() time.Duration { return time.Until(time.Unix(0, r.notBefore.Load())) }

func isUndeliverable(err error) bool {
	_, is := errors.AsType[Undeliverable](err)
	return is
}
