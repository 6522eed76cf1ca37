// Package report shows a run to a person: in a terminal, or as one HTML page.
// All that a model or a repository wrote stays text.
package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"wintermute/internal/core/plain"
	"wintermute/internal/pipeline/flow"
	"wintermute/internal/pipeline/review"
)

const program = "wintermute-pipeline"

// Heading announces a run's next phase.
func Heading(run *flow.Run) string {
	text := fmt.Sprintf("[%d/%d] %s", slices.Index(run.Phases(), run.Phase)+1, len(run.Phases()), run.Phase)
	if run.Last(run.Phase) != nil {
		text += ", again"
	}
	return text
}

// Outcome says in one line how an attempt ended.
func Outcome(a flow.Attempt) string {
	switch {
	case a.Error != "":
		return "failed: " + plain.Line(a.Error, 300)
	case a.Limit != "":
		return "stopped: " + plain.Line(a.Limit, 300)
	case a.Gate == nil:
		return "asks for a dependency"
	case a.Gate.Status == flow.Skipped:
		return "SKIPPED: the specification says that none is needed"
	case a.Gate.Open():
		return "GO"
	}
	return fmt.Sprintf("NO_GO %s: %s", a.Gate.ErrorCode, flow.Explain(a.Gate.ErrorCode))
}

// Spent says what an attempt took.
func Spent(a flow.Attempt) string {
	text := a.Ended.Sub(a.Started).Round(100 * time.Millisecond).String()
	if used := flow.Used(a); used.Total() > 0 {
		text += ", " + usage(used)
	}
	return text
}

func usage(u flow.Usage) string {
	if u.Cost == 0 {
		return fmt.Sprintf("%d tokens", u.Total())
	}
	return fmt.Sprintf("%d tokens, cost %.4f", u.Total(), float64(u.Cost)/1e6)
}

// State is a run's status, with the phase of one that is under way. attended says whether a process is taking its
// phases.
func State(run *flow.Run, attended bool) string {
	switch {
	case run.Status == flow.Running && attended:
		return "running: " + string(run.Phase)
	case run.Status == flow.Running && run.Detached:
		return "queued: " + string(run.Phase)
	case run.Status == flow.Running:
		return "interrupted: " + string(run.Phase)
	case run.Question != nil:
		return "waiting: " + string(run.Question.Topic)
	case run.ErrorCode != "":
		return fmt.Sprintf("%s: %s", run.Status, run.ErrorCode)
	}
	return string(run.Status)
}

// List writes a line for each run.
func List(w io.Writer, runs []*flow.Run, attended func(*flow.Run) bool) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTARTED\tSTATUS\tTASK")
	for _, run := range runs {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", run.ID, run.Created.Local().Format("2006-01-02 15:04"),
			State(run, attended(run)), run.Title())
	}
	return table.Flush()
}

// entry is an attempt or a decision.
type entry struct {
	Attempt  *flow.Attempt
	Decision *flow.HumanDecision
}

func timeline(run *flow.Run) (entries []entry) {
	for n := 0; n <= len(run.Attempts); n++ {
		for _, d := range run.Decisions {
			if d.After == n {
				entries = append(entries, entry{Decision: &d})
			}
		}
		if n < len(run.Attempts) {
			entries = append(entries, entry{Attempt: &run.Attempts[n]})
		}
	}
	return entries
}

// History writes what a run has been through.
func History(w io.Writer, run *flow.Run) error {
	fmt.Fprintf(w, "%s\non %s (%.12s) in %s\n\n", run.Title(), plain.Line(run.Base.Ref, 100), run.Base.Commit,
		plain.Line(run.Repo, 200))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, e := range timeline(run) {
		if a := e.Attempt; a != nil {
			fmt.Fprintf(table, "  %s\t%s\t%s (%s)\n", a.Started.Local().Format(time.TimeOnly), a.Phase, Outcome(*a),
				Spent(*a))
			for _, note := range a.NotKept {
				fmt.Fprintf(table, "  \t\t  %s\n", plain.Line(note, 400))
			}
		} else {
			d := e.Decision
			fmt.Fprintf(table, "  %s\t%s\t%s (by %s)\n", d.At.Local().Format(time.TimeOnly), d.Kind, d.Effect,
				plain.Line(strings.TrimSuffix(d.By+": "+d.Reason, ": "), 300))
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}

// Viewer is what is known where a run is shown.
type Viewer struct {
	// Attended is set if a process is taking the run's phases, and Delivered if its repository has the branch.
	Attended, Delivered bool
}

// Summary writes where a run stands, why, and what a person can do.
func Summary(w io.Writer, run *flow.Run, v Viewer) error {
	if err := evidence(w, run); err != nil {
		return err
	}
	switch run.Status {
	case flow.Released:
		if reviewed := run.Last(flow.Review); reviewed.Commit == run.Commit {
			for _, c := range reviewed.Criteria {
				fmt.Fprintf(w, "  %-10s  %s\n", c.Status, plain.Line(c.Text, 200))
			}
		}
		fmt.Fprintf(w, "Run %s is released as the branch %s, at %.12s (%s).\n", run.ID, run.Branch, run.Commit,
			usage(flow.Used(run.Attempts...)))
		if run.PullRequest != "" {
			fmt.Fprintf(w, "Its pull request is %s\n", plain.Line(run.PullRequest, 300))
		}
	case flow.Waiting:
		if run.PushesForAStranger() {
			fmt.Fprintf(w, "The agents were given this text, which anyone may have written:\n%s\n\n",
				quoted(run.StrangersText()))
		}
		waitsFor := question(run.Question)
		if run.PushesForAStranger() && run.Question.Topic == flow.Pause {
			waitsFor = "such a change is not pushed unasked."
		}
		fmt.Fprintf(w, "Run %s waits for you: %s\n", run.ID, waitsFor)
		if run.PushesForAStranger() {
			fmt.Fprintln(w, "A yes pushes the change, and the repository's CI runs it with its secrets. "+
				"Read all of the diff first.")
		}
	case flow.Stopped, flow.Failed:
		fmt.Fprintf(w, "Run %s has %s (%s): %s.\n", run.ID, run.Status, run.ErrorCode,
			strings.TrimSuffix(plain.Line(run.Reason, 1000), "."))
	default:
		fmt.Fprintf(w, "Run %s is %s.\n", run.ID, State(run, v.Attended))
	}
	if run.Status == flow.Stopped && run.ErrorCode == review.SecurityVeto {
		fmt.Fprintln(w, "Nobody can waive Molly's veto. "+
			"If a finding is false, allow it as above in your local base branch, and resume.")
	}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, option := range Options(run, v) {
		fmt.Fprintf(table, "  %s\t%s\n", option.Command, option.Does)
	}
	return table.Flush()
}

// evidence writes what a person needs in order to decide.
func evidence(w io.Writer, run *flow.Run) error {
	if run.Status != flow.Waiting && run.Status != flow.Stopped {
		return nil
	}
	a := run.Attempts[len(run.Attempts)-1]
	if run.Status == flow.Stopped && a.Gate.Open() { // it changed nothing, so the review stands
		a = *run.Last(flow.Review)
	}
	switch {
	case a.Review != nil:
		return a.Review.PrintOpinions(w)
	case a.Tests != nil && !a.Gate.Open():
		for _, f := range a.Tests.Failures[:min(len(a.Tests.Failures), 5)] {
			fmt.Fprintf(w, "%s\n%s\n\n", plain.Line(f.Message, 300), plain.Visible(f.Code))
		}
	case a.HandBack != "" || a.Answer != "":
		fmt.Fprintf(w, "The %s agent wrote:\n%s\n\n", a.Phase, quoted(cmp.Or(a.HandBack, a.Answer)))
	}
	return nil
}

func quoted(text string) string {
	return "  │ " + strings.ReplaceAll(plain.Visible(text), "\n", "\n  │ ")
}

func question(q *flow.Question) string {
	switch q.Topic {
	case flow.NewDependency:
		var names []string
		for _, d := range q.Dependencies {
			names = append(names, d.String())
		}
		return fmt.Sprintf("its %s agent asks for %s. A yes sends that to your registry, and downloads it with what "+
			"it needs in turn.", q.Phase, strings.Join(names, ", "))
	case flow.ReplacedTests:
		return "the specification removes, renames or regenerates the tests in " +
			plain.Visible(strings.Join(q.Files, ", ")) + ". A yes lets the implementer change them, " +
			"and no test need fail first."
	case flow.UnscannedSource:
		return "a person must read what the scanners or Molly's model did not: " +
			plain.Visible(strings.Join(q.Files, ", ")) + "."
	}
	return fmt.Sprintf("it was to pause after its %s phase.", q.Phase)
}

// Option is a command that a person can give next.
type Option struct {
	Command string `json:"command"`
	Does    string `json:"does"`
}

// Options lists what a person can do about a run.
func Options(run *flow.Run, v Viewer) (options []Option) {
	add := func(when bool, command, flags, does string) {
		if when {
			options = append(options,
				Option{strings.TrimSpace(strings.Join([]string{program, command, run.ID, flags}, " ")), does})
		}
	}
	const reason = "--reason TEXT"
	switch run.Status {
	case flow.Running:
		if run.Detached && !v.Attended {
			options = []Option{{program + " worker", "start a worker, since none is running"}}
		}
		add(!run.Detached && !v.Attended, "resume", "", "go on from the last finished step")
		add(run.Detached || v.Attended, "status", "--wait", "follow it")
	case flow.Released:
		add(!v.Delivered, "fetch", "", "bring the branch into your repository")
		add(true, "revise", "TEXT", "ask for another commit on the branch")
		add(true, "verify", "", "check the signed manifest")
	case flow.Waiting:
		add(true, "approve", "", "go on")
		add(true, "reject", reason, "send it back to its agent")
	case flow.Stopped:
		add(run.ErrorCode == review.QualityVeto, "waive", reason, "release this commit over Argus's veto")
		add(true, "resume", "", "try again, with the limits renewed")
		add(run.ErrorCode != flow.NoFailingTest, "reject", reason, "the same, and tell the agents what to do")
		add(run.ErrorCode == flow.NoFailingTest, "reject", reason,
			"the same from the specification on, and tell the agents what to do")
	case flow.Failed:
		add(true, "resume", "", "try the phase again")
		add(run.Phase == flow.Release && !run.Pushed(), "reject", reason, "send it back to the implementer")
	}
	hasReport := run.Status != flow.Running && len(run.Attempts) > 0
	add(hasReport, "report", "", "write a page with the diff and the findings")
	add(run.Status != flow.Released && run.Status != flow.Cancelled, "cancel", "", "end it")
	return options
}
