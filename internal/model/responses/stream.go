package responses

import (
	"encoding/json"
	"strings"

	"wintermute/internal/core/model"
	"wintermute/internal/core/protocol"
	"wintermute/internal/model/provider"
	"wintermute/internal/model/transport"
)

type event struct {
	Type     string     `json:"type"`
	Delta    any        `json:"delta"`
	Item     outputItem `json:"item"`
	Response response   `json:"response"`
}

type response struct {
	Output     []outputItem    `json:"output"`
	Error      json.RawMessage `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage model.Counts `json:"usage"`
}

type outputItem struct {
	item
	Content []struct {
		Type    string `json:"type"`
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	} `json:"content"`
}

// assembly builds one response from the events of a stream. The pieces of text are only shown:
// the response is made of the finished items, since only those hold all of their reasoning.
type assembly struct {
	onText   func(string)
	items    []outputItem
	streamed strings.Builder
	size     int
	// last is the event that ended the response.
	last *event
}

func (a *assembly) add(data []byte) (end bool, err error) {
	if string(data) == "[DONE]" { // from a gateway
		return true, nil
	}
	var e event
	if err := json.Unmarshal(data, &e); err != nil {
		return false, transport.Malformed("%v", err)
	}
	switch e.Type {
	case "error":
		return false, provider.StreamFailure(data)
	case "response.failed":
		return false, provider.StreamFailure(e.Response.Error)
	case "response.output_text.delta", "response.refusal.delta":
		text, _ := e.Delta.(string)
		a.streamed.WriteString(text)
		a.onText(text)
	case "response.output_item.done":
		a.items = append(a.items, e.Item)
		a.size += len(data)
	case "response.completed", "response.incomplete":
		a.last = &e
		if len(e.Response.Output) > len(a.items) {
			a.items = e.Response.Output
		}
	}
	return a.last != nil, transport.CheckSize(max(a.size, a.streamed.Len()), len(a.items))
}

func (a *assembly) finish() (resp model.Response, err error) {
	if a.last == nil {
		return resp, transport.ErrCut
	}
	resp.Usage = a.last.Response.Usage.Usage()
	resp.Thought = a.last.Response.Usage.ShowThinking()
	resp.Declined = a.last.Response.Incomplete.Reason == "content_filter"
	resp.Truncated = a.last.Type == "response.incomplete" && !resp.Declined
	var replay []item
	var texts []string
	encrypted := false
	for _, out := range a.items {
		switch out.Type {
		case "message":
			text, refused := out.text()
			resp.Declined = resp.Declined || refused
			if text != "" {
				texts = append(texts, text)
				replay = append(replay, item{Type: out.Type, Role: "assistant", Content: text, Phase: out.Phase})
			}
		case "function_call":
			resp.Calls = append(resp.Calls, protocol.ToolCall{ID: out.CallID, Name: out.Name, Arguments: out.Arguments})
			replay = append(replay, item{Type: out.Type})
		case "reasoning":
			resp.Thought = true
			if out.Encrypted != "" { // without it, the id names an item that the server has not stored
				encrypted = true
				replay = append(replay, out.reasoning())
			}
		}
	}
	resp.Text = strings.Join(texts, "\n\n")
	if len(texts) == 0 { // a message that was cut off may never be finished
		resp.Text = a.streamed.String()
	}
	if encrypted {
		resp.Opaque, err = json.Marshal(replay)
	}
	return resp, err
}

func (o outputItem) text() (text string, refused bool) {
	var all strings.Builder
	for _, c := range o.Content {
		all.WriteString(c.Text + c.Refusal)
		refused = refused || c.Type == "refusal"
	}
	return all.String(), refused
}

func (o outputItem) reasoning() item {
	out := item{Type: o.Type, ID: o.ID, Summary: o.Summary, Encrypted: o.Encrypted}
	if len(out.Summary) == 0 || string(out.Summary) == "null" {
		out.Summary = json.RawMessage("[]") // required even when empty
	}
	return out
}
