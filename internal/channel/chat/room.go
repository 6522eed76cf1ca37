package chat

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"wintermute/internal/core/broker"
	"wintermute/internal/core/event"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/retry"
	"wintermute/internal/core/store"
)

const (
	// screenPause is the least time between two drafts on a Screen.
	screenPause = 40 * time.Millisecond
)

// room answers the messages of one place, in order.
type room struct {
	*Channel
	place Place
	// conversation is the current one, unless the store remembers that. Only the worker changes it.
	conversation atomic.Pointer[string]
	// inboxID is the place's name in the inbox.
	inboxID string
	// wakes counts the reasons to look at the mailboxes. One worker runs while it is not zero.
	wakes atomic.Int64

	// delivering keeps the outbox in order, and notBefore is when the service takes messages again.
	delivering sync.Mutex
	notBefore  atomic.Int64

	// mu makes taking up a message one step with noting how to stop it.
	mu        sync.Mutex
	runningID int64
	stopTurn  context.CancelFunc

	// pending is what Live.Pending shows. listing keeps an older list from replacing a newer one.
	listing sync.Mutex
	pending []string
}

// accept puts a message in the inbox, and returns what to do once that is committed.
func (r *room) accept(tx *store.Tx, in Incoming) (then func(), err error) {
	if in.Command() == stopCommand { // it must not wait behind the turn that it stops
		marked, err := r.markStopped(tx)
		return func() { r.say(r.interrupt(marked)) }, err
	}
	count, err := r.countWaiting(tx)
	if err != nil {
		return nil, err
	}
	if count >= r.transport.MaxWaiting {
		return nil, refusal.New(refusal.LimitReached,
			"%d messages are already waiting here; send this one again when they are answered", count)
	}
	in.Conversation = *r.conversation.Load()
	return r.wake, r.inbox.Put(tx, r.inboxID, in)
}

// say sends a note out of turn.
func (r *room) say(note Note) {
	if note.Text == "" {
		return
	}
	if err := r.update(func(tx *store.Tx) error { return r.enqueue(tx, r.draw(note)) }); err != nil {
		slog.Error("cannot queue a message", "channel", r.place.Channel, "error", err)
	}
	r.wake()
}

// tellWatchers reports a change of the inbox to Channel.Live.
func (r *room) tellWatchers() {
	if r.place.Conversation != "" {
		r.listPending()
		r.engine.turns.touch(r.place.Conversation)
	}
}

// listPending notes the messages that are accepted, and not yet in the conversation. The oldest
// joins that as its turn starts, unless the reader is to answer it.
func (r *room) listPending() {
	r.listing.Lock()
	defer r.listing.Unlock()
	queue, err := read(r.Channel, func(tx *store.Tx) ([]waiting, error) {
		return r.inbox.Oldest(tx, r.inboxID, r.maxInbox())
	})
	if err != nil {
		slog.Error("cannot list the waiting messages", "channel", r.place.Channel, "error", err)
	}
	r.pending = nil
	for i, entry := range queue {
		if i > 0 || entry.Body.Command() != "" {
			r.pending = append(r.pending, entry.Body.firstLine())
		}
	}
}

func (r *room) wake() {
	r.tellWatchers()
	if r.wakes.Add(1) == 1 {
		r.engine.spawn(r.work)
	} else if r.transport.Screen == nil { // on a screen, a message would tear the reply that is being written
		r.engine.spawn(func() { _ = r.deliver() }) // the worker may be in a long turn; it retries what fails here
	}
}

func (r *room) work() {
	for seen := int64(1); seen > 0; seen = r.wakes.Add(-seen) {
		if !r.keepTrying(r.engine.sending, "cannot answer", r.drain) {
			return
		}
	}
}

// drain sends and answers until both mailboxes are empty.
func (r *room) drain() error {
	for {
		if !r.isDurable() {
			r.queueNotices() // the next turn takes up the notices, and they must have been shown by then
		}
		if err := r.deliver(); err != nil {
			return err
		}
		found, err := r.answerNext()
		if err != nil || !found {
			return err
		}
	}
}

// answerNext deals with the oldest message. It fails only if that must be tried again.
func (r *room) answerNext() (found bool, err error) {
	ctx, stop := context.WithCancel(r.engine.turns.lifetime)
	defer stop()
	pieces, wait, err := r.takeUp(stop)
	if err != nil || len(pieces) == 0 {
		return false, err
	}
	if wait > 0 {
		return true, retry.Sleep(r.engine.sending, wait)
	}
	r.awaitPresses(ctx)
	defer r.tellWatchers()
	if !pieces[0].Body.startsTurn() {
		return true, r.answerCommand(pieces[0])
	}
	messages, err := r.answerInTurn(ctx, stop, pieces)
	r.mu.Lock()
	r.stopTurn = nil
	r.mu.Unlock()
	if err != nil {
		return false, err
	}
	return true, r.update(func(tx *store.Tx) error { return r.replace(tx, pieces, messages) })
}

// takeUp returns the pieces of the oldest message, and how long to wait for more. If they start a
// turn now, /stop calls stop.
func (r *room) takeUp(stop context.CancelFunc) (pieces []waiting, wait time.Duration, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	queue, err := read(r.Channel, func(tx *store.Tx) ([]waiting, error) {
		first, err := r.inbox.Oldest(tx, r.inboxID, 1)
		if err != nil || len(first) == 0 || !first[0].Body.mayHaveMorePieces() {
			return first, err
		}
		return r.inbox.Oldest(tx, r.inboxID, broker.MaxImages)
	})
	if err != nil || len(queue) == 0 {
		return nil, 0, err
	}
	pieces, wait = firstMessage(queue)
	if wait <= 0 && pieces[0].Body.startsTurn() {
		r.runningID = pieces[0].ID
		r.stopTurn = stop
	}
	return pieces, wait, nil
}

// replace takes a message out of the inbox, and puts its answer in the outbox.
func (r *room) replace(tx *store.Tx, pieces []waiting, answer []Message) error {
	for _, piece := range pieces {
		if err := r.inbox.Remove(tx, piece.ID); err != nil {
			return err
		}
	}
	return r.enqueue(tx, answer)
}

func (r *room) answerCommand(command waiting) error {
	if screen := r.transport.Screen; screen != nil {
		screen.Begin(command.Body, nil)
		defer screen.End()
	}
	result, err := r.runCommand(command.Body)
	if err != nil {
		result = noted(Problem(broker.Outcome{}, err))
	}
	return r.update(func(tx *store.Tx) error {
		if result.Resumes != "" {
			if err := r.moveTo(tx, result.Resumes); err != nil {
				return err
			}
		}
		if result.StartsAfresh {
			name, err := r.startConversation(tx)
			if err != nil {
				return err
			}
			result.Note = Note{Text: "A new conversation starts here:", Quote: name}
		}
		var answer []Message
		if result.Note.Text != "" {
			answer = r.draw(result.Note)
		}
		if result.First.IsEmpty() {
			return r.replace(tx, []waiting{command}, answer)
		}
		command.Body = result.First
		command.Body.Conversation = *r.conversation.Load()
		return errors.Join(r.inbox.Rewrite(tx, command), r.enqueue(tx, answer))
	})
}

// answerInTurn has the assistant answer, and returns the messages that show how that went.
func (r *room) answerInTurn(ctx context.Context, stop func(), pieces []waiting) ([]Message, error) {
	conversation, err := r.currentConversation()
	if err != nil {
		return nil, err
	}
	req := broker.Request{
		Agent:        broker.Agent{Connectors: r.place.Connectors},
		Conversation: conversation,
		Channel:      r.place.Channel,
		Shared:       r.place.Shared,
		Key:          keyOf(pieces[0]),
		Again:        pieces[0].Body.Command() == retryCommand,
	}
	if pieces[0].Body.Stopped {
		return r.keepStopped(ctx, req, pieces), nil
	}
	t := new(turn)
	finish := r.showProgress(t, &req, pieces, stop)
	var out broker.Outcome
	req.Parts, err = r.assemble(ctx, pieces)
	if err == nil {
		out, err = r.engine.turns.run(ctx, t, req, r.engine.Assistant.Chat)
	}
	draft := finish()
	if errors.Is(err, ErrClosed) || err != nil && r.engine.turns.lifetime.Err() != nil {
		return nil, ErrClosed
	}
	if errors.Is(err, context.Canceled) {
		err = broker.ErrStopped
	}
	if err != nil && !out.Stored {
		if kept := r.keepUnanswered(req, pieces, err); kept {
			r.engine.turns.forgetProblem(t)
		}
	}
	messages := r.draw(newReply(out, err))
	if len(messages) > 0 {
		messages[0].Replaces = draft
	}
	return append(messages, r.drawChanges(out.Undoable)...), nil
}

// showProgress has a request show its progress and its cards as the transport can. finish ends
// that, and returns the draft message if there is one.
func (r *room) showProgress(t *turn, req *broker.Request, pieces []waiting, stop func()) (finish func() MessageID) {
	if screen := r.transport.Screen; screen != nil {
		screen.Begin(pieces[0].Body, stop)
		listen, flush := event.Relay(screenPause, screen.Show)
		req.Listen = listen
		req.Additions = r.additionsTo(pieces, func(added Incoming) {
			flush()
			screen.Begin(added, stop)
		})
		req.Approve = func(ctx context.Context, card event.Card) event.Answer {
			flush()
			return screen.Approve(ctx, card)
		}
		return func() MessageID {
			flush()
			screen.End()
			return ""
		}
	}
	d := r.startDraft(t, pieces[0])
	req.Additions = r.additionsTo(pieces, func(Incoming) {})
	req.Approve = r.approver(t, d)
	return d.finish
}
