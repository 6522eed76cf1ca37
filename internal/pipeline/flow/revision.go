package flow

import (
	"fmt"
	"slices"
)

// Releases returns the commits that the run's branch has been given, oldest first.
func (r *Record) Releases() (commits []string) {
	for _, a := range r.Attempts {
		if a.Phase == Release && a.Gate.Open() {
			commits = append(commits, a.Commit)
		}
	}
	return commits
}

// Parent is what the run's next commit builds on: its last release, or else the base.
func (r *Record) Parent() string {
	commits := append([]string{r.Base.Commit}, r.Releases()...)
	return commits[len(commits)-1]
}

func (r *Record) revisions() []HumanDecision {
	return slices.DeleteFunc(slices.Clone(r.Decisions), func(d HumanDecision) bool { return d.Kind != Revise })
}

// Revision returns the latest request to change what was released, or nil.
func (r *Record) Revision() *HumanDecision {
	revisions := r.revisions()
	if len(revisions) == 0 {
		return nil
	}
	return &revisions[len(revisions)-1]
}

// HasAnswered reports whether a revision that was not cancelled was made from a comment on the pull request.
func (r *Record) HasAnswered(comment string) bool {
	cancelled := false
	for _, d := range slices.Backward(r.Decisions) {
		switch {
		case d.Kind == Cancel && d.TookEffect:
			cancelled = true
		case d.Kind == Revise && !cancelled && slices.Contains(d.Comments, comment):
			return true
		case d.Kind == Revise:
			cancelled = false
		}
	}
	return false
}

// Revise starts a released run again, for one more commit on its branch. comments name those that
// the text was taken from, if it is not the person's own.
func (r *Run) Revise(by, text string, comments []string) (HumanDecision, error) {
	if r.Status != Released {
		return HumanDecision{}, fmt.Errorf("run %s is %s; only one that is released can be revised", r.ID, r.Status)
	}
	r.Phase, r.Branch, r.Renewed = r.Phases()[0], "", len(r.Attempts)
	r.rest(Running, "", "")
	d := r.newDecision(Revise, by, text)
	d.Comments, d.TookEffect, d.Effect = comments, true, r.goesOn()
	r.Decisions = append(r.Decisions, d)
	return d, nil
}
