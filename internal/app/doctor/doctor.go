// Package doctor checks an installation by using it: it confines a process, enters a jail and
// calls each configured service. A check that was not made is reported as skipped, never as passed.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"wintermute/internal/app/assistant"
	"wintermute/internal/app/config"
	"wintermute/internal/app/parts"
	"wintermute/internal/connector"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/secret"
)

// Status is how a check ended.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Result is one check.
type Result struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Report is what `doctor --json` prints.
type Report struct {
	OK     bool     `json:"ok"`
	Checks []Result `json:"checks"`
}

// timeout allows for a local model that has to be loaded first.
const timeout = 3 * time.Minute

// Run makes every check, side by side.
func Run(ctx context.Context, home config.Home) Report {
	c, configErr := parts.Load(home)
	var a *assistant.Assistant
	var openErr error = connector.Skip("needs a valid configuration")
	if configErr == nil {
		a, openErr = assistant.Open(c, assistant.Options{})
	}
	checks := machineChecks(home, c, configErr, openErr)
	if openErr == nil {
		defer a.Close()
		checks = append(checks, assistantChecks(a, config.SectionsOf[connector.Part](c))...)
		checks = append(checks, otherModelChecks(a)...)
	} else {
		checks = append(checks, skippedChecks()...)
	}

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	results := make([]Result, len(checks))
	var all sync.WaitGroup
	for i, c := range checks {
		all.Go(func() { results[i] = run(ctx, c) })
	}
	all.Wait()
	return Report{OK: !slices.ContainsFunc(results, func(r Result) bool { return r.Status == Failed }), Checks: results}
}

func run(ctx context.Context, c connector.Check) Result {
	detail, err := c.Run(ctx)
	r := Result{Check: c.Name, Status: OK}
	if _, skipped := errors.AsType[connector.Skip](err); skipped {
		r.Status, detail = Skipped, err.Error()
	} else if err != nil {
		r.Status, r.Fix, detail = Failed, c.Fix, err.Error()
	}
	if own, ok := errors.AsType[connector.Fixable](err); ok {
		r.Fix = own.Fix
	}
	r.Detail = plain.Line(secret.Redact(detail), 1000)
	r.Fix = plain.Cut(plain.Text(secret.Redact(r.Fix)), 4000) // it may be a file to copy
	return r
}

// Write prints the report for a terminal. Checks that were skipped for the same reason share a line at the end.
func (r Report) Write(w io.Writer) error {
	var out strings.Builder
	skipped := map[string][]string{}
	for _, c := range r.Checks {
		if c.Status == Skipped {
			skipped[c.Detail] = append(skipped[c.Detail], c.Check)
			continue
		}
		fmt.Fprintf(&out, "%s %-18s %s\n", map[Status]string{OK: "✓", Failed: "✗"}[c.Status], c.Check, c.Detail)
		if c.Fix != "" {
			fmt.Fprintf(&out, "  %18s %s\n", "fix:", c.Fix)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		fmt.Fprintf(&out, "- skipped: %s (%s)\n", strings.Join(skipped[reason], ", "), reason)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// skippedChecks are those that need an assistant, when that does not start.
func skippedChecks() []connector.Check {
	checks := assistantChecks(&assistant.Assistant{Host: &connector.Host{}}, parts.All())
	for i := range checks {
		checks[i].Run = func(context.Context) (string, error) {
			return "", connector.Skip("the assistant does not start")
		}
	}
	return checks
}

func fixable(why, fix string) error { return connector.Fixable{Why: why, Fix: fix} }
