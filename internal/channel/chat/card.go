package chat

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"wintermute/internal/core/event"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/retry"
)

// Question is a card that waits for the owner.
type Question struct {
	// ID cannot be guessed, and is good for one answer, on the channel that asked.
	ID      string `json:"id"`
	Channel string `json:"channel"`
	event.Card
	answer chan event.Answer
}

// Answer passes on the owner's answer to a card. The caller must have made sure that it is the owner's.
func (e *Engine) Answer(channel, id string, answer event.Answer) error {
	q := e.turns.takeQuestion(channel, id)
	if q == nil {
		return refusal.New(refusal.NotFound, "This card has expired, or was answered already.")
	}
	q.answer <- answer
	return nil
}

// approver puts a turn's cards in its live state, and sends them to the place if it has a Sender.
func (r *room) approver(t *turn, d *draft) event.Approver {
	return func(ctx context.Context, card event.Card) event.Answer {
		q := &Question{ID: rand.Text(), Channel: r.place.Channel, Card: card, answer: make(chan event.Answer, 1)}
		r.engine.turns.update(t, func(live *Live) { live.Question = q })
		defer r.engine.turns.update(t, func(live *Live) { live.Question = nil })
		d.leaveBehind() // the reply belongs below the card
		sent, err := r.sendCard(ctx, q)
		if err != nil {
			slog.Error("cannot show an approval card, so the answer is no", "channel", q.Channel, "error", err)
			return event.Deny
		}
		answer := event.Deny
		select {
		case answer = <-q.answer:
		case <-ctx.Done():
		}
		if r.transport.Editor != nil {
			r.engine.spawn(func() { r.settleCard(card, sent, answer) })
		}
		return answer
	}
}

// cardRetries keep one failed request from counting as the owner's no.
var cardRetries = retry.Policy{
	Attempts:   3,
	FirstPause: time.Second,
	Transient:  func(err error) (bool, time.Duration) { return !isUndeliverable(err), 0 },
}

// sendCard sends a whole card. The buttons go on its last message, so they appear only if all of it did.
func (r *room) sendCard(ctx context.Context, q *Question) ([]MessageID, error) {
	var sent []MessageID
	messages := r.draw(Card{Card: q.Card})
	for i, message := range messages {
		if i == len(messages)-1 {
			message.Buttons = q.buttons()
		}
		id, err := retry.Do(ctx, cardRetries, func() (MessageID, error) { return r.send(ctx, message) })
		if err != nil {
			return nil, err
		}
		sent = append(sent, id)
	}
	return sent, nil
}

func (q *Question) buttons() []Button {
	var buttons []Button
	for _, choice := range q.Choices() {
		buttons = append(buttons, Button{Label: choice.Label, Data: string(choice.Answer) + ":" + q.ID})
	}
	return buttons
}

// settleCard puts the verdict in place of a card's buttons.
func (r *room) settleCard(card event.Card, sent []MessageID, answer event.Answer) {
	verdict := "✗ Not approved"
	if label := card.Label(answer); label != "" && answer != event.Deny {
		verdict = "✓ " + label
	}
	last := len(sent) - 1
	settled := r.draw(Card{Card: card, Verdict: verdict})[last]
	edit := func() error { return r.transport.Editor.Edit(r.engine.sending, r.place, sent[last], settled) }
	_ = r.patiently(r.engine.sending, edit) // the buttons are void either way
}
