package phases

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"wintermute/internal/core/broker"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/secret"
	"wintermute/internal/pipeline/flow"
	"wintermute/internal/pipeline/lang/languages"
	"wintermute/internal/pipeline/review"
	"wintermute/internal/pipeline/scan"
)

// review runs the review gate, with both reviewers reading the diff.
func (j *job) review(ctx context.Context) error {
	// A commit that Molly has vetoed is not worth a second review under the same policy.
	for i, earlier := range j.run.Attempts {
		if earlier.Review != nil && earlier.Commit == j.attempt.Commit && earlier.Review.Molly.Verdict == review.NoGo &&
			j.run.PolicyAfter(i+1) == nil {
			j.attempt.Review, j.attempt.Criteria = earlier.Review, earlier.Criteria
			return nil
		}
	}
	change, err := j.change(ctx, j.run.Base.Commit)
	if err != nil {
		return err
	}
	locks, err := j.tree(ctx, j.locks())
	if err != nil {
		return err
	}
	half := j.run.TokensLeft() / 2
	spawner := &spawner{
		job: j, budget: map[string]int64{strings.ToLower(review.Argus): half, strings.ToLower(review.Molly): half},
	}
	reader := review.ModelReader(func(ctx context.Context, req broker.Request) (broker.Outcome, error) {
		req.Parts = append(req.Parts, j.earlierObjections(req.Agent.Name)...)
		if req.Agent.Name == strings.ToLower(review.Argus) && j.attempt.Criteria == nil {
			return j.readWithCriteria(ctx, spawner, req)
		}
		return spawner.turn(ctx, req)
	})
	report, err := review.Run(ctx, change, review.Options{
		Cache: j.Cache, Scratch: j.scratch, Locks: &locks, Reader: reader, Progress: j.Progress, Machine: j.machine,
	})
	if err != nil {
		return err
	}
	// Nor may using up the budget get a change past the reading.
	//drill:reading never
	if spawner.failure != nil && report.Molly.Verdict == review.Go {
		return spawner.failure
	}
	if err := j.addEarlierFindings(ctx, change, report); err != nil {
		return err
	}
	parent, err := j.tree(ctx, j.run.Parent())
	if err != nil {
		return err
	}
	j.applySpecification(&report.Argus, parent.Differences(change.After))
	report.Decision = review.Decide(report.Commit, report.Argus.Verdict, report.Molly.Verdict, nil)
	if err := report.SetUpError(); err != nil {
		return err
	}
	records := report.Records()
	records[0].Conversation = j.run.ID
	j.attempt.Review = report
	return j.Log.Write(records...)
}

const criteriaNote = `
The diff ends here. The change must meet the acceptance criteria below; read what more you need to judge them.
In place of one sentence, reply with a line on each, as "1: met" or "2: not met: what is missing".
`

// readWithCriteria has Argus judge the acceptance criteria while he reads.
func (j *job) readWithCriteria(ctx context.Context, s *spawner, req broker.Request) (broker.Outcome, error) {
	criteria := j.run.Specification().Criteria()
	if len(criteria) == 0 {
		return s.turn(ctx, req)
	}
	text := criteriaNote
	for i, criterion := range criteria {
		text += fmt.Sprintf("%d. %s\n", i+1, criterion)
	}
	req.Parts = append(req.Parts, protocol.Part{Origin: protocol.Model, Text: text})
	outcome, err := s.turn(ctx, req)
	j.attempt.Criteria = flow.JudgeCriteria(criteria, secret.Redact(outcome.Raw))
	return outcome, err
}

// applySpecification objects to each criterion that is not met, and allows what a person has approved.
// An approval for an earlier release covers no file that has changed since.
func (j *job) applySpecification(argus *review.Opinion, changed []string) {
	approved, earlier := j.run.ApprovedTests()
	for i, f := range argus.Findings {
		isReplaced := f.Rule == "test-deleted" || f.Rule == "test-command-changed" && languages.IsOnlyForTests(f.File)
		if isReplaced && (approved.Cover(f.File) || earlier.Cover(f.File) && !slices.Contains(changed, f.File)) {
			argus.Findings[i].Allowed = "the specification declares it, and a person has approved that"
			argus.Verdict = review.Go // until the other findings are counted below
		}
	}
	for i, c := range j.attempt.Criteria {
		if c.Status == flow.NotMet {
			argus.Findings = append(argus.Findings, scan.Finding{
				Tool: "criteria", Rule: "not-met", Severity: scan.Medium,
				Message: fmt.Sprintf("Acceptance criterion %d is not met: %s", i+1, c.Text), Code: c.Reason,
			})
		}
	}
	scan.Sort(argus.Findings)
	argus.Verdict = argus.Supported()
}
