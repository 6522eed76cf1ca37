// Package relay is the model endpoint that another maker's coding agent reaches from its jail.
//
// It adds the real key, holds each call to the budgets, and records it. It is not a network: a
// request is written anew from the members and types that are known, so nothing in it can have the
// provider fetch, search, run or store anything, or read what it has stored. The broker alone sets
// the model, the cap on the reply and the price tier.
//
// The provider still reads all that the agent sends. A model that searches by itself, whatever a
// request says, cannot be stopped here.
package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"wintermute/internal/core/egress"
	"wintermute/internal/core/event"
	"wintermute/internal/core/gate"
	"wintermute/internal/core/model"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/retry"
	"wintermute/internal/core/secret"
)

const (
	maxRequestBytes = 32 << 20
	maxAnswerBytes  = 16 * model.MaxReplyBytes
	maxErrorBytes   = 64 << 10
	// Further requests wait, so that their bodies take no memory.
	maxAtOnce = 8
	// After maxFailures calls in a row that were refused or failed, the relay closes, since those
	// cost no budget and would fill the log.
	maxFailures = 200
	// maxRefusals does the same for refusals that are not in a row.
	maxRefusals = 2000
	// maxProbes is how many requests for other services are recorded one by one. The rest are counted.
	maxProbes = 20
)

// Relay serves one agent, with one pass.
type Relay struct {
	pass     *gate.Pass
	upstream Upstream
	slots    chan struct{}
	// failures counts the calls in a row that failed, refusals all that were refused, and probes those for
	// other services.
	failures, refusals, probes atomic.Int64
	// calls ends those to the provider, which can outlast the agent's request.
	calls    context.Context
	endCalls context.CancelFunc
	// grace is how long the provider has to count a call that the agent has left.
	grace time.Duration
	// stop ends the agent, for a reason that no retry would mend.
	stop context.CancelCauseFunc
}

// New returns a relay. It calls stop when the budget is used up, or too many requests have failed.
func New(pass *gate.Pass, upstream Upstream, stop context.CancelCauseFunc) *Relay {
	r := &Relay{pass: pass, upstream: upstream, slots: make(chan struct{}, maxAtOnce), stop: stop, grace: time.Minute}
	r.calls, r.endCalls = context.WithCancel(context.Background())
	return r
}

// Serve answers requests until the listener is closed, and then ends those that are under way.
func (r *Relay) Serve(listener net.Listener) {
	server := &http.Server{Handler: r, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	_ = server.Serve(netutil.LimitListener(listener, 8*maxAtOnce)) // it ends with the jail
	_ = server.Close()
}

// Close ends the calls, waits until each is settled, and lets no other begin. The jail must have ended.
func (r *Relay) Close() {
	r.endCalls()
	for range maxAtOnce {
		r.slots <- struct{}{}
	}
	if more := r.probes.Load() - maxProbes; more > 0 {
		_ = r.decline(fmt.Sprintf("%d more requests for what is not served", more)) // it returns the refusal
	}
}

// ServeHTTP implements http.Handler.
func (r *Relay) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-in.Context().Done():
		return
	}
	status, err := r.serve(w, in)
	if err == nil {
		r.failures.Store(0)
		return
	}
	if status != 0 {
		writeError(w, status, secret.Redact(err.Error()))
	}
	if status == http.StatusNotFound { // agents probe as a matter of course
		return
	}
	failures := r.failures.Add(1)
	switch {
	case refusal.Is(err, refusal.LimitReached):
		r.stop(err)
	case failures >= maxFailures:
		r.stop(fmt.Errorf("%d requests of the coder have failed in a row, the last with: %w", maxFailures, err))
	case r.refusals.Load() >= maxRefusals:
		r.stop(fmt.Errorf("%d requests of the coder were refused, the last with: %w", maxRefusals, err))
	}
	if errors.Is(err, errBroken) {
		panic(http.ErrAbortHandler) // the agent's connection breaks too, so that it tries again
	}
}

// serve returns a status with its error, unless the answer has begun.
func (r *Relay) serve(w http.ResponseWriter, in *http.Request) (status int, err error) {
	u := r.upstream
	token := cmp.Or(in.Header.Get("X-Api-Key"), strings.TrimPrefix(in.Header.Get("Authorization"), "Bearer "))
	switch {
	case in.Method != http.MethodPost || strings.HasSuffix(in.URL.Path, "/count_tokens"):
		// Agents probe for these, and do without.
		if r.probes.Add(1) <= maxProbes {
			_ = r.decline(in.Method + " " + in.URL.Path + " is not served") // it returns the refusal
		}
		return http.StatusNotFound, errors.New("only model calls are served here")
	case r.pass.CheckToken(token) != nil:
		return http.StatusUnauthorized, r.decline("that is not this run's token")
		//drill:relay-path never
	case in.URL.Path != "/v1"+string(u.API):
		return r.refuse(fmt.Errorf("%s is not served: the model %s takes only /v1%s, and nothing is translated",
			plain.Line(in.URL.Path, 80), u.Endpoint.Name, u.API))
	}
	var body bytes.Buffer
	body.Grow(int(min(max(in.ContentLength, 0), maxRequestBytes)) + bytes.MinRead)
	if _, err := body.ReadFrom(http.MaxBytesReader(w, in.Body, maxRequestBytes)); err != nil {
		return r.refuse(fmt.Errorf("a request has at most %d MiB: %w", maxRequestBytes>>20, err))
	}
	filtered, err := u.filter(body.Bytes())
	if err != nil {
		return r.refuse(err)
	}
	status = http.StatusBadRequest
	call := gate.MeteredCall{
		Model: u.Endpoint, Purpose: "coder", MostInput: u.mostInput(filtered), ReplyTokens: filtered.replyTokens,
	}
	call.Send = func(worst model.Usage) (used model.Usage, err error) {
		out := egress.Request{
			Method: http.MethodPost,
			Path:   u.Prefix + string(u.API),
			Header: u.header(in.Header),
			Body:   u.body(filtered, int(worst.Output)),
		}
		ctx, end := r.callContext(in.Context())
		defer end()
		response, err := u.Service.Open(ctx, out)
		if err != nil {
			status = http.StatusBadGateway
			if !errors.Is(err, egress.ErrUnanswered) {
				return model.Usage{}, err
			}
			return worst, err
		}
		defer response.Body.Close()
		status = 0
		return u.passOn(in.Context(), w, response, worst)
	}
	err = r.pass.Meter(in.Context(), call)
	return status, err
}

// callContext returns the context of a call to the provider, which ends a while after the agent has left it.
func (r *Relay) callContext(agent context.Context) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancel(r.calls)
	context.AfterFunc(agent, func() {
		_ = retry.Sleep(ctx, r.grace) // the call may end sooner
		end()
	})
	return ctx, end
}

func (r *Relay) refuse(reason error) (status int, err error) {
	err = r.decline(reason.Error())
	r.pass.Tell(event.Notice{Text: plain.Line(err.Error(), 300)})
	return http.StatusBadRequest, err
}

// decline records a request that is not passed on, and returns the refusal. The reason can quote the agent.
func (r *Relay) decline(reason string) error {
	r.refusals.Add(1)
	refused := refusal.New(refusal.PolicyRefused, "Wintermute refuses this request: %s", plain.Line(reason, 400))
	return r.pass.Decline(r.upstream.Endpoint.Name, "coder", refused)
}

// writeError answers in the form that all three APIs share.
func writeError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	failure := map[string]string{"type": "invalid_request_error", "message": message}
	_ = json.NewEncoder(w).Encode(map[string]any{"type": "error", "error": failure}) // the agent may be gone
}
