package checks

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/lang/languages"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
)

const maxFindingsPerStep = 20

// Outcome is what the checks found.
type Outcome struct {
	// Findings are what the change is blamed for.
	Findings []scan.Finding
	// Old are the faults that the base has too, and others that may not be the change's. None of them blocks.
	Old []scan.Finding
	// Missing are the checks that this machine is not set up for, each with the command that mends that.
	Missing []scan.Gap
	// Passed counts the tests that passed, as far as their runners said.
	Passed int
}

// SetUpError tells the user what to install, if anything is missing. No agent can mend that.
func SetUpError(missing []scan.Gap) error {
	var all []error
	for _, gap := range missing {
		all = append(all, fmt.Errorf("%s could not run: %s. %s", gap.Tool, gap.Reason, gap.Remedy))
	}
	return errors.Join(all...)
}

// blame sorts the faults of a change into its own, those that the base has too, and missing set-up.
func blame(ctx context.Context, c *project.Change, results lang.Results, base []lang.Fault) Outcome {
	outcome := Outcome{Passed: results.Passed}
	old := countSigns(c, base)
	listed := map[string]int{}
	testsRan := results.TestsRan
	for _, f := range results.Faults {
		fresh := old.take(f)
		isOld := len(f.Signs) > 0 && len(fresh) == 0
		isOfTests := f.Rule == lang.RuleTestsFailed || f.Rule == lang.RuleBuildFailed
		failsInBase := slices.ContainsFunc(base, func(other lang.Fault) bool { return other.Step == f.Step })
		missing, doubt := missingSetUp(ctx, c, f, base), doubtAbout(f, base)
		switch {
		case missing != "":
			outcome.addMissing(scan.Gap{Tool: f.Step, Reason: missing, Remedy: f.SetUp})
			testsRan = testsRan || isOfTests
		case isOld:
			outcome.addNote(f, ", as in the base")
			// A suite that cannot even start, here as in the base, says nothing of the change.
			testsRan = testsRan || f.IsTest
		case f.IsUnasked && failsInBase:
			outcome.addNote(f, ", but the project does not keep to "+f.Step)
		case doubt.Reason != "":
			outcome.addNote(f, ", perhaps only on this machine")
			outcome.addMissing(scan.Gap{Tool: f.Step, Reason: doubt.Reason, Remedy: doubt.Remedy})
			testsRan = testsRan || isOfTests
		default:
			listed[f.Step]++
			if listed[f.Step] <= maxFindingsPerStep {
				outcome.Findings = append(outcome.Findings, withOnly(f, fresh))
			}
			testsRan = testsRan || isOfTests || f.Rule == "tests-cut-short"
		}
	}
	if code := project.Where(c.Written(), languages.NeedsTests); !testsRan && len(code) > 0 {
		outcome.addUntested(c, code[0], results.LastOutput)
	}
	return outcome
}

func (o *Outcome) addNote(f lang.Fault, why string) {
	f.Severity, f.Message, f.Fix = scan.Low, f.Message+why, ""
	o.Old = append(o.Old, f.Finding)
}

func (o *Outcome) addMissing(gap scan.Gap) {
	if !slices.ContainsFunc(o.Missing, func(other scan.Gap) bool { return other.Tool == gap.Tool }) {
		o.Missing = append(o.Missing, gap)
	}
}

// addUntested reports that a file of code changed and no test ran.
func (o *Outcome) addUntested(c *project.Change, file, output string) {
	if language := languages.Of(file, ""); language != nil && neverHadManifest(c, language.Facts()) {
		facts := language.Facts()
		o.addMissing(scan.Gap{
			Tool: facts.Name + " tests", Reason: "the project has no " + facts.Manifest,
			Remedy: "Run, and commit the result: " + facts.StartProject,
		})
		return
	}
	o.Findings = append(o.Findings, scan.Finding{
		Tool: "argus", Rule: "no-tests-ran", Severity: scan.Medium, File: file,
		Message: "Code changed and no test ran", Code: lang.Excerpt(output),
		Fix: "Add a test. If the project has tests that were not found, set argus.test in " +
			project.PolicyFile + " on the base branch.",
	})
}

// neverHadManifest reports whether the base already has code in a language, and neither it nor the change a manifest.
func neverHadManifest(c *project.Change, facts lang.Facts) bool {
	isManifest := func(name string) bool { return path.Base(name) == facts.Manifest }
	return facts.StartProject != "" && slices.ContainsFunc(c.Before.Paths(), facts.HasExtension) &&
		!slices.ContainsFunc(append(c.Before.Paths(), c.After.Paths()...), isManifest)
}

// missingSetUp says what this machine lacks for a check, or returns "".
func missingSetUp(ctx context.Context, c *project.Change, f lang.Fault, base []lang.Fault) string {
	if f.NotSetUp != "" || f.Lacks == "" {
		return f.NotSetUp
	}
	baseLacksIt := slices.ContainsFunc(base, func(other lang.Fault) bool { return other.Lacks == f.Lacks })
	if baseLacksIt || declares(ctx, c, f.Lacks) {
		return f.Lacks + " is not installed"
	}
	return ""
}

// doubtAbout says why a new fault may not be the change's.
func doubtAbout(f lang.Fault, base []lang.Fault) lang.Doubt {
	if f.IsOffline && slices.ContainsFunc(base, func(other lang.Fault) bool { return other.IsOffline }) {
		return lang.Doubt{
			Reason: "a test needs the network, as some of the base's do, and the jail has none",
			Remedy: "Run it yourself and pass --waive, or leave such tests out with argus.test",
		}
	}
	for _, other := range base {
		if other.Step == f.Step && other.Lacks != "" && !other.IsTest {
			return lang.Doubt{
				Reason: "the base needs " + other.Lacks + ", so there is nothing to compare the change's faults with",
				Remedy: "Mend them, or check the base out. " + other.SetUp,
			}
		}
	}
	return f.Doubt
}

var lineNumber = regexp.MustCompile(`(\d+)[:,]\d+`)

// withOnly leaves out of a linter's finding the messages that the base gets too.
func withOnly(f lang.Fault, fresh []string) scan.Finding {
	if f.Rule != lang.RuleLint || len(fresh) == len(f.Signs) {
		return f.Finding
	}
	f.Code = lang.Excerpt(strings.Join(fresh, "\n"))
	if match := lineNumber.FindStringSubmatch(f.Code); match != nil {
		f.Line, _ = strconv.Atoi(match[1]) // the pattern admits only digits
	}
	return f.Finding
}
