package schedule

import (
	"context"
	"fmt"
	"strings"
	"time"

	"wintermute/internal/connector/research"
	"wintermute/internal/core/event"
	"wintermute/internal/core/gate"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/store"
	"wintermute/internal/core/tool"
)

// maxLastReport is how much of its last report a run is shown.
const maxLastReport = 8 << 10

// Watch is what one run of a task knows of the runs before it.
type Watch struct {
	store *store.Store
	job   store.Job
	last  store.LastRun
	// unreachable says which source could not be fetched, if any.
	unreachable error
}

// NewWatch reads what a task's earlier runs left.
func NewWatch(s *store.Store, job store.Job) (*Watch, error) {
	last, err := store.Read(s, store.LastRunOf(job.ID).Get)
	if last.Seen == nil {
		last.Seen = map[string]string{}
	}
	return &Watch{store: s, job: job, last: last}, err
}

// Parts tell the model what it reported last, and when it is called.
func (w *Watch) Parts() []protocol.Part {
	var parts []protocol.Part
	if w.job.Task.OnChange {
		text := "This is the first run. Say what the sources show now, so that you can compare later."
		if len(w.last.Seen) > 0 {
			text = "You run only when the text of a source has changed, which may be in a way that does not matter."
		}
		parts = append(parts, protocol.Part{Origin: protocol.Model, Text: text})
	}
	if w.last.Report != "" {
		name := "your last report, " + Show(w.last.Reported.In(ZoneOf(w.job)))
		parts = append(parts, protocol.Part{Origin: protocol.Model, Name: name, Text: w.last.Report})
	}
	if len(w.last.Sources) > 0 {
		parts = append(parts, research.SourcesPart(w.last.Sources))
	}
	return parts
}

// Proceed reports whether the model is to run, given what the task's URLs gave, in their order.
// A run that the owner asked for always does.
func (w *Watch) Proceed(sources []gate.Source) bool {
	changed := false
	for i, source := range sources {
		url := w.job.Task.URLs[i]
		if source.Failure != nil {
			w.unreachable = fmt.Errorf("%s cannot be fetched: %w", url, source.Failure)
			continue
		}
		changed = changed || w.last.Seen[url] != source.Digest
		w.last.Seen[url] = source.Digest
	}
	return changed || !w.job.Task.OnChange || !w.job.ExtraRun.IsZero()
}

// Finish keeps what a run that went well has seen and reported. After any other, the next run looks again.
// Silence about a source that could not be fetched counts as a failure.
func (w *Watch) Finish(report store.Notice) error {
	if report.Text != "" {
		w.last.Report = plain.Cut(report.Text, maxLastReport)
		w.last.Reported = time.Now()
		w.last.Sources = report.Sources
	}
	err := w.store.Update(func(tx *store.Tx) error {
		if job, err := tx.Job(w.job.ID); err != nil || job.ID == 0 {
			return err
		}
		return store.LastRunOf(w.job.ID).Set(tx, w.last)
	})
	if err == nil && report.Text == "" {
		return w.unreachable
	}
	return err
}

// Quiet returns the connector with which a run ends without a message.
func Quiet() tool.Connector {
	plan := func(*tool.Turn, struct{}) (tool.Step, error) {
		end := func(context.Context) (tool.Result, error) {
			result := tool.Text(protocol.Model, "Nothing was sent.")
			result.EndsTurn = true
			return result, nil
		}
		return tool.Step{Action: policy.Action{Kind: policy.Read}, Run: end}, nil
	}
	const description = "End this run without a message, if the task wants news and there is none."
	return tool.Connector{Name: "quiet", Tools: []tool.Tool{tool.New("stay_quiet", description, plan)}}
}

// Changes lists what a run's calls changed outside, since no run may keep quiet about that.
func Changes(calls []event.Call) string {
	var lines string
	for _, call := range calls {
		what := "`" + strings.ReplaceAll(call.Summary, "`", "'") + "`"
		if call.Changed && call.WentWrong() {
			lines += "\n\nPerhaps changed: " + what
		} else if call.Changed {
			lines += "\n\nChanged: " + what
		}
	}
	return lines
}
