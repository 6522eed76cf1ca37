package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	"wintermute/internal/core/model"
	"wintermute/internal/core/protocol"
	"wintermute/internal/model/provider"
	"wintermute/internal/model/transport"
)

type event struct {
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Block   block  `json:"content_block"`
	Message struct {
		Usage model.Counts `json:"usage"`
	} `json:"message"`
	Delta struct {
		Text        string `json:"text"`
		PartialJSON string `json:"partial_json"`
		Thinking    string `json:"thinking"`
		Signature   string `json:"signature"`
		StopReason  string `json:"stop_reason"`
	} `json:"delta"`
	Usage model.Counts `json:"usage"`
}

type partialBlock struct {
	block
	body strings.Builder // the text, the thinking or the arguments
}

// assembly builds one response from the events of a stream.
type assembly struct {
	onText     func(string)
	blocks     []*partialBlock
	size       int
	usage      model.Counts // later counts include earlier ones
	stopReason string
	stopped    bool
}

func (a *assembly) add(data []byte) (end bool, err error) {
	var e event
	if err := json.Unmarshal(data, &e); err != nil {
		return false, transport.Malformed("%v", err)
	}
	switch e.Type { // the API may add types, and asks that unknown ones be ignored
	case "error":
		return false, provider.StreamFailure(data)
	case "message_start":
		a.usage = e.Message.Usage
	case "content_block_start":
		if e.Index != len(a.blocks) {
			return false, transport.Malformed("block %d starts out of order", e.Index)
		}
		a.blocks = append(a.blocks, &partialBlock{block: e.Block})
		a.size += len(data)
		a.extend(e.Index, e.Block.Text, *cmp.Or(e.Block.Thinking, new(string)))
	case "content_block_delta":
		if e.Index < 0 || e.Index >= len(a.blocks) {
			return false, transport.Malformed("block %d never started", e.Index)
		}
		a.blocks[e.Index].Signature += e.Delta.Signature
		a.size += len(e.Delta.Signature)
		a.extend(e.Index, e.Delta.Text, e.Delta.Thinking+e.Delta.PartialJSON)
	case "message_delta":
		a.stopReason = cmp.Or(e.Delta.StopReason, a.stopReason)
		a.usage.Input = max(a.usage.Input, e.Usage.Input)
		a.usage.Output = max(a.usage.Output, e.Usage.Output)
		a.usage.CacheRead = max(a.usage.CacheRead, e.Usage.CacheRead)
		a.usage.CacheWrite = max(a.usage.CacheWrite, e.Usage.CacheWrite)
	case "message_stop":
		a.stopped = true
	}
	return a.stopped, transport.CheckSize(a.size, len(a.blocks))
}

func (a *assembly) extend(index int, text, other string) {
	b := a.blocks[index]
	if b.Type == "text" && text != "" {
		b.body.WriteString(text)
		a.onText(text)
	} else {
		b.body.WriteString(other)
	}
	a.size += len(text) + len(other)
}

func (a *assembly) finish() (resp model.Response, err error) {
	if !a.stopped {
		return resp, transport.ErrCut
	}
	resp.Usage = a.usage.Usage()
	resp.Truncated = a.stopReason == "max_tokens" || a.stopReason == "model_context_window_exceeded"
	resp.Declined = a.stopReason == "refusal"
	var replay []block
	for _, b := range a.blocks {
		switch body := b.body.String(); b.Type {
		case "text":
			resp.Text += body
			if strings.TrimSpace(body) != "" {
				replay = append(replay, block{Type: b.Type, Text: body})
			}
		case "tool_use":
			arguments := cmp.Or(body, string(b.Input))
			resp.Calls = append(resp.Calls, protocol.ToolCall{ID: b.ID, Name: b.Name, Arguments: arguments})
			replay = append(replay, block{Type: b.Type})
		case "thinking":
			replay = append(replay, block{Type: b.Type, Thinking: &body, Signature: b.Signature})
			resp.Thought = true
		case "redacted_thinking":
			replay = append(replay, block{Type: b.Type, Data: b.Data})
			resp.Thought = true
		}
	}
	if resp.Thought {
		resp.Opaque, err = json.Marshal(replay)
	}
	return resp, err
}
