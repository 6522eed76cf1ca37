// Package broker is the trusted side of a turn. It owns the transcript, starts a confined
// agent for each conversation, and passes that agent's requests to the gate.
//
// It trusts nothing from the socket: a request that is malformed, out of order or past a
// limit is recorded, and ends the turn and the process.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"wintermute/internal/core/audit"
	"wintermute/internal/core/egress"
	"wintermute/internal/core/event"
	"wintermute/internal/core/gate"
	"wintermute/internal/core/model"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/sandbox"
	"wintermute/internal/core/secret"
	"wintermute/internal/core/store"
	"wintermute/internal/core/tool"
)

// Options are the parts of a broker.
type Options struct {
	// Settings, Store, Log, Ledger and Web are as in gate.Options.
	Settings gate.Settings
	Store    *store.Store
	Log      *audit.Log
	Ledger   *store.Store
	Web      *egress.AddressGuard

	Models     model.Catalog
	Connectors []tool.Connector
	// Role is what agent processes run.
	Role sandbox.Role
	// Spare is an agent process that was started early and has served nothing. The broker takes it over.
	Spare *sandbox.Child
}

// Broker runs turns. Different conversations may run at once.
type Broker struct {
	settings   gate.Settings
	store      *store.Store
	gate       *gate.Gate
	connectors []tool.Connector
	models     *models
	sessions   *sessions
}

// New returns a broker. It starts and sends nothing.
func New(o Options) *Broker {
	return &Broker{
		settings: o.Settings,
		store:    o.Store,
		gate: gate.New(
			gate.Options{Settings: o.Settings, Store: o.Store, Log: o.Log, Ledger: o.Ledger, Web: o.Web},
		),
		connectors: o.Connectors,
		models:     &models{catalog: o.Models, byName: map[string]*endpoint{}},
		sessions:   newSessions(o.Role, o.Spare),
	}
}

// Close ends the agent processes that are idle. Those in a turn end with it.
func (b *Broker) Close() { b.sessions.close() }

// Gate returns the gate, for the daily caps of work that is not a tool call.
func (b *Broker) Gate() *gate.Gate { return b.gate }

// ErrStopped ends a turn whose context was cancelled.
var ErrStopped = errors.New("stopped")

// Turn answers one message. Turns of one conversation wait for each other, also across processes.
func (b *Broker) Turn(ctx context.Context, req Request) (Outcome, error) {
	if err := CheckSize(req.Parts); err != nil {
		return Outcome{}, err
	}
	if err := b.nest(ctx, &req); err != nil {
		return Outcome{}, err
	}
	timeout := cmp.Or(req.Agent.Timeout, b.settings.Limits.TurnTimeout)
	ctx, cancel := context.WithTimeoutCause(OnBehalfOf(ctx, req), timeout,
		refusal.New(refusal.LimitReached, "the turn took longer than %v (limits.turn_timeout)", timeout))
	defer cancel()
	out, err := b.turnInSession(ctx, req)
	return out, reasonFor(ctx, err)
}

func (b *Broker) turnInSession(ctx context.Context, req Request) (out Outcome, err error) {
	s, err := b.sessions.acquire(ctx, req.Conversation)
	if err != nil {
		return out, err
	}
	defer func() { b.sessions.release(s, err == nil && !req.Once) }()
	if err := b.sessions.ensureAgent(s); err != nil {
		return out, err
	}
	unlock, err := s.transcript.open(ctx, b, req)
	if err != nil {
		return out, err
	}
	defer unlock()
	t, err := b.newTurn(ctx, s, req)
	if err != nil {
		out.Stored = true
		out.Explained = !s.transcript.isClosed() && s.transcript.add(unfinishedMessage("", Explain(err))) == nil
		return out, err
	}
	t.outcome.Stored = true
	err = t.run(ctx, req)
	if errors.Is(err, errAgentGone) && ctx.Err() == nil {
		// A forbidden system call ends it in this way too. The turn fails whether or not the record is written.
		_ = t.pass.Violation(refusal.New(refusal.Interrupted, "the agent process ended in the middle of its turn"))
	}
	t.outcome.Explained = err == nil
	if err != nil {
		t.endEarly(reasonFor(ctx, err))
	}
	return t.finalOutcome(), err
}

// newTurn works out what the turn's agent is told and may do.
func (b *Broker) newTurn(ctx context.Context, s *session, req Request) (*turn, error) {
	t := &turn{
		session: s,
		model:   b.models.named(req.Agent.Model),
		known:   b.Known(s.transcript.id),
		zone:    b.settings.Location,
	}
	t.additions = req.Additions
	t.claims.on = req.Agent.Class != policy.Worker
	terms := gate.Terms{
		Agent:        req.Agent.Name,
		Conversation: req.Conversation,
		Approved:     req.approved(),
		Limits:       b.settings.Limits,
		Tokens:       req.Agent.Tokens,
		Listen:       req.Listen,
		Approve:      req.Approve,
		Channel:      req.Channel,
		Turn: &tool.Turn{
			Class:        req.Agent.Class,
			Shared:       req.Shared,
			Channel:      req.Channel,
			Conversation: s.transcript.id,
			OwnerText:    req.ownerText(),
			Start:        s.transcript.turnStart,
			LinkOrigin:   b.linkOrigin(s.transcript.id),
			Progress:     func(line string) { t.notice("%s", line) },
		},
	}
	terms.Deadline, _ = ctx.Deadline()
	terms.Limits.RoundsPerTurn = cmp.Or(req.Agent.Rounds, terms.Limits.RoundsPerTurn)
	terms.Granted, terms.Withheld = b.connectorsOf(ctx, req, t.contextTokens())
	terms.Turn.HasOutsideTools = slices.ContainsFunc(terms.Granted, func(c tool.Connector) bool {
		return c.Load != nil && len(c.Tools) > 0
	})
	t.maxRounds = terms.Limits.RoundsPerTurn
	t.briefing = []string{secret.Redact(req.Agent.Prompt)}
	for _, connector := range terms.Granted {
		if connector.SaveFile != nil {
			terms.Turn.SaveFile = connector.SaveFile
		}
		if connector.Briefing == nil {
			continue
		}
		text, err := connector.Briefing()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", connector.Name, err)
		}
		if text != "" {
			t.briefing = append(t.briefing, secret.Redact(text))
		}
	}
	t.pass = b.gate.Open(terms)
	terms.Turn.ResultBytes = t.resultBytes()
	return t, nil
}

// connectorsOf returns the connectors that a request's agent holds, with their tools loaded, and the others.
func (b *Broker) connectorsOf(ctx context.Context, req Request, contextTokens int) (held, withheld []tool.Connector) {
	room := NewToolRoom(contextTokens)
	for _, connector := range slices.Concat(req.Connectors, b.connectors) {
		//drill:connectors never
		if !slices.Contains(req.Agent.Connectors, connector.Name) {
			withheld = append(withheld, connector)
			continue
		}
		if connector.Load != nil {
			tools, warning := room.Load(ctx, connector)
			connector.Tools = tools
			if warning != "" && req.Listen != nil {
				req.Listen(notice(warning))
			}
		}
		held = append(held, connector)
	}
	return held, withheld
}

// Post stores a message together with a reply that another agent gave, and calls no model.
func (b *Broker) Post(ctx context.Context, req Request, reply string) (event.Text, error) {
	return b.post(ctx, req, assistantMessage(reply))
}

func (b *Broker) post(ctx context.Context, req Request, reply protocol.Message) (event.Text, error) {
	s, err := b.sessions.acquire(ctx, req.Conversation)
	if err != nil {
		return event.Text{}, err
	}
	defer b.sessions.release(s, true)
	unlock, err := s.transcript.open(ctx, b, req)
	if err != nil {
		return event.Text{}, err
	}
	defer unlock()
	if !s.transcript.isClosed() {
		err = s.transcript.add(reply)
	}
	return event.NewText(reply.Text(), b.Known(s.transcript.id)), err
}

func assistantMessage(text string) protocol.Message {
	return protocol.Message{Role: protocol.Assistant, Parts: []protocol.Part{{Origin: protocol.Model, Text: text}}}
}

func (b *Broker) linkOrigin(conversation int64) func(string) protocol.Origin {
	return func(url string) protocol.Origin {
		// A failed look-up makes the link unknown, which is the safe side.
		origin, _ := store.Read(b.store, func(tx *store.Tx) (protocol.Origin, error) {
			return tx.LinkOrigin(conversation, url)
		})
		return origin
	}
}

// Known tells which links a reply in a conversation may make clickable.
func (b *Broker) Known(conversation int64) func(url string) bool {
	originOf := b.linkOrigin(conversation)
	return func(url string) bool {
		//drill:known-links always
		return originOf(url).Vouches()
	}
}
