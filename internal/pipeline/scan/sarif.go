package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/toolchain"
)

// Command returns a scanner that runs a policy's command and reads the SARIF that it prints.
func Command(s project.Scanner, tools ...toolchain.Setup) Scanner {
	return func(ctx context.Context, kit *toolchain.Kit, checkout string, files []string) Result {
		jail := kit.Jail(checkout, sandbox.ReadOnly, tools...)
		jail.Env = append(jail.Env, "PYTHONSAFEPATH=1") // or python -m would prefer a module of the change's
		out, err := jail.Run(ctx, nil, append([]string{"sh", "-c", s.Command, s.Name}, Arguments(files)...)...)
		if err == nil && out.Exit == 127 {
			return Failed(s.Name, files, "its program is not installed: "+out.Text(),
				"Put it on PATH. If the command does not start with it, list it in jail.tools.")
		}
		result, invalid := readSARIF(s.Name, out.Stdout, NewSources(checkout), files...)
		// Many scanners fail to say that they found something.
		if err != nil || invalid != nil || out.Exit > 125 ||
			out.Exit != 0 && len(result.Findings)+len(result.Gaps) == 0 {
			return Crashed(s.Name, files, out, err)
		}
		return result
	}
}

// value returns what a pointer points to, or the zero value for nil.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func firstLocation(locations []*sarif.Location) (file string, first, last int) {
	if len(locations) == 0 {
		return "", 0, 0
	}
	physical := value(value(locations[0]).PhysicalLocation)
	return fileOf(physical.ArtifactLocation), value(value(physical.Region).StartLine),
		value(value(physical.Region).EndLine)
}

func fileOf(location *sarif.ArtifactLocation) string {
	if uri, err := url.Parse(value(value(location).URI)); err == nil && uri.Path != "" {
		return Relative(uri.Path)
	}
	return ""
}

func readSARIF(tool string, text []byte, source *Sources, files ...string) (result Result, err error) {
	defer func() {
		if recover() != nil { // the library does not expect null in a list
			err = errors.New("malformed SARIF")
		}
	}()
	report, err := sarif.FromBytes(text)
	if err != nil || len(report.Runs) == 0 {
		return result, errors.Join(err, errors.New("no SARIF run"))
	}
	const remedy = "Fix what the scanner reports, or its command in the policy on the base branch."
	targets := map[string]bool{}
	for _, run := range report.Runs {
		for _, artifact := range run.Artifacts {
			// Without this role, the list may hold only the files that have findings.
			if slices.Contains(artifact.Roles, "analysisTarget") {
				targets[fileOf(artifact.Location)] = true
			}
		}
		for _, invocation := range run.Invocations {
			for _, note := range slices.Concat(invocation.ToolExecutionNotifications,
				invocation.ToolConfigurationNotifications) {
				// A warning about a file is how scanners say that they could not parse it.
				if file, _, _ := firstLocation(note.Locations); note.Level == "error" ||
					file != "" && cmp.Or(note.Level, "warning") == "warning" {
					reason := value(value(note.Message).Text)
					result.Gaps = append(result.Gaps, Gap{Tool: tool, File: file, Reason: reason, Remedy: remedy})
				}
			}
			if !value(invocation.ExecutionSuccessful) {
				result.Gaps = append(result.Gaps,
					Gap{Tool: tool, Reason: "it reports that it did not finish", Remedy: remedy})
			}
		}
		rules := value(value(run.Tool).Driver).Rules
		for _, r := range run.Results {
			if r.Kind == "pass" || r.Kind == "notApplicable" {
				continue
			}
			var rule sarif.ReportingDescriptor
			i := slices.IndexFunc(rules, func(d *sarif.ReportingDescriptor) bool {
				return value(d.ID) == value(r.RuleID)
			})
			if i >= 0 {
				rule = *rules[i]
			} else if r.RuleID == nil && r.RuleIndex >= 0 && r.RuleIndex < len(rules) {
				rule = *rules[r.RuleIndex]
			}
			file, first, last := firstLocation(r.Locations)
			result.Findings = append(result.Findings, Finding{
				Tool: tool, Rule: cmp.Or(value(r.RuleID), value(rule.ID)), Severity: weighSARIF(r, rule), File: file,
				Line: first, Message: value(value(r.Message).Text), Code: source.Code(file, first, last),
				Fix: cmp.Or(value(rule.HelpURI), value(value(rule.Help).Text)),
			})
		}
	}
	result.Unconfirmed = len(targets) == 0
	if !result.Unconfirmed {
		skipped := project.Where(files, func(file string) bool { return !targets[file] })
		result.Gaps = append(result.Gaps,
			Failed(tool, skipped, "it is not among the files that the scanner says it read", remedy).Gaps...)
	}
	return result, nil
}

// weighSARIF goes by the rule's CVSS score, as GitHub does, and otherwise by the level.
func weighSARIF(r *sarif.Result, rule sarif.ReportingDescriptor) Severity {
	level := cmp.Or(r.Level, value(rule.DefaultConfiguration).Level, "warning")
	score, err := strconv.ParseFloat(fmt.Sprint(value(rule.Properties).Properties["security-severity"]), 64)
	switch scored := err == nil && score > 0; {
	case scored && score >= 7, !scored && level == "error":
		return High
	case scored && score >= 4, !scored && level == "warning":
		return Medium
	}
	return Low
}

// WriteSARIF writes findings and gaps as one SARIF 2.1.0 run.
func WriteSARIF(w io.Writer, result Result) error {
	at := func(file string, line int) []*sarif.Location {
		// Code scanning drops a result that has no place.
		uri := (&url.URL{Path: cmp.Or(file, project.PolicyFile)}).String()
		return []*sarif.Location{sarif.NewLocation().WithPhysicalLocation(sarif.NewPhysicalLocation().
			WithArtifactLocation(sarif.NewArtifactLocation().WithURI(uri)).
			WithRegion(sarif.NewRegion().WithStartLine(max(line, 1))))}
	}
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(sarif.NewToolComponent().WithName("wintermute-review")))
	invocation := sarif.NewInvocation().WithExecutionSuccessful(len(result.Gaps) == 0)
	for _, gap := range result.Gaps {
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel("error").
			WithLocations(at(gap.File, 1)).
			WithMessage(sarif.NewTextMessage(gap.Tool + ": " + gap.Reason + " " + gap.Remedy)))
	}
	for _, f := range result.Findings {
		id := f.Tool + "/" + f.Rule
		run.AddRule(id).WithDescription(id)
		r := sarif.NewResult().WithRuleID(id).WithLocations(at(f.File, f.Line)).WithLevel("note").
			WithMessage(sarif.NewTextMessage(f.Message + "\n" + f.Fix))
		if f.Severity != Low {
			r.Level = "error"
		}
		if f.Fingerprint != "" {
			r.PartialFingerprints = map[string]string{"wintermute/v1": f.Fingerprint}
		}
		if f.Allowed != "" {
			r.AddSuppression(sarif.NewSuppression().WithKind("external").WithJustification(f.Allowed))
		}
		run.AddResult(r)
	}
	return sarif.NewReport().AddRun(run.AddInvocation(invocation)).PrettyWrite(w)
}
