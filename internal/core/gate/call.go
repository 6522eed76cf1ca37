package gate

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"wintermute/internal/core/audit"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/tool"
)

// call is a tool call on its way through the gate.
type call struct {
	protocol.ToolCall
	tool tool.Tool
	// fields are the decoded arguments. The connector, the card and the circuit breaker all get
	// these, so they cannot read different calls.
	fields map[string]any

	// step is the next action, and hop is set if that is a request for a page.
	step tool.Step
	hop  *hop
	// steps counts those that were taken.
	steps int
	// counted is set once the circuit breaker has seen the call.
	counted bool
	// refused is why the call did not run, or how it failed.
	refused error
	result  tool.Result
	over    bool
	// change is the summary of the step that made a lasting change, or may have.
	change *string
}

// plan checks the limits and the grant, and asks the tool for the call's first step.
func (p *Pass) plan(c *call, position int) error {
	limits := p.terms.Limits
	if p.OutOfRounds() {
		return refusal.New(refusal.LimitReached,
			"This turn has used its %d tool rounds. Answer in words.", limits.RoundsPerTurn).
			ForOwner("the turn has used its %d tool rounds (limits.rounds_per_turn)", limits.RoundsPerTurn)
	}
	//drill:calls never
	if position >= limits.CallsPerRound {
		return refusal.New(refusal.LimitReached,
			"Only %d calls run in one round, so this one did not. Make it again if you still need it.",
			limits.CallsPerRound).
			ForOwner("more than %d calls in one round (limits.calls_per_round)", limits.CallsPerRound)
	}
	if !p.Holds(c.Name) {
		return p.notGranted(c.Name)
	}
	c.tool = p.tools[c.Name]
	if err := c.decodeArguments(); err != nil {
		return err
	}
	return recoverPanic(func() error {
		arguments, err := json.Marshal(c.fields)
		if err != nil {
			return err
		}
		c.step, err = c.tool.Plan(p.terms.Turn, arguments)
		if err != nil {
			return err
		}
		return p.startFetch(c)
	})
}

func (c *call) decodeArguments() error {
	if len(c.Arguments) > audit.MaxArguments {
		return refusal.New(refusal.InvalidArguments,
			"The arguments are larger than %d KiB. Split the work.", audit.MaxArguments>>10)
	}
	text := cmp.Or(strings.TrimSpace(c.Arguments), "{}")
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&c.fields) != nil || decoder.InputOffset() != int64(len(text)) {
		return refusal.New(refusal.InvalidArguments,
			"The arguments are not one complete JSON object; they may have been cut off. The call was not run. "+
				"Make it again with valid, shorter arguments.").
			ForOwner("the arguments are not a complete JSON object")
	}
	if c.fields == nil {
		c.fields = map[string]any{}
	}
	//drill:card-fields skip
	if !c.tool.IsForeign() {
		// Models write null for an optional argument that they mean to leave out.
		maps.DeleteFunc(c.fields, isNull)
	}
	return nil
}

func isNull(_ string, value any) bool { return value == nil }

func (p *Pass) notGranted(name string) error {
	for _, connector := range p.terms.Withheld {
		if slices.ContainsFunc(connector.Tools, func(t tool.Tool) bool { return t.Name() == name }) {
			return refusal.New(refusal.NotGranted,
				"This agent does not hold the %s connector. Use only the tools that you were shown.", connector.Name).
				ForOwner("the %s agent does not hold the %s connector here", p.terms.Agent, connector.Name)
		}
	}
	return refusal.New(refusal.UnknownTool, "There is no such tool. Use only the tools that you were shown.").
		ForOwner("there is no such tool")
}

// onlyLooks reports whether the step changes nothing.
func (c *call) onlyLooks() bool {
	kind := c.step.Action.Kind
	return kind == policy.Read || kind == policy.Query || kind == policy.Fetch
}

// runsInParallel reports whether the step may run beside others.
func (c *call) runsInParallel() bool {
	return c.refused != nil || c.onlyLooks() && !c.step.Exclusive
}

// outlivesPowerCut reports whether the step changes something that a power cut here would not undo.
func (c *call) outlivesPowerCut() bool {
	return c.step.Action.Kind == policy.Change || c.step.Action.Kind == policy.Deploy
}

func (p *Pass) callRecord(kind audit.Kind, c *call) audit.Record {
	record := p.record(kind)
	record.Tool = c.Name
	record.Call = c.ID
	record.Action = c.step.Action.Kind
	record.Summary = c.step.Summary
	if kind == audit.ToolCall {
		record.Arguments = c.Arguments
		record.Verdict = policy.Allow
	}
	if c.refused != nil {
		record = record.Refuse(c.refused)
	}
	if kind == audit.ToolResult && isFailure(record.ErrorCode) {
		record.Verdict = ""
	}
	return record
}

// isFailure reports whether the call was allowed but failed.
func isFailure(code refusal.Code) bool {
	return code == refusal.ToolFailed || code == refusal.NotFound || code == refusal.Interrupted
}

// recoverPanic turns a panic in a connector into the call's failure.
func recoverPanic(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = refusal.New(refusal.ToolFailed, "The tool failed through a bug in Wintermute: %v", cause)
		}
	}()
	return run()
}
