package updater

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"wintermute/internal/updater/wire"
)

// update deploys the head of the branch, or else the commit before.
func (s *Server) update(o wire.Outcome) {
	s.checkout.Lock()
	defer s.checkout.Unlock()
	target, err := s.fetch(s.life)
	if err == nil {
		o.To = target
		err = s.change(func() { s.state.Running.To = target })
	}
	if err != nil {
		s.finish(o, wire.Unchanged, err)
	} else if err := s.deploy(s.life, target); err != nil {
		s.rollBack(o, err)
	} else {
		s.finish(o, wire.Deployed, nil)
	}
}

// recover undoes an update that a kill cut short.
func (s *Server) recover(o wire.Outcome) {
	s.checkout.Lock()
	defer s.checkout.Unlock()
	// What a killed git leaves behind, and would block every later command.
	for _, ref := range []string{"index", "HEAD", "ORIG_HEAD", "refs/heads/" + s.Branch, "refs/remotes/origin/" + s.Branch} {
		_ = os.Remove(filepath.Join(s.RepoDir, ".git", ref+".lock"))
	}
	if cause := errors.New("the update was interrupted: the updater was stopped"); o.To == "" {
		s.finish(o, wire.Unchanged, cause)
	} else {
		s.rollBack(o, cause)
	}
}

func (s *Server) rollBack(o wire.Outcome, cause error) {
	slog.Warn("rolling back", "to", o.From, "cause", cause)
	if err := s.deploy(s.life, o.From); err != nil {
		s.finish(o, wire.Failed, fmt.Errorf("%w\n\nThe rollback failed too: %w", cause, err))
	} else {
		s.finish(o, wire.RolledBack, cause)
	}
}

func (s *Server) finish(o wire.Outcome, result wire.Result, cause error) {
	if result != wire.Deployed && errors.Is(s.life.Err(), context.Canceled) {
		return // it stays on record as running, for the next start
	}
	if o.Result, o.Finished = result, time.Now().UTC(); cause != nil {
		o.Reason = cause.Error()
	}
	slog.Info("update over", "result", o.Result, "from", o.From, "to", o.To, "reason", o.Reason)
	if err := s.change(func() { s.state.Running, s.state.Last = nil, &o }); err != nil {
		slog.Error("cannot record the outcome", "error", err)
	}
}

func (s *Server) change(edit func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	return s.state.save()
}
