// Package phases does the work of each phase: it runs the agents, and gathers the evidence for the gates.
//
// It decides nothing; package flow does. A phase needs only the run and the packs of its
// commits, so any worker can take it, and taking it twice does no harm.
package phases

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"wintermute/internal/app/config"
	"wintermute/internal/core/audit"
	"wintermute/internal/core/broker"
	"wintermute/internal/core/event"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/secret"
	"wintermute/internal/pipeline/coder"
	"wintermute/internal/pipeline/flow"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/machine"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/review"
	"wintermute/internal/pipeline/toolchain"
)

const (
	maxPack = 256 << 20
	// keptRepos is how many bases a worker keeps unpacked.
	keptRepos = 8
)

// Packs carries commits between machines. A pack is named by its range of commits, since
// one run's commit may be the base of another.
type Packs interface {
	PutPack(ctx context.Context, name string, pack []byte) error
	// Pack returns nil if there is none.
	Pack(ctx context.Context, name string) ([]byte, error)
}

// Worker takes one phase at a time.
type Worker struct {
	Name   string
	Config *config.Config
	Broker *broker.Broker
	Log    *audit.Log
	Packs  Packs
	// Cache is shared with reviews. Scratch is the worker's own.
	Cache, Scratch string
	// Listen and Progress, if set, are told of tool calls and of checks, possibly concurrently.
	Listen   event.Listener
	Progress func(review.Step)

	// Terminal, if set, is that of a person who can direct a coder.
	Terminal *coder.Terminal

	restored []string
}

// job is one step of one attempt.
type job struct {
	*Worker
	run     *flow.Run
	attempt *flow.Attempt
	repo    git.Repo
	base    git.Tree
	policy  project.Policy
	machine machine.Settings
	scratch string
}

// Work runs the agents of the run's phase, or makes the release.
func (w *Worker) Work(ctx context.Context, run *flow.Run) flow.Attempt {
	a := flow.Attempt{Phase: run.Phase, Worker: w.Name, Started: flow.Now(), Commit: run.Commit}
	if run.Phase != flow.Release {
		w.Broker.Prepare()
	}
	w.do(ctx, run, &a, func(j *job) error {
		switch run.Phase {
		case flow.Review:
			return j.review(ctx)
		case flow.Release:
			return j.release(ctx)
		}
		if err := j.checkBase(ctx); err != nil {
			return err
		}
		// A test that a review objects to, or that is handed back, needs its author after all.
		if run.Specification().Skips(run.Phase) && !j.isSentBack() {
			return nil
		}
		return j.agent(ctx)
	})
	return a
}

// isSentBack reports whether the run's phase has been taken since the latest specification.
func (j *job) isSentBack() bool {
	for _, a := range slices.Backward(j.run.Attempts) {
		if a.Gate != nil && (a.Phase == flow.Specify || a.Phase == j.run.Phase) {
			return a.Phase != flow.Specify
		}
	}
	return false
}

// Check runs the tests for the gate of an attempt, if it has need of them. It calls no model.
func (w *Worker) Check(ctx context.Context, run *flow.Run, a flow.Attempt) flow.Attempt {
	if gate := run.Judge(a); gate != nil && (gate.ErrorCode == flow.NoFailingTest || gate.ErrorCode == flow.TestsFail) {
		w.do(ctx, run, &a, func(j *job) error { return j.test(ctx) })
	}
	return a
}

func (w *Worker) do(ctx context.Context, run *flow.Run, a *flow.Attempt, step func(*job) error) {
	j := &job{Worker: w, run: run, attempt: a}
	err := j.open(ctx)
	if err == nil {
		err = step(j)
		go toolchain.Remove(j.scratch) // if the worker ends first, its whole folder goes
	}
	if refusal.Is(err, refusal.LimitReached) || refusal.Is(err, refusal.ContextExceeded) {
		a.Limit = secret.Redact(err.Error())
	} else if err != nil {
		a.Error = secret.Redact(err.Error())
	}
	a.Ended = flow.Now()
}

func (j *job) open(ctx context.Context) (err error) {
	j.machine, err = machine.Load(j.Config.Home)
	if err != nil {
		return err
	}
	j.repo, err = j.locate(ctx)
	if err != nil {
		return err
	}
	for _, commit := range slices.Compact([]string{j.run.Base.Commit, j.locks(), j.attempt.Commit})[1:] {
		if err := Fetch(ctx, j.Packs, j.repo, commit, j.run.Base.Commit); err != nil {
			return err
		}
	}
	j.base, err = j.repo.Tree(ctx, j.run.Base.Commit)
	if err != nil {
		return err
	}
	if newer := j.run.PolicyAfter(0); newer != nil {
		j.policy, err = project.ParsePolicy(newer.Text, j.run.Base.Ref)
	} else {
		j.policy, err = project.ReadPolicy(ctx, j.base, j.run.Base.Ref)
	}
	if err != nil {
		return err
	}
	j.scratch, err = os.MkdirTemp(j.Scratch, "phase-")
	return err
}

// locate keeps the last few bases that it had to unpack.
func (j *job) locate(ctx context.Context) (git.Repo, error) {
	dir := filepath.Join(j.Scratch, filepath.Base(j.run.Base.Commit)+".git")
	if slices.Contains(j.restored, dir) && !(git.Repo{Dir: j.run.Repo}).Holds(ctx, j.run.Base.Commit) {
		return git.Repo{Dir: dir}, nil
	}
	repo, err := Locate(ctx, j.Packs, j.run, dir)
	if err != nil {
		toolchain.Remove(dir)
	} else if repo.Dir == dir {
		j.restored = append(j.restored, dir)
	}
	if len(j.restored) > keptRepos {
		toolchain.Remove(j.restored[0])
		j.restored = j.restored[1:]
	}
	return repo, err
}

// Locate returns the repository that a run was started in, or else unpacks its base in a new folder.
func Locate(ctx context.Context, packs Packs, run *flow.Run, dir string) (git.Repo, error) {
	base := run.Base.Commit
	if own := (git.Repo{Dir: run.Repo}); own.Holds(ctx, base) {
		return own, nil
	}
	pack, err := packs.Pack(ctx, ".."+base)
	if err != nil || pack == nil {
		return git.Repo{}, cmp.Or(err, fmt.Errorf("%s is gone, or no longer has the base commit %.12s", run.Repo, base))
	}
	return git.Restore(ctx, dir, base, pack)
}

// locks is the commit whose lock files a person has approved.
func (j *job) locks() string {
	return cmp.Or(j.attempt.Locks, j.run.Locks)
}

func (j *job) tree(ctx context.Context, commit string) (git.Tree, error) {
	if commit == j.run.Base.Commit {
		return j.base, nil
	}
	return j.repo.Tree(ctx, commit)
}

// kit downloads what the approved lock files name, whatever those of head do.
func (j *job) kit(ctx context.Context, head git.Tree) (*toolchain.Kit, error) {
	locks, err := j.tree(ctx, j.locks())
	kit := toolchain.New(ctx, head, locks, j.Cache, j.policy.Limits())
	kit.Folders = j.machine.Jail.Folders
	return kit, err
}

// commit folds files into the attempt's commit. There is only ever one on top of the base or the last
// release, so that a secret which was taken out again is not left in the history.
func (j *job) commit(ctx context.Context, files map[string]git.File) error {
	commit, err := j.repo.Write(ctx, git.Draft{
		Parent: j.run.Parent(), From: j.attempt.Commit, Files: files, Author: j.run.Author, Time: j.run.Created,
		Message: j.run.Message(),
	})
	if err == nil && commit != j.run.Base.Commit {
		err = Share(ctx, j.Packs, j.repo, commit, j.run.Base.Commit)
	}
	if err == nil {
		j.attempt.Commit = commit
	}
	return err
}

// Share stores a commit for other workers, less what the commit known has, if one is given.
func Share(ctx context.Context, packs Packs, repo git.Repo, commit, known string) error {
	var pack boundedPack
	if err := repo.Pack(ctx, &pack, commit, known); pack.full {
		return config.Errorf("the files of %.12s pack to more than the limit of %d MiB", commit, maxPack>>20)
	} else if err != nil {
		return err
	}
	return packs.PutPack(ctx, known+".."+commit, pack.data.Bytes())
}

type boundedPack struct {
	data bytes.Buffer
	full bool
}

func (p *boundedPack) Write(data []byte) (int, error) {
	p.full = p.full || p.data.Len()+len(data) > maxPack
	if p.full {
		return 0, bytes.ErrTooLarge
	}
	return p.data.Write(data)
}

// Fetch adds a run's commit to a repository that has its base.
func Fetch(ctx context.Context, packs Packs, repo git.Repo, commit, base string) error {
	if repo.Holds(ctx, commit) {
		return nil
	}
	pack, err := packs.Pack(ctx, base+".."+commit)
	if err != nil {
		return err
	}
	return repo.Unpack(ctx, pack)
}
