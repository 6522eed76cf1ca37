package phases

import (
	"context"
	"fmt"
	"slices"

	"wintermute/internal/pipeline/checks"
	"wintermute/internal/pipeline/flow"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/lang/languages"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/review"
	"wintermute/internal/pipeline/scan"
)

// checkBase reviews the base as if a file in each of its languages had changed, before a run's first model
// call. It fails if a tool is missing, and notes the tests that fail already.
func (j *job) checkBase(ctx context.Context) error {
	if j.run.Phase != flow.Specify || j.run.Last(flow.Specify) != nil {
		return nil
	}
	change := &project.Change{
		Repo: j.repo, Base: j.run.Base, Commit: j.run.Base.Commit, Policy: j.policy,
		Tip: j.base, Before: j.base, After: j.base,
	}
	for _, name := range j.samples(ctx) {
		entry := j.base.Files[name]
		change.Files = append(change.Files, git.Change{From: name, Path: name, Old: entry, New: entry})
	}
	if len(change.Files) == 0 {
		return nil
	}
	end := j.begin("the base")
	report, err := review.Run(ctx, change, review.Options{Cache: j.Cache, Scratch: j.scratch, Machine: j.machine})
	if err != nil {
		return err
	}
	missing := report.Argus.Missing
	for _, gap := range report.Molly.Gaps {
		if gap.NotInstalled {
			missing = append(missing, gap)
		}
	}
	for _, f := range report.Argus.Findings {
		if f.Rule == lang.RuleTestsFailed || f.Rule == lang.RuleBuildFailed {
			j.attempt.FailingBefore = append(j.attempt.FailingBefore, f)
		}
	}
	switch failing := len(j.attempt.FailingBefore); {
	case len(missing) > 0:
		end("not set up", false)
	case failing > 0:
		end(fmt.Sprintf("failures that will not count: %d", failing), true)
	default:
		end("ready", true)
	}
	return checks.SetUpError(missing)
}

// samples names a source file for each project in the base, and the policy if it has a test command.
func (j *job) samples(ctx context.Context) (names []string) {
	stack, _ := languages.Detect(ctx, j.base) // the gates report what cannot be read
	paths := j.base.Paths()
	for _, language := range stack.Languages() {
		isSource := func(name string) bool { return languages.Of(name, "") == language && languages.NeedsTests(name) }
		if i := slices.IndexFunc(paths, isSource); i >= 0 {
			names = append(names, paths[i])
		}
	}
	if j.policy.Argus.Test != "" && j.base.Has(project.PolicyFile) {
		names = append(names, project.PolicyFile)
	}
	return names
}

// failingBefore returns what checkBase has noted.
func (j *job) failingBefore() []scan.Finding {
	for _, a := range slices.Backward(j.run.Attempts) {
		if len(a.FailingBefore) > 0 {
			return a.FailingBefore
		}
	}
	return nil
}
