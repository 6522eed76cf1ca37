package lang

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/toolchain"
)

// The rules of the findings that every language reports.
const (
	RuleFormat      = "format"
	RuleLint        = "lint"
	RuleTestsFailed = "tests-failed"
	RuleBuildFailed = "build-failed"
)

// Runner runs the checks of one change in the jail, and collects what they find.
type Runner struct {
	Change *project.Change
	Kit    *toolchain.Kit
	// Touched lists the changed files, documents aside.
	Touched []string
	// Checkout returns the change's tree, which is only read. Workdir returns the copy that commands write in.
	Checkout, Workdir func() (string, error)
	// Scratch is a private folder.
	Scratch string
	// Concerns reports whether the change can matter to the checks of the named language.
	Concerns func(language string) bool
	// Begin announces a step, and returns the function that ends it.
	Begin func(step string) (end func(outcome string, ok bool))
	// Wanted, if set, chooses the steps that run.
	Wanted func(step string) bool

	background sync.WaitGroup
	mu         sync.Mutex
	results    Results
	// styled holds the formatters and linters that have run, by name and script.
	styled sync.Map
}

// Results are what a runner has collected.
type Results struct {
	Faults []Fault
	// Passed counts the tests that passed, as far as their runners said.
	Passed int
	// TestsRan is set once a test has passed, or a command with unknown output has passed as one.
	TestsRan bool
	// LastOutput is from the last test command. It may show why no test ran.
	LastOutput string
}

// Wait returns the results, once all steps have ended.
func (r *Runner) Wait() Results {
	r.background.Wait()
	return r.results
}

// Check returns what it found, and a few words for the case that it found nothing.
type Check func() (found []Fault, summary string)

// Step runs one check.
func (r *Runner) Step(name string, check Check) {
	if r.Wanted != nil && !r.Wanted(name) {
		return
	}
	end := r.Begin(name)
	findings, summary := check()
	if len(findings) > 0 {
		summary = "failed"
	}
	end(summary, len(findings) == 0)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range findings {
		f.Step = name
		r.results.Faults = append(r.results.Faults, f)
	}
}

// StepInBackground starts a check that does not use Workdir.
func (r *Runner) StepInBackground(name string, check Check) {
	r.background.Go(func() { r.Step(name, check) })
}

// CountTests records that some tests passed.
func (r *Runner) CountTests(passed int) {
	r.results.Passed += passed
	r.results.TestsRan = r.results.TestsRan || passed > 0
}

// Written lists the project's own files in a language that the change adds or alters.
func (r *Runner) Written(language Facts) []string {
	return project.Where(r.Change.Written(), func(name string) bool {
		return language.HasExtension(name) && !project.IsForeign(name)
	})
}

// WithTools returns a language's setup, followed by those of the programs that the policy lists.
func (r *Runner) WithTools(language toolchain.Setup) []toolchain.Setup {
	return slices.Concat([]toolchain.Setup{language}, toolchain.Programs(r.Change.Policy.Jail.Tools))
}

// Command is a shell script to run in Workdir.
type Command struct {
	Name, Script string
	Args         []string
	Setups       []toolchain.Setup
	// Err says why it cannot run.
	Err error
	// Reformats is set for a formatter. It is the command that, followed by a file, mends that file.
	Reformats string
	// PrintsCount is set for tests that always end with a summary. Without one, no test has run.
	PrintsCount bool
	// Doubt, if set, is asked about the output of each failure.
	Doubt func(output string) Doubt
	// IsUnasked is set for a formatter or linter that the project's files do not call for.
	IsUnasked bool
}

// Shell runs a command, with both of its streams in Stdout.
func (r *Runner) Shell(ctx context.Context, c Command) (sandbox.Result, error) {
	dir, err := r.Workdir()
	if c.Err != nil || err != nil {
		return sandbox.Result{}, cmp.Or(c.Err, err)
	}
	// Tests of coloured output heed NO_COLOR, so colours are taken out afterwards instead.
	script := "exec 2>&1\nunset NO_COLOR\n"
	for _, setup := range c.Setups {
		script += setup.Prepare
	}
	argv := append([]string{"sh", "-c", script + c.Script, "sh"}, c.Args...)
	out, err := r.Kit.Jail(dir, sandbox.Writable, c.Setups...).Run(ctx, nil, argv...)
	out.Stdout = colour.ReplaceAll(out.Stdout, nil)
	return out, err
}

var colour = regexp.MustCompile(`\x1b\[[\d;]*m`)

// RunStyle runs a formatter's check or a linter as a step. The rule is RuleFormat or RuleLint.
// Each runs once, though a test script may call it again.
func (r *Runner) RunStyle(ctx context.Context, rule string, c Command) {
	if _, hasRun := r.styled.LoadOrStore(c.Name+"\n"+c.Script, true); hasRun {
		return
	}
	r.Step(c.Name, func() ([]Fault, string) {
		out, err := r.Shell(ctx, c)
		switch {
		case err != nil:
			return []Fault{r.Failure(c, rule, out.Text(), err)}, ""
		case out.Exit != 0:
			return r.failuresByFile(c, rule, out.Text()), ""
		}
		return nil, "clean"
	})
}

// RunTests runs tests as a step, and counts them by the summary that they print.
func (r *Runner) RunTests(ctx context.Context, c Command) {
	const nothingCollected = 5 // the exit status of pytest and unittest
	r.Step(c.Name, func() ([]Fault, string) {
		out, err := r.Shell(ctx, c)
		counted := count(out.Text())
		exitedWell := out.Exit == 0 || out.Exit == nothingCollected && counted.known
		if err != nil || counted.failed > 0 || !exitedWell {
			r.CountTests(counted.passed)
			r.results.LastOutput = out.Text()
			return r.testFaults(c, out.Text(), counted, err), ""
		}
		if !counted.known && !c.PrintsCount {
			r.results.TestsRan = true
			return nil, "passed"
		}
		r.CountTests(counted.passed)
		r.results.LastOutput = out.Text()
		return nil, fmt.Sprint(counted.passed, " passed")
	})
}
