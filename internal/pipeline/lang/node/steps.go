package node

import (
	"context"
	"regexp"
	"strings"

	"wintermute/internal/core/plain"
	"wintermute/internal/pipeline/lang"
)

// step is a script, or a part of one. A part has no name.
type step struct{ name, script string }

var (
	// scriptCall matches a command that only runs another script.
	scriptCall = regexp.MustCompile(`^(?:(?:npm|pnpm|yarn|bun) run(?: -s| --silent)?|node --run|pnpm|yarn) ([\w:.-]+)$`)
	// compiler matches a check that may also write what later commands need.
	compiler = regexp.MustCompile(`^(?:npx )?(?:tsc|tsgo|vue-tsc)\b`)
	// testRunner matches the start of a command that runs tests.
	testRunner = regexp.MustCompile(
		`^(?:\w+=\S* )*(?:(?:npx )?(?:mocha|jest|vitest|ava|tap|playwright test)|node .*--test)(?: |$)`)
	// shellOperator matches what makes the commands of a script depend on each other in more than their order.
	shellOperator = regexp.MustCompile("[;|\n`]|\\$\\(")
)

// maxCalls ends scripts that call each other.
const maxCalls = 4

// commands returns those of a script and its pre script, which each run if the one before has passed.
func (s scripts) commands(name string) (commands []string) {
	for _, script := range []string{s["pre"+name], s[name]} {
		if script != "" {
			commands = append(commands, script)
		}
	}
	return commands
}

// split takes the static checks off the start of a script. Each is a step of its own, so that an old fault in one
// neither hides the next nor keeps the tests from running.
func (s scripts) split(name string, depth int) (checks []step, rest []string) {
	for _, script := range s.commands(name) {
		for len(rest) == 0 && script != "" && !shellOperator.MatchString(script) {
			first, others, _ := strings.Cut(script, "&&")
			found := s.checksIn(strings.TrimSpace(first), depth)
			if found == nil {
				break
			}
			checks, script = append(checks, found...), strings.TrimSpace(others)
		}
		if script != "" {
			rest = append(rest, script)
		}
	}
	if len(checks) == 1 && len(rest) == 0 {
		checks[0].name = name
	}
	return checks, rest
}

// checksIn returns the static checks that a command runs, or nil if it does anything else.
func (s scripts) checksIn(command string, depth int) []step {
	if call := scriptCall.FindStringSubmatch(command); call != nil && depth < maxCalls {
		if checks, rest := s.split(call[1], depth+1); len(rest) == 0 && s["post"+call[1]] == "" {
			return checks
		}
	}
	mayWrite := compiler.MatchString(command) && !strings.Contains(command, "--noEmit")
	if staticCheck.MatchString(command) && !mayWrite {
		return []step{{script: command}}
	}
	return nil
}

// runStyle runs a script that checks format or lints.
func (s scripts) runStyle(ctx context.Context, r *lang.Runner, rule, name string) {
	checks, rest := s.split(name, 0)
	runChecks(ctx, r, rule, checks)
	if len(rest) > 0 {
		r.RunStyle(ctx, rule, command(ctx, r, step{name: name, script: chain(rest)}, true))
	}
}

func runChecks(ctx context.Context, r *lang.Runner, rule string, checks []step) {
	for _, check := range checks {
		r.RunStyle(ctx, rule, command(ctx, r, check, true))
	}
}

// runTests runs the test script. One that only checks types or style is all that the project has for tests.
func (s scripts) runTests(ctx context.Context, r *lang.Runner) {
	checks, rest := s.split("test", 0)
	if len(rest) == 0 {
		checks, rest = nil, s.commands("test")
	}
	runChecks(ctx, r, lang.RuleLint, checks)
	for _, suite := range s.suitesIn(rest) {
		r.RunTests(ctx, command(ctx, r, suite, false))
	}
}

// suitesIn makes a step of each command in a chain of test runners, so that an old failure of one does not keep the
// next from running. With anything else in the chain it stays whole, since the base may run a step alone.
func (s scripts) suitesIn(commands []string) (suites []step) {
	whole := []step{{name: "test", script: chain(commands)}}
	for part := range strings.SplitSeq(strings.Join(commands, "&&"), "&&") {
		part = strings.TrimSpace(part)
		if !s.onlyRunsTests(part) {
			return whole
		}
		suites = append(suites, step{script: part})
	}
	if len(suites) < 2 {
		return whole
	}
	return suites
}

// onlyRunsTests reports whether a command is a test runner, or calls a script that is no more than one.
func (s scripts) onlyRunsTests(command string) bool {
	if call := scriptCall.FindStringSubmatch(command); call != nil {
		command = strings.Join(s.commands(call[1]), "&&")
	}
	isQuoteOpen := strings.Count(command, `"`)%2+strings.Count(command, "'")%2 > 0
	return testRunner.MatchString(command) && !isQuoteOpen && !strings.Contains(command, "&") &&
		!shellOperator.MatchString(command)
}

func chain(commands []string) string { return "(\n" + strings.Join(commands, "\n) && (\n") + "\n)" }

// command does without npm, which would read the change's package.json.
func command(ctx context.Context, r *lang.Runner, s step, isStatic bool) lang.Command {
	node, err := Language{}.Setup(r.Kit)
	c := lang.Command{
		Name: manager(r.Change.Tip) + " run " + s.name, Script: s.script, Setups: r.WithTools(node), Err: err,
		Doubt: func(string) lang.Doubt { return otherVersion(ctx, r.Kit, isStatic) },
	}
	if s.name == "" {
		c.Name = plain.Line(s.script, 200)
	}
	if usesPlugAndPlay(r.Kit) {
		// Only Yarn knows where the packages' programs are.
		c.Script, c.Args = `yarn exec sh -c "$1"`, []string{c.Script}
	}
	return c
}
