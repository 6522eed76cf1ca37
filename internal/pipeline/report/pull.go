package report

import (
	"fmt"
	"slices"
	"strings"

	"wintermute/internal/core/plain"
	"wintermute/internal/pipeline/flow"
	"wintermute/internal/pipeline/review"
)

const maxPullItems = 20

// Signature starts the summary, by which a comment is known to be ours.
const Signature = "A model wrote this change"

// PullRequest is the gates' summary, in Markdown, for a run that is cleared. It holds no prose
// of a model's, and other people's text only as code, which mentions and loads nothing.
func PullRequest(run *flow.Run) string {
	var out strings.Builder
	if run.Issue != "" && run.Revision() == nil {
		fmt.Fprintf(&out, "Closes %s.\n\n", run.Issue)
	}
	fmt.Fprintf(&out, Signature+", in run `%s` of Wintermute's pipeline. "+
		"The gates below hold for %s and no other commit.\n\n", run.ID, run.Commit)
	r := run.Last(flow.Review).Review
	tests := "GO: they fail without the change"
	if run.Last(flow.Test).Gate.Status == flow.Skipped {
		tests = "SKIPPED: the specification says that none is needed"
	}
	argus := fmt.Sprintf("GO: %d tests passed", r.Argus.TestsPassed)
	if r.Argus.Verdict != review.Go {
		argus = "**NO_GO, waived**"
	} else if r.Argus.TestsPassed == 0 {
		argus = "GO"
	}
	fmt.Fprintf(&out, "| Gate | Result |\n|---|---|\n| New tests | %s |\n| Build and tests | GO |\n"+
		"| Argus (style and tests) | %s |\n| Molly (security) | %s |\n\n", tests, argus, r.Molly.Verdict)

	judged := map[flow.Judgement]int{}
	for _, c := range run.Last(flow.Review).Criteria {
		judged[c.Status]++
	}
	if len(judged) > 0 {
		fmt.Fprintf(&out, "Acceptance criteria, by Argus's model: %d met, %d not met, %d not judged.\n\n",
			judged[flow.Met], judged[flow.NotMet], judged[flow.NotJudged])
	}
	if slices.ContainsFunc(run.Attempts, func(a flow.Attempt) bool { return len(a.NotKept) > 0 }) {
		out.WriteString("Some of what the coder wrote was refused; the run's `status` names it.\n\n")
	}

	var items []string
	list := func(heading string) {
		if len(items) > maxPullItems {
			items = append(items[:maxPullItems], fmt.Sprintf("and %d more", len(items)-maxPullItems))
		}
		if len(items) > 0 {
			fmt.Fprintf(&out, "**%s**\n\n- %s\n\n", heading, strings.Join(items, "\n- "))
		}
		items = nil
	}
	for _, f := range findings(*run.Last(flow.Review)) {
		items = append(items,
			fmt.Sprintf("%s: %s, %s", code(fmt.Sprint(f.File, ":", f.Line)), code(f.Tool+" "+f.Rule), f.Severity))
	}
	list("Findings that remain")
	for _, u := range r.Molly.Unscanned {
		if !u.IsTest() {
			items = append(items, code(u.File))
		}
	}
	list("Scanned for secrets only")
	for _, a := range run.Attempts {
		for _, d := range a.Fetched {
			items = append(items, code(d.String()))
		}
	}
	list("New dependencies")
	for _, d := range run.Decisions {
		item := fmt.Sprintf("%s by %s: %s.", d.Kind, code(d.By), d.Effect)
		if d.Kind == flow.Waive { // any other reason was written for the agents
			item += " " + code(d.Reason)
		}
		items = append(items, item)
	}
	list("Human decisions")
	fmt.Fprintf(&out, "Rules `%s`; %d attempts; %s.\n", r.Rules, len(run.Attempts), usage(flow.Used(run.Attempts...)))
	return out.String()
}

func code(text string) string {
	text = plain.Line(strings.ReplaceAll(text, "`", "'"), 300)
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
