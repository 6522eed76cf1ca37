package chat

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wintermute/internal/core/refusal"
	"wintermute/internal/core/retry"
	"wintermute/internal/core/store"
)

const defaultMaxWaiting = 8

// MaxBacklog is a chat service's MaxWaiting. It leaves room for what piles up while the daemon is off.
const MaxBacklog = 200

// Channel is a transport at work on the engine.
type Channel struct {
	engine    *Engine
	transport Transport
	inbox     store.Mailbox[Incoming]
	outbox    mailbox[Message]
	notices   noticeFeed
	// processInbox names the inbox of a channel that is not durable, and release empties it in the end.
	processInbox string
	release      func()
	// listed holds the names of the conversations that /resume offered last.
	listed atomic.Pointer[[]string]

	mu    sync.Mutex
	rooms map[string]*room
	// lastPress is closed when all presses so far are carried out. It is nil before the first.
	lastPress chan struct{}
}

// Open starts to serve a transport, and takes up what an earlier process left for it.
func (e *Engine) Open(t Transport) *Channel {
	t.MaxWaiting = cmp.Or(t.MaxWaiting, defaultMaxWaiting)
	t.ConversationPrefix = cmp.Or(t.ConversationPrefix, t.Name)
	c := &Channel{engine: e, transport: t, rooms: map[string]*room{}}
	c.notices.added = make(chan struct{}, 1)
	c.inbox = store.Inbox[Incoming]()
	if c.isDurable() {
		c.outbox = store.Outbox[Message]()
		e.spawn(func() { c.keepTrying(e.listening, "cannot take up the stored messages", c.resume) })
	} else {
		c.openProcessInbox()
		c.outbox = newMemoryMailbox[Message]()
	}
	e.mu.Lock()
	e.channels = append(e.channels, c)
	e.mu.Unlock()
	if len(t.Owners) > 0 {
		e.spawn(c.relayNotices)
	}
	return c
}

func (c *Channel) isDurable() bool { return c.transport.Find != nil }

// resume wakes the places that have something to answer or to send.
func (c *Channel) resume() error {
	ids, err := read(c, func(tx *store.Tx) ([]string, error) {
		unanswered, inErr := store.Inbox[Incoming]().Places(tx)
		unsent, outErr := store.Outbox[Message]().Places(tx)
		return slices.Concat(unanswered, unsent), errors.Join(inErr, outErr)
	})
	for _, id := range ids {
		if place, served := c.transport.Find(id); served {
			c.room(place).wake()
		}
	}
	return err
}

// keepTrying repeats work until it succeeds, and reports whether it did before ctx or the engine ended.
func (c *Channel) keepTrying(ctx context.Context, failure string, work func() error) bool {
	_, err := retry.Do(ctx, retry.Policy{
		Transient:  func(err error) (bool, time.Duration) { return !errors.Is(err, ErrClosed) && ctx.Err() == nil, 0 },
		Attempts:   math.MaxInt,
		FirstPause: time.Second,
		OnWait: func(err error, pause time.Duration) {
			slog.Error(failure, "channel", c.transport.Name, "retry_in", pause.Round(time.Second), "error", err)
		},
	}, func() (struct{}, error) { return struct{}{}, work() })
	return err == nil
}

func (c *Channel) room(place Place) *room {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rooms[place.ID] == nil {
		c.rooms[place.ID] = &room{Channel: c, place: place, inboxID: cmp.Or(c.processInbox, place.ID)}
		c.rooms[place.ID].conversation.Store(&place.Conversation)
	}
	return c.rooms[place.ID]
}

// Receive accepts a message, or says why not. It is answered in its turn. Only a channel
// without a Sender has commands run at once, and gets their Result here.
func (c *Channel) Receive(place Place, in Incoming) (Result, error) {
	return c.ReceiveAndNote(place, in, func(*store.Tx) error { return nil })
}

// ReceiveAndNote is Receive, and calls acknowledge in the transaction that stores the message, if one does.
func (c *Channel) ReceiveAndNote(place Place, in Incoming, acknowledge func(*store.Tx) error) (Result, error) {
	r := c.room(place)
	in.Arrived = time.Now()
	if c.transport.Sender == nil && !in.startsTurn() {
		return r.runCommand(in)
	}
	var then func()
	err := c.update(func(tx *store.Tx) (err error) {
		then, err = r.accept(tx, in)
		if err != nil {
			return err
		}
		return acknowledge(tx)
	})
	if err == nil {
		then()
	}
	return Result{}, err
}

// Arrival is a message and where it was written.
type Arrival struct {
	Place   Place
	Message Incoming
}

// ReceiveAll accepts messages in one transaction with acknowledge, in which a transport notes how far it
// has read. The refusal of a message is sent to its place.
func (c *Channel) ReceiveAll(arrivals []Arrival, acknowledge func(*store.Tx) error) error {
	var afterwards []func()
	err := c.update(func(tx *store.Tx) error {
		for _, arrival := range arrivals {
			if arrival.Place.Shared && arrival.Message.isForeignCommand() { // it may be meant for another bot there
				continue
			}
			r := c.room(arrival.Place)
			arrival.Message.Arrived = time.Now()
			then, err := r.accept(tx, arrival.Message)
			if refusal.Is(err, refusal.LimitReached) {
				then = r.wake
				err = r.enqueue(tx, r.draw(Note{Text: err.Error()}))
			}
			if err != nil {
				return err
			}
			afterwards = append(afterwards, then)
		}
		return acknowledge(tx)
	})
	if err != nil {
		return err
	}
	for _, then := range afterwards {
		then()
	}
	return nil
}

// Stop is /stop: it ends the place's turn, and keeps the messages that wait behind it unanswered.
func (c *Channel) Stop(place Place) error {
	_, err := c.Receive(place, Typed("/"+stopCommand))
	return err
}

// Live returns the live state of a place's Conversation. Engine.Overview tells when to look again.
func (c *Channel) Live(place Place) (Live, error) {
	live := c.engine.turns.look(place.Conversation)
	unanswered, err := read(c, func(tx *store.Tx) (int, error) { return c.inbox.Count(tx, place.ID) })
	live.Queued = max(live.Queued, unanswered)
	r := c.room(place)
	r.listing.Lock()
	defer r.listing.Unlock()
	live.Pending = r.pending
	return live, err
}
