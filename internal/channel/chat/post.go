package chat

import (
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"wintermute/internal/core/broker"
	"wintermute/internal/core/event"
	"wintermute/internal/core/protocol"
)

// Post is something to show: a Note, Reply, Draft, Notice, Change or Card. No string in it is
// escaped for any markup. Except for Note.Text, each may hold a URL that the model composed,
// and must not be made a link.
type Post interface{ isPost() }

// Note is in our own words, such as the answer to a command. Quote follows it, and is not ours.
type Note struct{ Text, Quote string }

// Reply ends a turn.
type Reply struct {
	Text  event.Text
	Calls []event.Call
	// Problem is how the turn fell short, if it did. Stopped or Failed is set if it ended early.
	Problem         string
	Stopped, Failed bool
	// Warning says what the reply had to do without. A Screen has been shown it already.
	Warning string
}

// Draft is a turn so far. Only its first message is shown.
type Draft struct {
	Text    event.Text
	Calls   []event.Call
	Warning string
}

// Notice is a reminder or a report.
type Notice struct {
	Title string
	Time  time.Time
	Text  event.Text
}

// Change is a change that the owner can undo, or a file for them. Its text must be shown literally.
type Change protocol.UndoableChange

// Card asks for approval, and must be shown whole. Verdict is set once it is settled.
type Card struct {
	event.Card
	Verdict string
}

func (Note) isPost()   {}
func (Reply) isPost()  {}
func (Draft) isPost()  {}
func (Notice) isPost() {}
func (Change) isPost() {}
func (Card) isPost()   {}

func newReply(out broker.Outcome, err error) Reply {
	stopped := errors.Is(err, broker.ErrStopped)
	return Reply{
		Text:    out.Reply,
		Calls:   out.Calls,
		Problem: Problem(out, err),
		Warning: out.Warning,
		Stopped: stopped,
		Failed:  err != nil && !stopped,
	}
}

// Problem is one line on how a turn fell short, or "" if it did not.
func Problem(out broker.Outcome, err error) string {
	switch {
	case err != nil:
		return broker.Explain(err)
	case out.Limit != nil:
		return out.Limit.Error()
	}
	return ""
}

// Message is one message as a transport has drawn it. Its JSON names are part of the store's format.
type Message struct {
	// Markup is in the transport's own language. Plain, if set, is for when the service rejects that.
	Markup string `json:"html"`
	Plain  string `json:"plain"`
	// File, if set, refers to a file that is sent in place of text.
	File string `json:"file,omitempty"`

	// The engine sets these. A Silent message does not ring, and Replaces is a draft to remove once it is sent.
	// Nonce is the same each time that the message is tried, so that a transport can keep it from arriving twice.
	Nonce    string    `json:"nonce,omitempty"`
	Buttons  []Button  `json:"buttons,omitempty"`
	Silent   bool      `json:"silent,omitempty"`
	Replaces MessageID `json:"edit,omitempty"`
}

// Button stands under a message. When an owner presses it, the transport gives Data to Channel.Press.
type Button struct {
	Label string `json:"text"`
	Data  string `json:"callback_data"`
}

// MessageID is a service's name for a message that was sent.
type MessageID string

// MarshalJSON writes an id that is a whole number as one, which is how stores of format 3 have it.
func (id MessageID) MarshalJSON() ([]byte, error) {
	number, err := strconv.ParseInt(string(id), 10, 64)
	if err == nil && strconv.FormatInt(number, 10) == string(id) {
		return []byte(id), nil
	}
	return json.Marshal(string(id))
}

// UnmarshalJSON reads a number or a string.
func (id *MessageID) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(id))
	}
	return json.Unmarshal(data, (*json.Number)(id))
}
