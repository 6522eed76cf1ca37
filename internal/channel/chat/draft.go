package chat

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"wintermute/internal/core/store"
)

// typingPause is a little less than the sign of typing lasts.
const typingPause = 4 * time.Second

// draft shows a turn as it runs, in one silent message that the reply then replaces. A quick
// turn never gets one, nor does a transport without an Editor.
type draft struct {
	*room
	turn     *turn
	finished chan struct{}

	// drawing is held while the message is sent or edited, and guards the fields below.
	drawing sync.Mutex
	// question is the inbox entry, which notes the draft's id so that a resumed turn finds it.
	question waiting
	drawn    string
	// unconfirmed is a draft whose sending failed. It may have arrived all the same.
	unconfirmed *Message
}

func (r *room) startDraft(t *turn, question waiting) *draft {
	d := &draft{room: r, turn: t, question: question, finished: make(chan struct{})}
	if r.transport.Editor != nil {
		r.engine.spawn(d.keepDrawing)
	}
	return d
}

func (d *draft) keepDrawing() {
	editor := d.transport.Editor
	pause := editor.EditPause(d.place)
	var typed time.Time
	for {
		if time.Since(typed) >= typingPause-pause && d.mayShow(d.engine.turns.progress(d.turn)) {
			typed = time.Now()
			editor.ShowTyping(d.engine.sending, d.place)
		}
		select {
		case <-d.finished:
			return
		case <-time.After(pause):
			d.redraw()
		}
	}
}

func (d *draft) mayShow(live Live) bool { return live.Question == nil && d.blockedFor() <= 0 }

// redraw makes one attempt to update the message. A later one makes up for a failure.
func (d *draft) redraw() {
	d.drawing.Lock()
	defer d.drawing.Unlock()
	select {
	case <-d.finished:
		return
	default:
	}
	live := d.engine.turns.progress(d.turn)
	messages := d.draw(Draft{Text: live.latest, Calls: live.Calls, Warning: live.Notice})
	if len(messages) == 0 || messages[0].Markup == d.drawn || !d.mayShow(live) {
		return
	}
	message := messages[0]
	message.Silent = true
	if d.question.Body.Draft == "" {
		d.sendFirst(*cmp.Or(d.unconfirmed, &message))
		return
	}
	err := d.transport.Editor.Edit(d.engine.sending, d.place, d.question.Body.Draft, message)
	d.noteRateLimit(err)
	if err == nil {
		d.drawn = message.Markup
	}
}

// sendFirst sends the message that later drafts edit. The caller holds drawing.
func (d *draft) sendFirst(message Message) {
	id, err := d.transport.Sender.Send(d.engine.sending, d.place, message)
	d.noteRateLimit(err)
	d.unconfirmed = nil
	if err == nil {
		d.drawn = message.Markup
		d.setID(id)
	} else if !isUndeliverable(err) {
		d.unconfirmed = &message
	}
}

// setID notes which message is the draft. The caller holds drawing.
func (d *draft) setID(id MessageID) {
	if id == d.question.Body.Draft {
		return
	}
	d.question.Body.Draft = id
	if err := d.update(func(tx *store.Tx) error { return d.inbox.Rewrite(tx, d.question) }); err != nil {
		slog.Error("cannot note a draft message", "error", err)
	}
}

// leaveBehind lets the message stand as it is, so that the next draft is a new one further down.
func (d *draft) leaveBehind() {
	d.drawing.Lock()
	defer d.drawing.Unlock()
	d.unconfirmed = nil
	d.setID("")
}

// finish stops the updates, and returns the message if there is one.
func (d *draft) finish() MessageID {
	close(d.finished)
	d.drawing.Lock()
	defer d.drawing.Unlock()
	if d.unconfirmed != nil && d.blockedFor() <= 0 {
		d.sendFirst(*d.unconfirmed) // its id is needed to take it away
	}
	return d.question.Body.Draft
}
