package golang

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/toolchain"
)

// Test runs the tests of the packages that the change can affect.
func (m *modules) Test(ctx context.Context, r *lang.Runner) {
	if !r.Concerns(facts.Name) {
		return
	}
	r.Step("go test", func() (found []lang.Fault, _ string) {
		packages, err := m.packages(ctx, r)
		if err != nil {
			setup, missing := Language{}.Setup(r.Kit)
			c := lang.Command{Name: "go list", Setups: []toolchain.Setup{setup}, Err: missing}
			f := r.Failure(c, lang.RuleTestsFailed, err.Error(), err)
			f.Signs = lang.Signs(err.Error())
			return []lang.Fault{f}, ""
		}
		chosen := affected(packages, r.Touched)
		passed := 0
		for _, module := range m.folders {
			run := testModule(ctx, r, module, chosen)
			passed += run.passed
			found = append(found, run.findings...)
		}
		r.CountTests(passed)
		return found, fmt.Sprintf("%d passed, in %d of %d packages", passed, len(chosen), len(packages))
	})
}

// testRun is one go test, in one module.
type testRun struct {
	runner  *lang.Runner
	command lang.Command
	module  string
	// packages are those that it tests, by import path.
	packages map[string]goPackage

	passed   int
	findings []lang.Fault
	// output is what each test or package that has not ended yet has printed.
	output map[testKey][]byte
	// hasFailure holds the packages in which a test has failed.
	hasFailure map[string]bool
}

type testKey struct{ pkg, test string }

func testModule(ctx context.Context, r *lang.Runner, module string, chosen []goPackage) *testRun {
	run := &testRun{
		runner: r, module: module,
		packages: map[string]goPackage{}, output: map[testKey][]byte{}, hasFailure: map[string]bool{},
	}
	var folders []string
	for _, p := range chosen {
		if p.module == module {
			folders = append(folders, path.Join(toolchain.Source, p.Dir))
			run.packages[p.ImportPath] = p
		}
	}
	if len(folders) == 0 {
		return run
	}
	setup, err := Language{}.Setup(r.Kit)
	run.command = lang.Command{
		Name: "go test", Script: `cd "./$1" && shift && go test -json -count=1 -vet=off "$@"`,
		Args: append([]string{module}, folders...), Setups: r.WithTools(setup), Err: err,
	}
	go r.Workdir() //nolint:errcheck // starts the copy early; the command waits for it and reports its error
	builderOf(r).compile(ctx, module, folders...)
	out, err := r.Shell(ctx, run.command)
	for line := range bytes.Lines(out.Stdout) {
		run.read(line)
	}
	if err != nil || out.Exit != 0 && len(run.findings) == 0 {
		// The output that belongs to no finished test shows what hung.
		rest := bytes.Join(slices.Collect(maps.Values(run.output)), nil)
		run.findings = append(run.findings, r.Failure(run.command, lang.RuleTestsFailed, string(rest), err))
	}
	return run
}

// testEvent is described by `go doc cmd/test2json`.
type testEvent struct{ Action, Package, ImportPath, Test, Output, FailedBuild string }

// read takes one line of what go test -json prints. A subtest counts as part of its test.
func (t *testRun) read(line []byte) {
	var e testEvent
	if json.Unmarshal(line, &e) != nil {
		e.Action, e.Output = "output", string(line)
	}
	top, _, _ := strings.Cut(e.Test, "/")
	key := testKey{e.Package + e.ImportPath, top}
	switch {
	case e.Output != "":
		if !strings.HasPrefix(e.Output, "=== ") || e.Test == top && strings.HasPrefix(e.Output, "=== RUN") {
			t.output[key] = append(t.output[key], e.Output...)
		}
	case e.Test == top && slices.Contains([]string{"pass", "fail", "skip", "build-fail"}, e.Action):
		t.end(e, string(t.output[key]))
		delete(t.output, key)
	}
}

// failedPart matches a subtest that failed, and a panic, which keeps later tests from running.
var failedPart = regexp.MustCompile(`(?m)--- FAIL: \S+|^panic: `)

// end handles the end of a test, a package or a build that has printed the given output.
func (t *testRun) end(e testEvent, output string) {
	p := t.packages[e.Package]
	switch {
	case e.Action == "build-fail":
		t.report(lang.RuleBuildFailed, strings.Fields(e.ImportPath + " .")[0]+" does not compile", output, t.module)
	case e.Action == "fail" && e.Test != "":
		t.hasFailure[e.Package] = true
		t.report(lang.RuleTestsFailed, e.Test+" failed", strings.TrimPrefix(output, "=== RUN   "+e.Test+"\n"), p.Dir)
		f := &t.findings[len(t.findings)-1]
		f.IsTest, f.Signs = true, []string{e.Package + " " + e.Test}
		for _, match := range failedPart.FindAllString(output, -1) {
			f.Signs = append(f.Signs, e.Package+" "+match)
		}
	case e.Action == "pass" && e.Test != "":
		t.passed++
	case t.hasFailure[e.Package]: // already reported
	case e.Action == "fail" && e.FailedBuild == "":
		var all []byte
		for key, text := range t.output {
			if key.pkg == e.Package {
				all = append(all, text...)
			}
		}
		t.report(lang.RuleTestsFailed, "The tests of "+e.Package+" failed", string(all), p.Dir)
	case e.Action == "pass" && p.hasTests() && p.holdsOneOf(t.runner.Touched):
		if !strings.Contains("\n"+output, "\nPASS\n") {
			message := "The test program of " + e.Package + " exits without running its tests to the end"
			t.report("tests-cut-short", message, output, p.Dir)
		}
	}
}

// report adds a finding at the first place that the output names.
func (t *testRun) report(rule, message, output, dir string) {
	f := t.runner.Failure(t.command, rule, output, nil)
	if places := append(t.runner.Places(output, dir), t.runner.Places(output, t.module)...); len(places) > 0 {
		f.File, f.Line = places[0].File, places[0].Line
	}
	f.Message = message
	f.Lacks = "" // Go's tests may well print the errors of other programs
	t.findings = append(t.findings, f)
}
