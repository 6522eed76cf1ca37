// Package event is what the broker tells a channel during a turn, and what it asks of the owner.
//
// A model's text comes only as a Text, which can be shown only through package reply.
// Every other string is free of control characters and known secrets, but is not escaped
// for any markup.
package event

import (
	"context"
	"strings"
	"time"
	"unicode"

	"wintermute/internal/core/refusal"
	"wintermute/internal/core/reply"
	"wintermute/internal/core/secret"
	"wintermute/internal/core/tool"
)

// Event is one of Draft, Said, Call and Notice.
type Event interface{ isEvent() }

// Listener receives a turn's events, one at a time. It must not block.
type Listener func(Event)

// Draft is all of the message that the model is writing, so far. It replaces the draft
// before it; an empty one means that the attempt failed and its text is void.
type Draft struct{ Text Text }

// Said is a finished message, which replaces the draft. Final marks the turn's reply.
type Said struct {
	Text  Text
	Final bool
}

// Call is a tool call. It is sent when a step starts, and with Done set when the call is over.
type Call struct {
	ID        string `json:"id"`
	Tool      string `json:"tool"`
	Summary   string `json:"summary"`
	Arguments string `json:"arguments"`
	Done      bool   `json:"-"`
	// ErrorCode and Reason, one line for the owner, are set if the call was refused or failed.
	// A call that gave a result and still went wrong, such as a command that exits with 3, has only a Reason.
	ErrorCode refusal.Code `json:"error_code,omitempty"`
	Reason    string       `json:"reason,omitempty"`
	// Changed is set if the call made a lasting change or may have, other than keeping a memory, a note or a reminder.
	Changed bool `json:"changed,omitempty"`
}

// WentWrong reports whether the call was refused, failed, or ran without success.
func (c Call) WentWrong() bool { return c.ErrorCode != "" || c.Reason != "" }

// Notice is a line from the broker itself, such as a retry.
type Notice struct{ Text string }

func (Draft) isEvent()  {}
func (Said) isEvent()   {}
func (Call) isEvent()   {}
func (Notice) isEvent() {}

// Text is Markdown that a model wrote. It is cheap to pass on; the work is in Parse.
type Text struct {
	markdown string
	known    reply.Known
	growing  bool
}

// NewText returns a model's text. known says which links have an owner or outside origin.
func NewText(markdown string, known reply.Known) Text { return Text{markdown, known, false} }

// NewDraft is NewText for text that is still arriving.
func NewDraft(markdown string, known reply.Known) Text { return Text{markdown, known, true} }

// IsEmpty reports whether there is no text.
func (t Text) IsEmpty() bool { return t.markdown == "" }

// Parse returns the text in the form that channels render.
func (t Text) Parse() *reply.Reply { return reply.Parse(t.redacted(), t.known) }

// Split cuts the text into the complete blocks after the first offset bytes and the rest,
// and returns the offset of the rest. It is for channels that cannot take text back.
func (t Text) Split(offset int) (settled, rest Text, next int) {
	text := t.redacted()
	offset = min(offset, len(text))
	next = len(text)
	if t.growing {
		next = offset + reply.Settled(text[offset:])
	}
	return NewText(text[offset:next], t.known), NewText(text[next:], t.known), next
}

func (t Text) redacted() string {
	// A draft must start where its finished message will, or offsets would not carry over.
	text := strings.TrimLeftFunc(t.markdown, unicode.IsSpace)
	if t.growing {
		return secret.RedactStream(text)
	}
	return secret.Redact(text)
}

// Card asks the owner about the calls of one round. The broker draws it from the stored
// arguments, whole and with invisible characters spelled out; a channel must show all of it.
type Card struct {
	Items   []Item    `json:"items"`
	Expires time.Time `json:"expires"`
	// Hosts and Files, if any, are what the answer Always would allow from now on, at the risk that AlwaysRisk names.
	Hosts      []string `json:"hosts,omitempty"`
	Files      []string `json:"files,omitempty"`
	AlwaysRisk string   `json:"always_risk,omitempty"`
}

// AlwaysFor says what the answer Always would allow, such as "this host". It is empty if that is no choice.
func (c Card) AlwaysFor() string {
	switch {
	case len(c.Hosts) > 0 && len(c.Files) > 0:
		return "these hosts and files"
	case len(c.Hosts) > 0:
		return "this host"
	case len(c.Files) > 1:
		return "these files"
	case len(c.Files) > 0:
		return "this file"
	}
	return ""
}

// Item is one call on a card.
type Item struct {
	Tool    string        `json:"tool"`
	Details []tool.Detail `json:"details"`
	Warning string        `json:"warning,omitempty"`
}

// Answer is the owner's answer to a card.
type Answer string

// The answers. Anything else is a no.
const (
	Deny   Answer = "deny"
	Once   Answer = "once"
	Always Answer = "always"
)

// Approver shows a card and waits for the owner's button or key press, never for chat text.
// It returns Deny when ctx ends.
type Approver func(ctx context.Context, card Card) Answer
