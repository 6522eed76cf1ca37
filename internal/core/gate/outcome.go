package gate

import (
	"cmp"
	"fmt"
	"slices"

	"wintermute/internal/core/event"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/secret"
)

// headingBytes is what a connector may add to the limit of a result, for a heading or a note on paging.
const headingBytes = 1024

// Outcome is what became of a call.
type Outcome struct {
	// Message answers the call in the transcript.
	Message  protocol.Message
	Call     event.Call
	EndsTurn bool
}

// event describes the call to the owner.
func (c *call) event() event.Call {
	summary := cmp.Or(c.change, &c.step.Summary)
	e := event.Call{
		Changed:   c.change != nil,
		ID:        plain.Line(c.ID, 80),
		Tool:      plain.Line(c.Name, 80),
		Done:      c.over,
		Summary:   plain.Line(secret.Redact(*summary), 200),
		Arguments: plain.Visible(plain.Cut(c.Arguments, 4<<10)),
	}
	if c.refused != nil {
		refused := refusal.From(c.refused)
		e.ErrorCode = refused.Code
		e.Reason = plain.Line(secret.Redact(refused.Error()), 400)
	} else if c.over {
		e.Reason = plain.Line(secret.Redact(c.result.Failure), 400)
	}
	return e
}

// outcome returns the call's answer, with at most about limit bytes of text.
func (c *call) outcome(limit int) Outcome {
	out := Outcome{Call: c.event()}
	if c.refused != nil {
		refused := *refusal.From(c.refused)
		refused.Text = plain.Cut(secret.Redact(refused.Text), limit)
		out.Message = RefusalMessage(c.ID, &refused)
	} else {
		out.EndsTurn = c.result.EndsTurn
		out.Message = protocol.Message{
			Role:     protocol.Tool,
			CallID:   c.ID,
			Parts:    boundedParts(c.result.Parts, limit+headingBytes),
			Undoable: shownChange(c.result.Undoable),
		}
	}
	out.Message.Reason = out.Call.Reason
	out.Message.Tool = out.Call.Tool
	out.Message.Summary = out.Call.Summary
	return out
}

// shownChange spells out what would hide in a change's line, since the owner may confirm it.
func shownChange(change *protocol.UndoableChange) *protocol.UndoableChange {
	if change == nil {
		return nil
	}
	shown := *change
	shown.Text = plain.Visible(plain.Line(secret.Redact(shown.Text), 600))
	return &shown
}

// boundedParts returns a result's parts without secrets, and with at most room bytes of text in all.
func boundedParts(parts []protocol.Part, room int) []protocol.Part {
	var bounded []protocol.Part
	for _, part := range parts {
		// Only the owner's own messages have the origin Owner.
		if part.Origin != protocol.Outside {
			part.Origin = protocol.Model
		}
		// Secrets go before the cut, which could split one.
		text := secret.Redact(part.Text)
		part.Text = plain.Cut(text, room)
		if len(part.Text) < len(text) {
			part.Text += fmt.Sprintf("\n[%d more bytes were left out]", len(text)-len(part.Text))
		}
		room = max(0, room-len(part.Text))
		bounded = append(bounded, part)
	}
	if !slices.ContainsFunc(bounded, func(p protocol.Part) bool { return p.Text != "" }) {
		bounded = append(bounded, protocol.Part{Origin: protocol.Model, Text: "(empty)"})
	}
	return bounded
}

// RefusalMessage answers a call with a refusal. It may echo the arguments, so its origin is the model.
func RefusalMessage(callID string, refused *refusal.Error) protocol.Message {
	return protocol.Message{
		Role:      protocol.Tool,
		CallID:    callID,
		ErrorCode: string(refused.Code),
		Reason:    refused.Owner,
		Parts:     []protocol.Part{{Origin: protocol.Model, Text: refused.JSON()}},
	}
}
