package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"wintermute/internal/core/audit"
	"wintermute/internal/core/link"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/store"
	"wintermute/internal/core/tool"
)

// maxSteps bounds the steps of one call, whatever its connector asks for.
const maxSteps = 16

var errNotRun = refusal.New(refusal.Interrupted, "The turn was stopped, and this call was not run.").
	ForOwner("stopped, so it was not run")

// ErrInterrupted stands for the result of a call whose end nobody saw.
var ErrInterrupted = refusal.New(refusal.Interrupted,
	"This call was interrupted. It may or may not have run: check before you repeat anything that changes something.").
	ForOwner("interrupted; it may have run")

// Round takes the calls of one reply through the gate, and returns an outcome for each, in order.
// It fails only if the record cannot be kept; the outcomes then say which calls did not run.
func (p *Pass) Round(ctx context.Context, requests []protocol.ToolCall) ([]Outcome, error) {
	calls := make([]*call, len(requests))
	for i, request := range requests {
		calls[i] = &call{ToolCall: request}
		p.unwrap(calls[i])
		calls[i].refused = p.plan(calls[i], i)
	}
	p.rounds++
	err := p.finish(ctx, calls)
	outcomes := make([]Outcome, len(calls))
	for i, c := range calls {
		if !c.over {
			c.refused = errNotRun
		}
		outcomes[i] = c.outcome(p.terms.Turn.ResultBytes)
	}
	return outcomes, err
}

// finish decides and takes the steps of the calls until each is over.
func (p *Pass) finish(ctx context.Context, calls []*call) error {
	open := slices.Clone(calls)
	for len(open) > 0 {
		if err := p.decide(ctx, open); err != nil {
			return err
		}
		if err := p.takeAll(ctx, open); err != nil {
			return err
		}
		open = slices.DeleteFunc(open, func(c *call) bool { return c.over })
	}
	return nil
}

// decide gives each call's next step its verdict, and puts those that need the owner on one card.
func (p *Pass) decide(ctx context.Context, calls []*call) error {
	var asking []*call
	for _, c := range calls {
		if c.refused != nil {
			continue
		}
		verdict, err := p.verdict(c)
		if err != nil {
			return err
		}
		switch kind := c.step.Action.Kind; verdict {
		case policy.Allow:
		case policy.Ask:
			// Counted before the card, so that the owner is not asked about a repeat.
			c.refused = p.breaker.count(c)
			if c.refused == nil {
				asking = append(asking, c)
			}
		default:
			c.refused = refusal.New(refusal.PolicyRefused,
				"This agent may never take a %s action. Go on without it.", kind).
				ForOwner("the %s agent may never take a %s action", p.terms.Agent, kind)
		}
	}
	return p.ask(ctx, asking)
}

// verdict asks the policy, with all that the owner has allowed for this step.
func (p *Pass) verdict(c *call) (policy.Verdict, error) {
	if c.step.Action.Kind == policy.Fetch {
		return p.fetchVerdict(c)
	}
	var grants policy.Grants
	var err error
	if c.step.Action.File != "" {
		grants, err = p.Grants()
	}
	grants.Brief = p.terms.Approved.Brief
	return policy.Decide(p.terms.Turn.Class, c.step.Action, grants), err
}

// takeAll takes one step of each call, in order. Neighbours that only look run side by side.
func (p *Pass) takeAll(ctx context.Context, calls []*call) error {
	for len(calls) > 0 {
		n := 1
		for n < len(calls) && calls[0].runsInParallel() && calls[n].runsInParallel() {
			n++
		}
		if err := p.takeTogether(ctx, calls[:n]); err != nil {
			return err
		}
		calls = calls[n:]
	}
	return nil
}

func (p *Pass) takeTogether(ctx context.Context, calls []*call) error {
	for _, c := range calls {
		if c.refused == nil {
			c.refused = p.breaker.count(c)
		}
	}
	var others errgroup.Group
	for _, c := range calls[1:] {
		others.Go(func() error { return p.take(ctx, c) })
	}
	if err := errors.Join(p.take(ctx, calls[0]), others.Wait()); err != nil {
		return err
	}
	for _, c := range calls {
		p.breaker.forgetReadersOf(c)
	}
	return nil
}

// take records a call's step with its verdict and, unless it is refused, runs it.
func (p *Pass) take(ctx context.Context, c *call) error {
	if c.refused == nil && ctx.Err() != nil {
		c.refused = errNotRun
	}
	//drill:record-first never
	if err := p.recordStep(c); err != nil {
		return err
	}
	var recordErr error
	if c.refused == nil {
		p.Tell(c.event())
		c.result, c.refused = p.run(ctx, c.step)
		c.noteChange()
		if c.refused != nil || !c.onlyLooks() {
			recordErr = p.log.Write(p.callRecord(audit.ToolResult, c))
		}
	}
	c.steps++
	if c.refused == nil && p.advance(c) {
		return recordErr
	}
	c.over = true
	p.Tell(c.event())
	return recordErr
}

// recordStep counts a step against its quota, and commits its record.
func (p *Pass) recordStep(c *call) error {
	err := p.store.Update(func(tx *store.Tx) (err error) {
		if c.refused == nil && c.step.Quota != nil {
			c.refused, err = p.spend(tx, *c.step.Quota)
			if err != nil {
				return err
			}
		}
		//drill:sent-text skip
		if err := tx.NoteLinks(p.terms.Turn.Conversation, protocol.Model, link.Find(c.step.Sends)); err != nil {
			return err
		}
		return p.log.Append(tx, p.callRecord(audit.ToolCall, c))
	})
	if err == nil && c.refused == nil && c.outlivesPowerCut() {
		return p.store.Sync()
	}
	return err
}

// advance moves a call to the step that follows the one just taken, and reports whether there is
// one. A step that cannot be planned is refused in its turn, so that the log has it.
func (p *Pass) advance(c *call) bool {
	switch {
	case c.hop != nil && c.hop.redirect != "":
		c.refused = p.followRedirect(c)
	case c.result.Next != nil:
		c.step = *c.result.Next
		c.refused = p.startFetch(c)
	default:
		return false
	}
	if c.refused == nil && c.steps >= maxSteps {
		c.refused = refusal.New(refusal.LimitReached, "The call needed more than %d steps, and was given up.", maxSteps)
	}
	return true
}

// run runs a step under its deadline. A step that overstays is abandoned, and one that panics fails.
func (p *Pass) run(turn context.Context, step tool.Step) (tool.Result, error) {
	timeout := cmp.Or(step.Timeout, p.terms.Limits.ToolTimeout)
	ctx, cancel := context.WithTimeout(turn, timeout)
	defer cancel()
	var result tool.Result
	done := make(chan error, 1)
	go func() {
		done <- recoverPanic(func() (err error) {
			result, err = step.Run(ctx)
			return err
		})
	}()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return result, err
		}
	case <-ctx.Done():
	}
	if turn.Err() != nil {
		return tool.Result{}, ErrInterrupted
	}
	return tool.Result{}, abandoned{refusal.New(refusal.LimitReached,
		"The call took longer than %v and was stopped; it may have had an effect. Try a smaller request.", timeout).
		ForOwner("took longer than %v (limits.tool_timeout)", timeout)}
}
