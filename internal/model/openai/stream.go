package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"wintermute/internal/core/model"
	"wintermute/internal/core/protocol"
	"wintermute/internal/model/provider"
	"wintermute/internal/model/transport"
)

var errBadCall error = &model.Error{Message: "the model wrote a tool call that cannot be read", Transient: true}

type chunk struct {
	Choices []struct {
		Delta        *delta `json:"delta"`
		Message      *delta `json:"message"` // from a server that does not stream
		FinishReason string `json:"finish_reason"`
		// OpenRouter may put an error here, and passes on the finish reason of the server behind it.
		Error        json.RawMessage `json:"error"`
		NativeReason string          `json:"native_finish_reason"`
	} `json:"choices"`
	Usage *model.Counts   `json:"usage"`
	Error json.RawMessage `json:"error"`
}

type delta struct {
	Content   content     `json:"content"`
	Refusal   string      `json:"refusal"`
	ToolCalls []callDelta `json:"tool_calls"`
	reasoning
}

type callDelta struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

type partialCall struct {
	index     int
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

// assembly builds one response from the chunks of a stream.
type assembly struct {
	text                 answer
	thought, thoughtText strings.Builder
	// thinks and refused are set by any sign of thinking or of a refusal.
	thinks, refused bool
	reasoning       reasoning
	calls           []*partialCall
	size            int
	finishReason    string
	usage           model.Usage
}

func (a *assembly) add(data []byte) (end bool, err error) {
	if string(data) == "[DONE]" {
		a.finishReason = cmp.Or(a.finishReason, "stop")
		return true, nil
	}
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return false, transport.Malformed("%v", err)
	}
	if present(c.Error) {
		return false, provider.StreamFailure(data)
	}
	if c.Usage != nil {
		a.usage = c.Usage.Usage()
		a.thinks = a.thinks || c.Usage.ShowThinking()
	}
	if len(c.Choices) == 0 {
		return false, nil
	}
	choice := c.Choices[0]
	if present(choice.Error) {
		return false, provider.StreamFailure(choice.Error)
	}
	a.refused = a.refused || choice.NativeReason == "refusal"
	a.finishReason = cmp.Or(choice.FinishReason, a.finishReason)
	if d := cmp.Or(choice.Delta, choice.Message); d != nil {
		a.addDelta(d, choice.Delta == nil)
	}
	return false, transport.CheckSize(a.size, len(a.calls))
}

func (a *assembly) addDelta(d *delta, whole bool) {
	a.text.add(d.Content.text + d.Refusal)
	a.size += len(d.Content.text) + len(d.Refusal) + len(d.reasoning.Content) + len(d.Text)
	a.thinks = a.thinks || d.Content.thinks
	a.refused = a.refused || d.Refusal != ""
	a.thought.WriteString(d.reasoning.Content)
	a.thoughtText.WriteString(d.Text)
	for _, detail := range d.Details {
		a.reasoning.Details = append(a.reasoning.Details, detail)
		a.size += len(detail)
	}
	if present(d.Extra) {
		a.reasoning.Extra = d.Extra
	}
	for i, piece := range d.ToolCalls {
		if whole {
			piece.Index = i
		}
		arguments := piece.Function.Arguments // an object stays as it is
		var text string
		if json.Unmarshal(arguments, &text) == nil {
			arguments = []byte(text)
		}
		call := a.callFor(piece, arguments)
		call.id = cmp.Or(call.id, piece.ID)
		call.name = cmp.Or(call.name, piece.Function.Name)
		call.arguments = append(call.arguments, arguments...)
		if present(piece.Extra) {
			call.extra = piece.Extra
		}
		a.size += len(arguments) + len(piece.Extra) + len(piece.ID) + len(piece.Function.Name)
	}
}

// callFor finds the call that a piece continues, or starts one. Some servers give every call
// the same index or id, and some repeat the id and name on every piece.
func (a *assembly) callFor(piece callDelta, arguments []byte) *partialCall {
	name, id := piece.Function.Name, piece.ID
	opens := bytes.HasPrefix(bytes.TrimSpace(arguments), []byte("{"))
	for _, call := range slices.Backward(a.calls) {
		if call.index != piece.Index || id != "" && call.id != "" && id != call.id {
			continue
		}
		renamed := name != "" && call.name != "" && name != call.name
		// Without an id, a name with no arguments can only announce a call.
		announced := name != "" && call.name != "" && id == "" && len(arguments) == 0
		if renamed || announced || opens && json.Valid(call.arguments) {
			next := &partialCall{index: piece.Index, name: cmp.Or(name, call.name)}
			a.calls = append(a.calls, next)
			return next
		}
		return call
	}
	call := &partialCall{index: piece.Index}
	a.calls = append(a.calls, call)
	return call
}

func (a *assembly) finish() (model.Response, error) {
	// Gemini adds a detail to the reason, as in "content_filter: SAFETY".
	reason, _, _ := strings.Cut(a.finishReason, ":")
	switch reason {
	case "", "error":
		return model.Response{}, transport.ErrCut
	case "function_call_filter":
		return model.Response{}, errBadCall
	}
	resp := model.Response{
		Usage:     a.usage,
		Truncated: reason == "length" || reason == "model_length",
		Declined:  reason == "content_filter" || reason == "refusal" || a.refused,
	}
	resp.Text = a.text.finish(resp.Truncated)
	resp.Thought = a.thinks || a.text.thinks || a.thought.Len()+a.thoughtText.Len()+len(a.reasoning.Details) > 0
	for _, c := range a.calls {
		call := protocol.ToolCall{ID: c.id, Name: c.name, Arguments: string(c.arguments), Opaque: c.extra}
		resp.Calls = append(resp.Calls, call)
	}
	a.reasoning.Content = a.thought.String()
	a.reasoning.Text = a.thoughtText.String()
	a.reasoning.Details = joinDetails(a.reasoning.Details)
	opaque, err := json.Marshal(a.reasoning)
	if len(opaque) > len("{}") {
		resp.Opaque = opaque
	}
	return resp, err
}

// joinDetails puts back together the reasoning blocks that OpenRouter streams in pieces:
// a signature holds only for the whole text.
func joinDetails(pieces []json.RawMessage) []json.RawMessage {
	var blocks []map[string]any
	for _, raw := range pieces {
		var piece map[string]any
		if json.Unmarshal(raw, &piece) != nil || piece == nil {
			continue
		}
		kind, _ := piece["type"].(string)
		field := strings.TrimPrefix(kind, "reasoning.")
		index, _ := piece["index"].(float64)
		if n := len(blocks); n > 0 && (field == "text" || field == "summary") && blocks[n-1]["type"] == kind {
			last := blocks[n-1]
			if lastIndex, _ := last["index"].(float64); lastIndex == index {
				before, _ := last[field].(string)
				more, _ := piece[field].(string)
				for key, value := range piece {
					if value != nil && value != "" {
						last[key] = value
					}
				}
				last[field] = before + more
				continue
			}
		}
		blocks = append(blocks, piece)
	}
	joined := make([]json.RawMessage, len(blocks))
	for i, block := range blocks {
		joined[i], _ = json.Marshal(block) // it was decoded from JSON
	}
	return joined
}

func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }
