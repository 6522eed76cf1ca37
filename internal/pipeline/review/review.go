package review

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"wintermute/internal/core/audit"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/checks"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/lang/languages"
	"wintermute/internal/pipeline/machine"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
	"wintermute/internal/pipeline/scan/scripts"
	"wintermute/internal/pipeline/supply"
	"wintermute/internal/pipeline/toolchain"
)

// The reviewers.
const (
	Argus = "Argus"
	Molly = "Molly"
)

// RunIfJailed never returns in a process that a review started in a jail.
// Call it first in main and TestMain.
func RunIfJailed() {
	languages.RunIfJailed()
}

// Options say how to review a change.
type Options struct {
	// Cache is the folder for build caches and dependencies, which reviews share.
	Cache string
	// Scratch is where its temporary folder is made; the system's place by default.
	Scratch string
	// Locks is the tree whose lock files may be downloaded; the change's own by default.
	Locks *git.Tree
	// Reader, if set, has each reviewer read the diff as well.
	Reader Reader
	// Machine holds the user's own settings. By default nothing is looked up.
	Machine machine.Settings
	// NoWaiver promises that nobody will waive this review, so that Argus's veto settles it as Molly's does.
	NoWaiver bool
	// Progress, if set, is told of each step. It may be called concurrently.
	Progress func(Step)
}

// Reader reads a change as the named reviewer, and returns what it would add.
type Reader func(ctx context.Context, reviewer string, change *project.Change, checkout string) ([]scan.Finding, error)

// Step is the start or the end of one check.
type Step struct {
	Reviewer, Name string
	// Outcome is "" at the start.
	Outcome string
	OK      bool
	Took    time.Duration
}

// Opinion is one reviewer's part of a report.
type Opinion struct {
	Verdict  Verdict        `json:"verdict"`
	Findings []scan.Finding `json:"findings"`
	// Gaps are what Molly should have scanned and could not.
	Gaps []scan.Gap `json:"incomplete,omitempty"`
	// Dependencies are those that the change adds or moves.
	Dependencies []supply.Dependency `json:"dependencies,omitempty"`
	// Missing are the checks of Argus's that this machine is not set up for.
	Missing []scan.Gap `json:"not_set_up,omitempty"`
	// Unscanned is the source that got no more than the secret scan, or that Molly's model did not read.
	Unscanned   []Unscanned `json:"secret_scan_only,omitempty"`
	TestsPassed int         `json:"tests_passed,omitempty"`
	Notes       []string    `json:"notes,omitempty"`
}

// Unread stands for the language of a file that Molly's model did not read in full.
const Unread = "not read in full by the model"

// Unscanned is a file that no scanner reads as code, or that is Unread.
type Unscanned struct {
	File     string `json:"file"`
	Language string `json:"language"`
}

// IsTest reports whether the file cannot be part of a shipped program, so that nobody has to read it.
func (u Unscanned) IsTest() bool { return strings.HasSuffix(u.Language, lang.TestLabel) }

// Report is a decision and its evidence.
type Report struct {
	Decision
	Base   project.Base `json:"base"`
	Files  int          `json:"files_changed"`
	Waiver *Waiver      `json:"waiver,omitempty"`
	Argus  Opinion      `json:"argus"`
	Molly  Opinion      `json:"molly"`
}

// session is one review under way.
type session struct {
	Options
	change *project.Change
	kit    *toolchain.Kit
	// scratch is private. In it, checkout holds the change's tree, which no jail can write.
	scratch, checkout string
	// exports holds the other trees that were written to scratch, by name.
	exports sync.Map
	// models ends the models' reading.
	models *patience
}

// Run has both reviewers judge a change, in parallel, and decides without a waiver.
func Run(ctx context.Context, change *project.Change, options Options) (*Report, error) {
	return run(ctx, change, options, (*session).argus)
}

// AskMolly returns Molly's opinion alone, which is no decision. It spares the downloads and builds of Argus's checks.
func AskMolly(ctx context.Context, change *project.Change, options Options) (Opinion, error) {
	report, err := run(ctx, change, options, func(*session, context.Context) (Opinion, error) { return Opinion{}, nil })
	if err != nil {
		return Opinion{}, err
	}
	return report.Molly, nil
}

func run(
	ctx context.Context, change *project.Change, options Options,
	argusTools func(*session, context.Context) (Opinion, error),
) (*Report, error) {
	report := &Report{Base: change.Base, Files: len(change.Files)}
	scratch, err := os.MkdirTemp(options.Scratch, "wintermute-review-")
	if err != nil {
		return nil, err
	}
	defer toolchain.Remove(scratch)
	group, ctx := errgroup.WithContext(ctx)
	s := &session{Options: options, change: change, scratch: scratch, checkout: scratch + "/head"}
	s.kit = toolchain.New(ctx, change.After, *cmp.Or(options.Locks, &change.After), options.Cache,
		change.Policy.Limits())

	s.kit.Folders = options.Machine.Jail.Folders
	s.models = newPatience(ctx)
	defer s.models.end(nil)

	noJail := make(chan error, 1)
	go func() { noJail <- sandbox.CheckJail(ctx) }()
	if err := change.After.Export(ctx, s.checkout); err != nil {
		return nil, err
	}
	if err := <-noJail; err != nil && ctx.Err() == nil {
		reason, remedy, _ := strings.Cut(err.Error(), ". ")
		report.Argus = Opinion{
			Verdict: NoGo, Findings: []scan.Finding{},
			Notes: []string{"Nothing ran, since nothing runs outside the jail."},
		}
		report.Molly = Opinion{
			Verdict: Incomplete, Findings: []scan.Finding{},
			Gaps: []scan.Gap{{Tool: "jail", Reason: reason, Remedy: remedy}},
		}
	} else {
		argus := func(ctx context.Context) (Opinion, error) { return argusTools(s, ctx) }
		group.Go(func() error { return s.judge(ctx, Argus, argus, &report.Argus) })
		group.Go(func() error { return s.judge(ctx, Molly, s.mollyWithDependencies, &report.Molly) })
		if err := group.Wait(); err != nil {
			return nil, err
		}
	}
	hideSecrets(report)
	report.Decision = Decide(change.Commit, report.Argus.Verdict, report.Molly.Verdict, nil)
	return report, nil
}

// judge runs a reviewer's tools while its model reads, and draws the verdict from both.
func (s *session) judge(
	ctx context.Context, reviewer string, tools func(context.Context) (Opinion, error), o *Opinion,
) (err error) {
	var read []scan.Finding
	var reading errgroup.Group
	if s.Reader != nil && len(s.change.Files) > 0 {
		reading.Go(func() (err error) {
			end := s.begin(reviewer, "model")
			read, err = s.Reader(s.models.ctx, reviewer, s.change, s.checkout)
			end(summary(scan.Result{Findings: read}, err))
			return err
		})
	}
	*o, err = tools(ctx)
	s.noteVerdict(reviewer, *o)
	failure := reading.Wait()
	if failure != nil && errors.Is(context.Cause(s.models.ctx), errSettled) {
		failure = errSettled
	}
	if unread, ok := errors.AsType[unreadError](failure); ok && reviewer == Molly {
		for _, file := range unread {
			if !slices.ContainsFunc(o.Unscanned, func(u Unscanned) bool { return u.File == file && !u.IsTest() }) {
				o.Unscanned = append(o.Unscanned, Unscanned{file, Unread})
			}
		}
	} else if failure != nil {
		o.Notes = append(o.Notes, "The model did not read the whole change: "+failure.Error())
	}
	o.Findings = append(append([]scan.Finding{}, o.Findings...), read...)
	for i := range o.Findings {
		if f := &o.Findings[i]; reviewer == Molly {
			*f = f.Fingerprinted()
			f.Allowed = s.change.Policy.Allow[f.Fingerprint]
		}
	}
	scan.Sort(o.Findings)
	o.Verdict = Go
	o.Verdict = o.Supported()
	s.noteVerdict(reviewer, *o)
	return cmp.Or(err, ctx.Err())
}

// Supported is the verdict, unless the findings and gaps call for a worse one.
func (o Opinion) Supported() Verdict {
	switch {
	case slices.ContainsFunc(o.Findings, scan.Finding.Blocks):
		return NoGo
		//drill:not-set-up never
	case len(o.Missing) > 0:
		return NoGo
		//drill:gaps never
	case len(o.Gaps) > 0:
		return Incomplete
	}
	return o.Verdict
}

// SetUpError says what to install, if nothing but missing set-up stands in the way of a GO. The caller then reports
// that error in place of the decision, since there is nothing to hold against the change.
func (r *Report) SetUpError() error {
	if r.ErrorCode != QualityVeto || len(r.Blocking()) > 0 {
		return nil
	}
	return checks.SetUpError(r.Argus.Missing)
}

// Blocking lists the findings that stand in the way of a GO, Molly's first.
func (r *Report) Blocking() []scan.Finding {
	return slices.DeleteFunc(slices.Concat(r.Molly.Findings, r.Argus.Findings),
		func(f scan.Finding) bool { return !f.Blocks() })
}

func (s *session) argus(ctx context.Context) (Opinion, error) {
	outcome, err := checks.Run(ctx, checks.Job{
		Change: s.change, Kit: s.kit, Checkout: s.checkout, Scratch: s.scratch,
		Begin: func(step string) func(string, bool) { return s.begin(Argus, step) },
	})
	return Opinion{
		Findings: slices.Concat(outcome.Findings, outcome.Old), Missing: outcome.Missing, TestsPassed: outcome.Passed,
	}, err
}

func (s *session) begin(reviewer, name string) (end func(outcome string, ok bool)) {
	return Begin(s.Progress, reviewer, name)
}

// Begin tells progress, which may be nil, of a step, and returns the function that ends it.
func Begin(progress func(Step), reviewer, name string) (end func(outcome string, ok bool)) {
	if progress == nil {
		return func(string, bool) {}
	}
	start := time.Now()
	progress(Step{Reviewer: reviewer, Name: name})
	return func(outcome string, ok bool) { progress(Step{reviewer, name, outcome, ok, time.Since(start)}) }
}

func summary(result scan.Result, err error) (outcome string, ok bool) {
	switch {
	case err != nil || len(result.Gaps) > 0:
		return "incomplete", false
	case len(result.Findings) > 0:
		return plural(len(result.Findings), "new finding"), !slices.ContainsFunc(result.Findings, scan.Finding.Blocks)
	}
	return "clean", true
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// hideSecrets keeps the report from repeating what a scanner took for a secret.
func hideSecrets(r *Report) {
	secretRules := []string{scripts.SecretRule}
	for _, scanner := range languages.Scanners() {
		secretRules = append(secretRules, scanner.SecretRules...)
	}
	for _, findings := range [][]scan.Finding{r.Argus.Findings, r.Molly.Findings} {
		for i := range findings {
			f := &findings[i]
			near := slices.ContainsFunc(r.Molly.Findings, func(leak scan.Finding) bool {
				return leak.Secret != "" && leak.File != "" && leak.File == f.File &&
					(f.Rule == "format" || leak.Line >= f.Line && leak.Line <= f.Line+strings.Count(f.Code, "\n"))
			})
			if f.Secret == "" && f.Code != "" && (near || slices.Contains(secretRules, f.Rule)) {
				f.Code = scan.Redacted
			}
		}
	}
}

// Waive decides again with a person's waiver for the reviewed commit.
func (r *Report) Waive(by, reason string) {
	r.Waiver = &Waiver{
		Ref: "waiver-" + strings.ToLower(rand.Text()[:12]), By: by, Reason: reason,
		At: time.Now().UTC().Truncate(time.Second), Commit: r.Commit,
	}
	r.Decision = Decide(r.Commit, r.Argus.Verdict, r.Molly.Verdict, r.Waiver)
}

// Records returns what the audit log must hold before the decision is acted on.
func (r *Report) Records() []audit.Record {
	decision := audit.Record{
		Kind: audit.ToolResult, Tool: "review", Verdict: policy.Allow, ErrorCode: refusal.Code(r.ErrorCode),
		Reason: r.Rules,
		Summary: fmt.Sprintf("%s for %s since %s (%.12s): Argus %s, Molly %s", r.Status, r.Commit, r.Base.Ref,
			r.Base.Commit, r.Argus.Verdict, r.Molly.Verdict),
	}
	if r.Status != Go {
		decision.Verdict = policy.Refuse
	}
	if r.Waiver == nil {
		return []audit.Record{decision}
	}
	effect := "not needed"
	if r.Waived {
		effect = "lifted Argus's veto"
	} else if r.Status != Go {
		effect = "ignored"
	}
	return []audit.Record{{
		Kind: audit.OwnerAction, Tool: "waive", Call: r.Waiver.Ref, Verdict: decision.Verdict,
		ErrorCode: decision.ErrorCode,
		Summary:   fmt.Sprintf("%s for %s: %s", r.Waiver.Ref, r.Commit, effect), Reason: r.Waiver.Reason,
		By: r.Waiver.By,
	}, decision}
}
