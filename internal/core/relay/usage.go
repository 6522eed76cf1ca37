package relay

import (
	"bytes"
	"encoding/json"
	"slices"

	"wintermute/internal/core/model"
)

// tally follows a reply for its usage and its end.
type tally struct {
	counts model.Counts
	ended  bool
	// failure is the error that the provider sent in place of the rest, if any.
	failure []byte
}

// note takes in one event, or a whole reply. Later counts replace earlier ones.
func (t *tally) note(data []byte) {
	if string(data) == "[DONE]" {
		t.ended = true
	}
	has := func(word string) bool { return bytes.Contains(data, []byte(word)) }
	if !has(`"usage"`) && !has(`"message_stop"`) && !has(`"error"`) {
		return
	}
	type holder struct {
		Usage *model.Counts   `json:"usage"`
		Error json.RawMessage `json:"error"`
	}
	event := struct {
		Type     string        `json:"type"`
		Usage    *model.Counts `json:"usage"`
		Message  holder        `json:"message"`
		Response holder        `json:"response"`
	}{Usage: &t.counts, Message: holder{Usage: &t.counts}, Response: holder{Usage: &t.counts}}
	_ = json.Unmarshal(data, &event) // without a plausible count, the reservation stands
	endings := []string{"message_stop", "response.completed", "response.incomplete"}
	t.ended = t.ended || slices.Contains(endings, event.Type)
	switch event.Type {
	case "error":
		t.failure = bytes.Clone(data)
	case "response.failed":
		t.failure = event.Response.Error
	}
}

// knowsInput reports whether the provider has said what the request cost.
func (t *tally) knowsInput() bool { return t.counts.Usage().IsPlausible() }
