package gate

import (
	"errors"

	"wintermute/internal/core/egress"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/refusal"
)

// abandoned is the refusal of a step that overstayed, and whose effect is therefore not known.
type abandoned struct{ reason error }

func (a abandoned) Error() string { return a.reason.Error() }
func (a abandoned) Unwrap() error { return a.reason }

// noteChange follows a step that has run. If that made a lasting change, or may have, the call says so from now on.
func (c *call) noteChange() {
	if c.step.Action.Kind != policy.Change {
		return
	}
	failure, hasStatus := errors.AsType[*egress.StatusError](c.refused)
	isUnanswered := errors.Is(c.refused, egress.ErrUnanswered) || hasStatus && failure.Status/100 == 5
	isUnknown := isUnanswered || errors.Is(c.refused, ErrInterrupted) || errors.As(c.refused, new(abandoned))
	if isUnknown || c.refused == nil && (c.result.Failure == "" || c.result.Changed != "") {
		c.change = new(c.step.Summary)
	}
	if isUnanswered {
		c.refused = refusal.New(refusal.Interrupted,
			"The request went out and failed (%v). It may have been done: check that before you repeat it.", c.refused).
			ForOwner("it may have been done: %v", c.refused)
	}
}
