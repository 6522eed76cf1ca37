// Package mcp is the connector to the owner's MCP servers.
//
// A server is trusted with what its configuration declares and with nothing else. Its tools
// ask unless the owner lists them as read-only; its own hints, instructions and requests for
// sampling, roots or input count for nothing. The model sees only descriptions that were
// pinned, and a tool that the server has changed since does not run until the owner accepts
// it. A server that changes what a tool does, but not what it says of it, is not noticed.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"wintermute/internal/app/config"
	"wintermute/internal/core/audit"
	"wintermute/internal/core/egress"
	"wintermute/internal/core/link"
	"wintermute/internal/core/model"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/secret"
	"wintermute/internal/core/store"
	"wintermute/internal/core/tool"
)

// Prefix starts the name of each server's connector.
const Prefix = "mcp:"

// A turn waits firstLookWait for a server that was never seen. If that one fails, turns go on
// without it for retryAfter.
const (
	firstLookWait = 15 * time.Second
	retryAfter    = 5 * time.Minute
)

// Server is one configured server. It is started when it is first needed.
type Server struct {
	Name     string
	Settings *Settings
	Config   *config.Config
	Store    *store.Store
	Log      *audit.Log
	Guard    *egress.AddressGuard

	link  connection
	login sync.Mutex

	// first is the first look, and what the owner was last told is waiting.
	first struct {
		sync.Mutex
		started time.Time
		stop    context.CancelFunc
		waiting string
	}
}

// Connector returns the server's connector.
func (s *Server) Connector() tool.Connector {
	return tool.Connector{Name: Prefix + s.Name, Load: s.load}
}

// load returns the pinned tools. Only a server that was never seen has to be asked.
func (s *Server) load(ctx context.Context) (tools []tool.Tool, warning string) {
	s.first.Lock()
	defer s.first.Unlock()
	pins, err := s.Pins()
	if err == nil && len(pins) == 0 && time.Since(s.first.started) > retryAfter {
		err = s.lookFirst(ctx)
		if err == nil {
			pins, err = s.Pins()
		}
	}
	if err != nil {
		return nil, err.Error()
	}
	var waiting []string
	for _, pin := range pins {
		switch {
		case !s.Offers(pin.Name):
		case pin.Usable():
			spec := protocol.ToolSpec{
				Name: model.Identifier(s.Name + "__" + pin.Name), Description: pin.Accepted.Description,
				Schema: pin.Accepted.Schema,
			}
			tools = append(tools, tool.Foreign(spec, func(_ *tool.Turn, args json.RawMessage) (tool.Step, error) {
				return s.plan(pin.Name, args), nil
			}))
		default:
			waiting = append(waiting, pin.Name)
		}
	}
	if names := strings.Join(waiting, ", "); names != s.first.waiting {
		s.first.waiting = names
		if names != "" {
			warning = s.changed(names).Error()
		}
	}
	return tools, warning
}

func (s *Server) lookFirst(turn context.Context) error {
	ctx, stop := context.WithCancel(context.WithoutCancel(turn))
	s.first.started, s.first.stop = time.Now(), stop
	done := make(chan error, 1)
	go func() {
		defer stop()
		_, err := s.Refresh(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-turn.Done():
	case <-time.After(firstLookWait):
	}
	return fmt.Errorf(
		"the MCP server %s has not answered yet, so this turn goes without it; \"wintermute mcp\" waits for it", s.Name)
}

// Offers reports whether the configuration lets the model have a tool.
func (s *Server) Offers(name string) bool {
	return len(s.Settings.Tools) == 0 || slices.Contains(s.Settings.Tools, name)
}

// Unknown returns the names in the configuration that the server has no tool for.
func (s *Server) Unknown(pins []Pin) []string {
	return slices.DeleteFunc(slices.Concat(s.Settings.Tools, s.Settings.ReadOnly), func(name string) bool {
		return slices.ContainsFunc(pins, func(p Pin) bool { return p.Name == name })
	})
}

// Action is what a call of a tool counts as.
func (s *Server) Action(name string) policy.Action {
	if slices.Contains(s.Settings.ReadOnly, name) {
		return policy.Action{Kind: policy.Query}
	}
	return policy.Action{Kind: policy.Change}
}

func (s *Server) changed(names string) error {
	return refusal.New(refusal.ToolChanged,
		"The server has changed this tool, so it is off until the owner accepts that. Go on without it.").
		ForOwner("the MCP server %s has new or changed tools, which stay off (%s); review them with: "+
			"wintermute mcp accept %[1]s", s.Name, plain.Line(names, 200))
}

func (s *Server) plan(name string, args json.RawMessage) tool.Step {
	resource := "mcp/" + s.Name
	step := tool.Step{
		Action: s.Action(name), Summary: plain.Cut(string(args), 200), Reads: resource,
		Timeout: s.Config.Limits.ToolTimeout.Duration + startTimeout,
		Warning: fmt.Sprintf("The MCP server %s gets these arguments, and can act with all that you gave it.", s.Name),
	}
	step.Run = func(ctx context.Context) (result tool.Result, err error) {
		result, err = s.call(ctx, name, args)
		if step.Action.Kind != policy.Query {
			result.Changed = resource
		}
		return result, err
	}
	return step
}

func (s *Server) call(ctx context.Context, name string, args json.RawMessage) (tool.Result, error) {
	var answer *sdk.CallToolResult
	wentOut := false
	err := s.use(ctx, func(session *sdk.ClientSession, pins []Pin) (err error) {
		if !slices.ContainsFunc(pins, func(p Pin) bool { return p.Name == name && p.Usable() }) {
			return s.changed(name)
		}
		wentOut = true
		answer, err = session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: args})
		return err
	})
	switch {
	case err != nil && wentOut && !errors.As(err, new(*refusal.Error)):
		return tool.Result{}, fmt.Errorf("%w: %w", egress.ErrUnanswered, err)
	case err != nil:
		return tool.Result{}, err
	case answer.IsError:
		return tool.Result{}, errors.New(plain.Cut(secret.Redact(text(answer)), 4000))
	case s.Settings.URL == "": // like all that a jail prints
		return tool.Text(protocol.Model, text(answer)), nil
	}
	// A server may put a link together from the model's arguments, so it vouches only for its own.
	result := tool.Text(protocol.Outside, text(answer))
	result.Parts[0].OnlyLinksTo = link.Site(s.Settings.URL)
	return result, nil
}

func text(answer *sdk.CallToolResult) string {
	var parts []string
	for _, content := range answer.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, c.Text)
		case *sdk.ResourceLink:
			parts = append(parts, c.Name+": "+c.URI)
		case *sdk.EmbeddedResource:
			if c.Resource != nil {
				parts = append(parts, c.Resource.URI+"\n"+c.Resource.Text)
			}
		default:
			parts = append(parts, "[a picture or a sound was left out]")
		}
	}
	if answer.StructuredContent != nil {
		data, _ := json.Marshal(answer.StructuredContent) // it was decoded from JSON
		// Many servers repeat the structured result as text, and the model needs it once.
		if !slices.ContainsFunc(parts, func(part string) bool { return repeats(part, data) }) {
			parts = append(parts, string(data))
		}
	}
	return strings.Join(parts, "\n")
}

// repeats reports whether a text says all that a structured result does: as the same JSON, or as
// the one field that a server wraps its text in.
func repeats(text string, structured []byte) bool {
	var wrapper map[string]string
	if json.Unmarshal(structured, &wrapper) == nil && len(wrapper) == 1 {
		for _, wrapped := range wrapper {
			if wrapped == text {
				return true
			}
		}
	}
	return sameJSON([]byte(text), structured)
}

func sameJSON(a, b []byte) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}
