package relay

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"sync"

	"wintermute/internal/core/egress"
	"wintermute/internal/core/model"
)

// API is a wire format, named by its path below /v1.
type API string

// The APIs.
const (
	Messages  API = "/messages"
	Responses API = "/responses"
	Chat      API = "/chat/completions"
)

// Upstream is the one model that a relay leads to.
type Upstream struct {
	API      API
	Endpoint *model.Endpoint
	Service  *egress.Service
	// Prefix stands between the service's base and the API's path, and Header goes with each request.
	Prefix string
	Header http.Header
	// IsOwner is set for the provider that defined the API, which has price tiers and may store replies.
	IsOwner bool
	// CompletionTokens names the cap max_completion_tokens in Chat.
	CompletionTokens bool
	// IsUnbilled, if set, reports whether an error in a stream means that the provider did no work.
	IsUnbilled func(failure []byte) bool
}

var shapes = map[API]func() members{
	Messages:  sync.OnceValue(messagesRequest),
	Responses: sync.OnceValue(responsesRequest),
	Chat:      sync.OnceValue(chatRequest),
}

// request is a coder's request, less all that is not known.
type request struct {
	output
	streams bool
}

func (u Upstream) filter(body []byte) (*request, error) {
	v, err := parse(body)
	if err != nil {
		return nil, fmt.Errorf("the request is not valid JSON: %w", err)
	}
	r := &request{streams: v.member("stream").kind == 't'}
	r.text.Grow(len(body) + 256)
	r.replyTokens = u.Endpoint.ReplyTokens
	for _, name := range []string{"max_tokens", "max_output_tokens", "max_completion_tokens"} {
		if asked := v.member(name).number(); asked > 0 {
			r.replyTokens = min(r.replyTokens, asked)
		}
	}
	return r, shapes[u.API]().object(&r.output, v)
}

// largestContext is the most that the models of OpenAI, Anthropic and Google take. The settings often
// name less, which binds no coder.
const largestContext = 1_050_000

// mostInput bounds the tokens of the request.
func (u Upstream) mostInput(r *request) int {
	most := r.text.Len() - r.imageBytes + r.images*model.MostImageTokens + model.MostPreambleTokens
	if r.hasPDF {
		return max(most, u.Endpoint.ContextTokens, largestContext)
	}
	return most
}

// body returns the request with what the broker alone decides. It uses up r.
func (u Upstream) body(r *request, replyTokens int) []byte {
	set := map[string]any{"model": u.Endpoint.Name}
	switch {
	case u.API == Responses:
		set["max_output_tokens"] = replyTokens
		set["store"] = false
	case u.API == Chat && u.CompletionTokens:
		set["max_completion_tokens"] = replyTokens
	default:
		set["max_tokens"] = replyTokens
	}
	if u.API == Chat && r.streams {
		set["stream_options"] = map[string]bool{"include_usage": true}
	}
	switch {
	case u.IsOwner && u.API == Messages:
		set["service_tier"] = "standard_only"
	case u.IsOwner:
		set["service_tier"] = "default"
		set["store"] = false
	}
	ours, _ := json.Marshal(set) // plain values always encode
	if r.text.Len() == len("{}") {
		return ours
	}
	ours[0] = ','
	return append(r.text.Bytes()[:r.text.Len()-1], ours...)
}

func (u Upstream) header(from http.Header) http.Header {
	header := http.Header{}
	switch u.API {
	case Messages:
		header = messagesHeader(from)
	case Responses:
		header = responsesHeader(from)
	}
	header.Set("Content-Type", "application/json")
	maps.Copy(header, u.Header)
	return header
}
