package flow_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"wintermute/internal/pipeline/flow"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/review"
	"wintermute/internal/pipeline/scan"
	"wintermute/internal/pipeline/script"
)

func newRun() *flow.Run {
	return &flow.Run{
		ID: "1", Base: project.Base{Commit: "base"}, Commit: "base", Status: flow.Running,
		Phase: flow.Specify, Limits: flow.Limits{Attempts: 2, Tokens: 1000},
	}
}

// attempt is one that passes its gate, but for what chance spoils. Like a release that ignored
// its own check, it claims a branch whatever the review said.
func attempt(run *flow.Run, chance func() bool) flow.Attempt {
	a := flow.Attempt{Phase: run.Phase, Commit: run.Commit, Answer: script.Specification}
	failure := []scan.Finding{{Rule: "tests-failed", Severity: scan.Medium}}
	often := func() bool { return !chance() == chance() }
	switch run.Phase {
	case flow.Test:
		a.Commit = fmt.Sprint("commit", len(run.Attempts))
		a.Tests = &flow.Tests{Files: []string{"a_test.go"}, Failures: failure}
	case flow.Implement:
		a.Tests = (&flow.Tests{})
		if chance() {
			a.HandBack = "wrong"
		} else if !chance() {
			a.Commit = fmt.Sprint("commit", len(run.Attempts))
		}
	case flow.Review:
		a.Review = &review.Report{
			Base: run.Base, Argus: review.Opinion{Verdict: review.Go}, Molly: review.Opinion{Verdict: review.Go},
		}
		a.Review.Commit, a.Review.Rules = a.Commit, review.Rules
		if often() {
			a.Review.Argus.Findings = failure
		}
		if often() {
			a.Review.Molly.Findings = failure
		}
		if chance() {
			a.Review.Molly.Gaps = []scan.Gap{{}}
		}
		if chance() {
			a.Review.Molly.Unscanned = []review.Unscanned{{File: "a.sh", Language: "shell"}}
		}
	case flow.Release:
		a.Released = &flow.Delivery{Branch: run.BranchName(), Commit: a.Commit}
	}
	switch {
	case !chance():
	case chance():
		a.Error = "down"
	case often():
		a.Limit = "spent"
	case run.Phase == flow.Test || run.Phase == flow.Implement:
		a.Requested = []lang.Dependency{{Name: "x"}}
	default:
		a.Answer = ""
	}
	return a
}

func TestNoSequenceOfDecisionsReleasesWhatMollyHasNotPassed(t *testing.T) {
	ends := map[string]int{}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 1)) //nolint:gosec // it is to repeat
		run := newRun()
		for unattended := 0; run.Status != flow.Released && len(run.Decisions) < 12; unattended++ {
			if run.Status == flow.Running {
				run.Finish(attempt(run, func() bool { return random.IntN(5) == 0 }))
			} else {
				// Some are out of place.
				_, _ = run.Decide([]flow.Kind{flow.Approve, flow.Waive, flow.Reject, flow.Resume}[random.IntN(4)],
					"ada", "why")
				unattended = 0
			}
			if unattended > 30 {
				t.Fatalf("seed %d: the run does not come to rest", seed)
			}
		}
		if err := run.Verify(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if run.Status != flow.Released {
			ends["held"]++
			continue
		}
		decided := func(kind flow.Kind) (n int) {
			for _, d := range run.Decisions {
				if d.Kind == kind && d.Commit == run.Commit && d.TookEffect {
					n++
				}
			}
			return n
		}
		r := run.Last(flow.Review).Review
		if r.Commit != run.Commit || len(r.Molly.Findings)+len(r.Molly.Gaps) > 0 || len(r.Argus.Findings) > 0 &&
			decided(flow.Waive) == 0 || len(r.Molly.Unscanned) > 0 && decided(flow.Approve) == 0 {
			t.Fatalf("seed %d: released after %+v and %+v", seed, r, run.Decisions)
		}
		ends[fmt.Sprint("waived ", len(r.Argus.Findings) > 0)]++
	}
	if len(ends) != 3 {
		t.Errorf("the runs ended only as %v", ends)
	}
}

func TestVerifyFindsWhatTheEvidenceDoesNotBearOut(t *testing.T) {
	whole := newRun()
	for whole.Status == flow.Running {
		whole.Finish(attempt(whole, func() bool { return false }))
	}
	stored, err := json.Marshal(whole)
	if err != nil || whole.Status != flow.Released || whole.Verify() != nil {
		t.Fatal(err, whole.Status, whole.Verify())
	}
	for name, forge := range map[string]func(*flow.Run){
		"another artifact":  func(r *flow.Run) { r.Attempts[0].Answer += "." },
		"tests that passed": func(r *flow.Run) { r.Attempts[2].Tests.Failures = nil },
		"an old failure":    func(r *flow.Run) { r.Attempts[2].Tests.Before = r.Attempts[2].Tests.Failures },
		"a write to a test": func(r *flow.Run) { r.Attempts[3].Changed = []string{"a_test.go"} },
		"a wider grant": func(r *flow.Run) {
			r.Attempts[0].Grants = []flow.Grant{{Write: "nothing", Connectors: []string{"shell"}}}
		},
		"an unasked download": func(r *flow.Run) { r.Attempts[3].Fetched = []lang.Dependency{{Name: "x"}} },
		"a finding": func(r *flow.Run) {
			r.Attempts[4].Review.Molly.Findings = []scan.Finding{{Severity: scan.High}}
		},
		"another review": func(r *flow.Run) { r.Attempts[4].Review.Commit = "other" },
		"another base":   func(r *flow.Run) { r.Attempts[4].Review.Base.Commit = "other" },
		"other rules":    func(r *flow.Run) { r.Attempts[4].Review.Rules = "lenient" },
		"unread source": func(r *flow.Run) {
			r.Attempts[4].Review.Molly.Unscanned = []review.Unscanned{{File: "a.sh"}}
		},
		"no review":      func(r *flow.Run) { r.Attempts = append(r.Attempts[:4], r.Attempts[5]) },
		"no release":     func(r *flow.Run) { r.Attempts = r.Attempts[:5] },
		"a moved branch": func(r *flow.Run) { r.Attempts[5].Released.Commit = "other" },
		"another commit": func(r *flow.Run) { r.Commit = "other" },
		"a needless waiver": func(r *flow.Run) {
			r.Decisions = []flow.HumanDecision{{Kind: flow.Waive, TookEffect: true, After: 5}}
		},
	} {
		var run flow.Run
		if err := json.Unmarshal(stored, &run); err != nil {
			t.Fatal(err)
		}
		forge(&run)
		if run.Verify() == nil {
			t.Errorf("%s verifies", name)
		}
	}
}

func TestSpecificationsAsModelsWriteThem(t *testing.T) {
	for text, open := range map[string]bool{
		"## Acceptance Criteria\n1. It works":                      true,
		"**Acceptance criteria:**\r\n\r\n* [ ] It works":           true,
		"### 3. Acceptance criteria\n\nThese:\n\n- **AC1**: works": true,
		"Acceptance criteria\n**1.** It works":                     true,
		"## Acceptance criteria\n\nNone.":                          false,
		"- I could not find acceptance criteria\n- Sorry":          false,
		"[The model ended its turn without a reply.]":              false,
	} {
		if got := newRun().Judge(flow.Attempt{Phase: flow.Specify, Answer: text}); got.Open() != open {
			t.Errorf("%q: %v", text, got)
		}
	}
	for text, changes := range map[string]bool{
		"Behaviour change: no": false, "x\n**Behavior change:** No.\r\n": false, "": true,
		"Behaviour change: yes":                     true,
		"Behaviour change: no (documentation only)": false, "Behaviour change: **no** - a rename": false,
		"Behaviour change: no longer fails":       true,
		"Behaviour change: no, except for errors": true, "Behaviour change: no\nBehaviour change: yes": true,
	} {
		if flow.Specification(text).ChangesBehaviour() != changes {
			t.Errorf("%q does not give %v", text, changes)
		}
	}
}

func TestACommitThatWasPushedCannotBeRejected(t *testing.T) {
	for _, pushed := range []bool{false, true} {
		run := newRun()
		for run.Phase != flow.Release {
			run.Finish(attempt(run, func() bool { return false }))
		}
		run.Finish(flow.Attempt{Phase: flow.Release, Commit: run.Commit, Pushed: pushed, Error: "no pull request"})
		d, err := run.Decide(flow.Reject, "ada", "why")
		if err != nil || d.TookEffect == pushed || (run.Phase == flow.Release) != pushed {
			t.Errorf("pushed is %v: %+v, %v", pushed, d, err)
		}
	}
}

func TestCriteriaAndDeclaredTestsAreRead(t *testing.T) {
	s := flow.Specification("Intro\n- no\n## Acceptance criteria\n\nThese:\n1. One\n   goes on\n   - and on\n\n" +
		"**Errors:**\n* [ ] Two\n\n## Notes\n- not one\nReplaced tests: `a/b_test.go`, testdata/, ../out, /etc, .")
	if got := fmt.Sprintf("%q %q", s.Criteria(), s.ReplacedTests()); got !=
		`["One goes on - and on" "Two"] ["a/b_test.go" "testdata"]` {
		t.Error(got)
	}
	if got := flow.Specification("### Acceptance criteria\n- A\n### Out of scope\n- B").Criteria(); len(got) != 1 {
		t.Error(got)
	}
	for _, none := range []string{"none", "None.", "**none** (all stay)", "N/A", ""} {
		if got := flow.Specification("Replaced tests: " + none).ReplacedTests(); got != nil {
			t.Errorf("%q declares %q", none, got)
		}
	}
}

func TestAModelsTextInACommitMakesTheForgeDoNothing(t *testing.T) {
	for summary, kept := range map[string]bool{
		"Count to 4, in C# too.": true, "Fixes #12": false, "Ask @ada": false, "Done [skip ci]": false,
		"See https://a.example/data": false, "Co-authored-by: Ada": false,
		"Drop the key a1b2c3d4e5f6g7h8i9j0k1": false,
	} {
		run := newRun()
		run.Task = "Count"
		run.Finish(flow.Attempt{Phase: flow.Specify, Answer: script.Specification + "\nSummary: " + summary})
		if message := run.Message(); strings.Contains(message, summary) != kept {
			t.Errorf("%q gives %q", summary, message)
		}
	}
}

func TestARevisionAsksAnewAndCanBeRejectedOrCancelled(t *testing.T) {
	run := newRun()
	declare := func() {
		answer := script.Specification + "\nReplaced tests: a"
		run.Finish(flow.Attempt{Phase: flow.Specify, Commit: run.Commit, Answer: answer})
	}
	decide := func(kind flow.Kind) {
		if d, err := run.Decide(kind, "ada", "why"); err != nil || !d.TookEffect {
			t.Fatalf("%s: %+v, %v", kind, d, err)
		}
	}
	declare()
	decide(flow.Approve)
	for run.Status == flow.Running {
		a := attempt(run, func() bool { return false })
		a.Pushed = a.Phase == flow.Release
		run.Finish(a)
	}
	released := run.Commit
	if _, err := run.Revise("ada", "More", nil); err != nil {
		t.Fatal(err)
	}
	declare()
	if run.Status != flow.Waiting {
		t.Fatalf("the run is %s", run.Status)
	}
	decide(flow.Reject)
	decide(flow.Cancel)
	if run.Status != flow.Released || run.Commit != released || run.Verify() != nil {
		t.Errorf("the run is %s at %s: %v", run.Status, run.Commit, run.Verify())
	}
}

func TestACancelledRevisionAnswersNoComment(t *testing.T) {
	record := flow.Record{Decisions: []flow.HumanDecision{
		{Kind: flow.Revise, Comments: []string{"done"}},
		{Kind: flow.Revise, Comments: []string{"dropped"}},
		{Kind: flow.Cancel, TookEffect: true},
	}}
	if !record.HasAnswered("done") || record.HasAnswered("dropped") {
		t.Errorf("done: %v, dropped: %v", record.HasAnswered("done"), record.HasAnswered("dropped"))
	}
}
