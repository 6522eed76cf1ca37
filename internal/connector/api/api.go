// Package api is the connector that calls HTTP APIs which the owner has configured.
//
// The broker adds the token. The model chooses a method, a path below the base and a body, and
// never a host or a header. What the owner listed runs unasked, and all else is shown whole on a
// card. It cannot know what a listed path does on the server.
package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"wintermute/internal/core/egress"
	"wintermute/internal/core/link"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/retry"
	"wintermute/internal/core/secret"
	"wintermute/internal/core/tool"
	"wintermute/internal/document"
)

const (
	maxAnswerBytes = 10 << 20
	noteBytes      = 300
)

// endpoint is one API at work.
type endpoint struct {
	*Settings
	name    string
	service *egress.Service
}

type endpoints map[string]endpoint

type arguments struct {
	API    string `json:"api"`
	Method string `json:"method,omitempty"`
	Path   string `json:"path"`
	Body   string `json:"body,omitempty"`
	SaveAs string `json:"save_as,omitempty"`
}

func (all endpoints) connector() tool.Connector {
	const description = "Call one of the owner's APIs. path may have a query. Calls that are not listed ask the owner."
	return tool.Connector{
		Name:     "api",
		Tools:    []tool.Tool{tool.New("call_api", description, all.plan)},
		Briefing: all.briefing,
	}
}

func (all endpoints) briefing() (string, error) {
	lines := []string{"APIs:"}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		e := all[name]
		lines = append(lines, fmt.Sprintf("- %s: %s (%s)", name, e.Description, joined(e.Read, e.Allow)))
	}
	return strings.Join(lines, "\n"), nil
}

func joined(lists ...[]rule) string {
	var texts []string
	for _, l := range slices.Concat(lists...) {
		texts = append(texts, string(l))
	}
	return cmp.Or(strings.Join(texts, ", "), "nothing listed")
}

func (all endpoints) plan(turn *tool.Turn, args arguments) (tool.Step, error) {
	e, exists := all[args.API]
	if !exists {
		return tool.Step{}, refusal.New(refusal.NotFound,
			"There is no such API. There are: %s.", strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	r, err := newRequest(args.Method, args.Path, args.Body)
	if err := cmp.Or(err, turn.CheckSaveAs(args.SaveAs)); err != nil {
		return tool.Step{}, err
	}
	step := tool.Step{
		Action:          e.actionOf(r),
		Summary:         e.name + ": " + r.method + " " + r.target(),
		Details:         []tool.Detail{{Label: "Request", Text: r.method + " " + e.service.URL(r.target())}},
		DetailsAreWhole: true,
		Warning:         "It goes to " + e.service.Host() + " in your name, and cannot be undone here.",
		Reads:           "api/" + e.name,
		Quota:           new(e.quota(e.name)),
	}
	if r.body != "" {
		step.Details = append(step.Details, tool.Detail{Label: "Body", Text: r.body})
	}
	step.Run = func(ctx context.Context) (tool.Result, error) {
		answer, err := e.send(ctx, r)
		if err != nil {
			return tool.Result{}, err
		}
		if args.SaveAs != "" && answer.Status/100 == 2 {
			return turn.SaveAs(args.SaveAs, compact(answer.Body)), nil
		}
		result := e.resultOf(ctx, answer, turn.ResultBytes-noteBytes)
		// A redirect, or the server's own failure, can follow a change that was made.
		if step.Action.Kind == policy.Change && answer.Status/100 != 4 {
			result.Changed = step.Reads
		}
		return result, nil
	}
	return step, nil
}

// send makes a request once, since a second one might repeat a change.
func (e endpoint) send(ctx context.Context, r request) (egress.Answer, error) {
	header := http.Header{"Accept": {"application/json, */*;q=0.5"}}
	if r.body != "" {
		header.Set("Content-Type", r.contentType())
	}
	return e.service.Exchange(ctx, egress.Request{
		Method: r.method, Path: r.target(), Header: header, Body: []byte(r.body), Limit: maxAnswerBytes,
	})
}

// resultOf gives the model an answer of any status, with at most room bytes of its text.
func (e endpoint) resultOf(ctx context.Context, answer egress.Answer, room int) tool.Result {
	var result tool.Result
	note := fmt.Sprintf("HTTP %d %s.", answer.Status, http.StatusText(answer.Status))
	if answer.Status/100 != 2 {
		result.Failure = strings.TrimSuffix(note, ".")
	}
	if wait := retry.After(answer.Header); wait > 0 {
		note += fmt.Sprintf(" It asks to wait %v.", wait.Round(time.Second))
	}
	content, err := document.Read(ctx, compact(answer.Body), "")
	if err != nil {
		note += " " + refusal.From(err).Text
	}
	whole := secret.Redact(content.NotedText())
	text := plain.Cut(whole, room)
	if len(text) < len(whole) {
		note += fmt.Sprintf(" Only %d of %d bytes are shown: ask for less, or use save_as and a command.",
			len(text), len(whole))
	}
	result.Parts = []protocol.Part{{Origin: protocol.Model, Text: "[" + note + "]"}}
	if text != "" || content.Image != nil {
		// A service can store and repeat what the model sent.
		part := protocol.Part{Origin: protocol.Outside, Text: text, Image: content.Image}
		//drill:api-echo skip
		part.OnlyLinksTo = link.Site(e.service.URL("/"))
		result.Parts = append(result.Parts, part)
	}
	return result
}

// compact takes the blanks out of JSON, and its needless escapes, which would hide a secret from redaction.
func compact(body []byte) []byte {
	value := jsontext.Value(bytes.Clone(body))
	if value.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return body
	}
	return value
}
