package python

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
)

// MayHoldTests takes in what pytest or unittest collects, and the helpers beside it.
func (Language) MayHoldTests(file string) bool {
	return isCollected(file) || path.Base(file) == "conftest.py" || project.Under(file, "tests", "test")
}

// IsOnlyForTests is narrower than unittest's test*.py, which takes in testimonials.py.
func (Language) IsOnlyForTests(file string) bool {
	return lang.NamedLikeTest(file) || project.Match([]string{"tests.py", "conftest.py"}, file)
}

func isCollected(file string) bool { return project.Match([]string{"test*", "*_test.py"}, file) }

const isWindows = `(?:sys\.platform(?: == .win32.|\.startswith\(.win(?:32)?.\))|os\.name == .nt.|` +
	`platform\.system\(\) == .Windows.)`

var syntax = lang.Syntax{
	Start: regexp.MustCompile(`^\s*(?:async +)?def +(test\w*)`),
	Check: regexp.MustCompile(`\bassert +(?:[^T1]|T[^r]|1 *\S)|\bassert\(|\braise\b|` +
		`\.(?:assert\w*|raises|warns|fail)\(|\b_*(?:assert|check|verify|expect)\w*\(`),
	Skip: regexp.MustCompile(`\b(?:skip|skipif|skipIf|skipUnless|skipTest|importorskip|xfail) *\(|\bSkipTest\b|` +
		`mark\.(?:skip|xfail)\b|@(?:unittest\.)?(?:skip|expectedFailure)\b|__test__ *= *False`),
	Comment: regexp.MustCompile(`(?m)^\s*#.*$`),
	// pytestmark is no name for later use: it applies to the whole file.
	NamedMarker: regexp.MustCompile(`^\s*(?:pytestmark|(\w+)) = pytest\.mark\.`),
	Group:       regexp.MustCompile(`^\s*class `),
	Standalone:  regexp.MustCompile(`^\s*class \w+(?:\((?:object|(?:\w+\.)*TestCase)\))?:`),
	Sharing:     mixin,
	Definition:  regexp.MustCompile(`^\s*(?:(?:async +)?def +)?(\w+)(?:\(.*[:(,]$|(?::.*)? = )`),
	WindowsSkip: regexp.MustCompile(`\b(?:skipif|xfail)\(\s*` + isWindows + `,\s*reason\s*=|` +
		`\bskipIf\(\s*` + isWindows + `,|` +
		`\bif ` + isWindows + `:\s*(?:pytest\.skip|self\.skipTest)\(`),
}

// mixin matches a class whose tests are meant to be inherited.
var mixin = regexp.MustCompile(`(?m)^class \w*(?:Mixin|Base)\w*[(:]`)

// Tests counts a test in a file that no runner collects as skipped, unless other files may inherit it.
func (Language) Tests(file, text string) []lang.Test {
	tests := syntax.Tests(file, text)
	mayRun := isCollected(file) || mixin.MatchString(text)
	for i := range tests {
		if !tests[i].Helper && !mayRun {
			tests[i].Skips++
		}
	}
	return tests
}

var (
	pytestFiles = []string{
		"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "setup.cfg",
		"tox.ini",
	}
	// pytestControl matches the hooks and settings that choose tests or rewrite their results.
	pytestControl = regexp.MustCompile(`pytest_(collection_modifyitems|ignore_collect|pyfunc_call|` +
		`runtest_(makereport|protocol)|runtestloop|sessionfinish|cmdline_main)|collect_ignore|os\._exit|pytest11|` +
		`--(deselect|ignore|ignore-glob|collect-only|co)([^\w-]|$)|` +
		`^\s*(testpaths|norecursedirs|python_(files|functions|classes))\s*=`)
	// addopts matches pytest's extra arguments, with the lines that continue them.
	addopts        = regexp.MustCompile(`(?m)^[^#\n]*addopts["']?\s*[=:](.*(?:\n+[ \t"'\]#].*)*)`)
	settingComment = regexp.MustCompile(`(?m)(^|\s)#\s.*`)
	// harmlessOption matches the arguments that are known to leave the choice of tests alone.
	harmlessOption = regexp.MustCompile(`^(-[qvsl]+|-r\w+|` +
		`--(strict|cov|tb|durations|color|verbose|quiet|showlocals|import-mode|doctest|junit).*)$`)
	// runnerModules would stand in for a test runner if a project had its own.
	runnerModules = []string{"pytest", "_pytest", "unittest", "sitecustomize"}
)

// AlteredTestSettings looks at pytest's settings and hooks, and for a module that takes a runner's place.
func (Language) AlteredTestSettings(ctx context.Context, c *project.Change) (found []scan.Finding, err error) {
	wasProject, nowProject := isProject(c.Before), isProject(c.After)
	for _, f := range c.Files {
		module := topModule(f.Path)
		switch {
		case f.From == "" && wasProject && slices.Contains(runnerModules, module):
			found = append(found, lang.TestCommandChanged(f.Path, 0, "it takes the place of Python's "+module))
		case nowProject && slices.Contains(pytestFiles, path.Base(f.Path)):
			more, err := alteredPytest(ctx, c, f, wasProject)
			if err != nil {
				return nil, err
			}
			found = append(found, more...)
		}
	}
	return found, nil
}

// topModule returns the name under which a file, or the package that holds it, is imported.
func topModule(file string) string {
	module, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSuffix(file, ".py"), "src/"), "/")
	return module
}

func alteredPytest(ctx context.Context, c *project.Change, f git.Change, wasProject bool) ([]scan.Finding, error) {
	old, now, err := c.Versions(ctx, f.Path)
	if err != nil {
		return nil, err
	}
	old, now = pytestPart(f.Path, old), pytestPart(f.Path, now)
	moved, err := settingsTakenOut(ctx, c)
	if err != nil {
		return nil, err
	}
	old += moved
	if options := lang.Added(pytestOptions(old), pytestOptions(now)); len(options) > 0 {
		return []scan.Finding{lang.TestCommandChanged(f.Path, 0, "addopts gains "+strings.Join(options, " "))}, nil
	}
	if !wasProject {
		return nil, nil // a new project has to say where its tests are
	}
	lines, err := c.Repo.Patch(ctx, f, 0)
	var own []string
	for line := range strings.Lines(now) {
		own = append(own, strings.TrimSpace(line))
	}
	for _, line := range lines {
		isPytests := slices.Contains(own, strings.TrimSpace(line.Text))
		if line.Op == '+' && pytestControl.MatchString(line.Text) && isPytests && !isAmong(line.Text, moved) {
			return []scan.Finding{lang.TestCommandChanged(f.Path, line.Number, strings.TrimSpace(line.Text))}, err
		}
	}
	return nil, err
}

// settingsTakenOut returns pytest's settings from the files at the top that lose them all, as in a move.
func settingsTakenOut(ctx context.Context, c *project.Change) (settings string, err error) {
	for _, name := range c.Replaced() {
		if !slices.Contains(pytestFiles, name) || name == "conftest.py" {
			continue
		}
		old, now, err := c.Versions(ctx, name)
		if err != nil {
			return "", err
		}
		if !pytestHeading.MatchString(now) {
			settings += "\n" + pytestPart(name, old)
		}
	}
	return settings, nil
}

var (
	pytestHeading = regexp.MustCompile(`(?m)^\[(?:tool[.:])?pytest`)
	settingMarks  = regexp.MustCompile(`[\s"'\[\],]`)
)

// isAmong reports whether settings have a line with the same name and value, be they INI or TOML.
func isAmong(line, settings string) bool {
	bare := settingMarks.ReplaceAllString(line, "")
	return !strings.HasSuffix(bare, "=") && slices.ContainsFunc(strings.Split(settings, "\n"), func(other string) bool {
		return settingMarks.ReplaceAllString(other, "") == bare
	})
}

var sectionHeading = regexp.MustCompile(`^\[+([\w.:"' -]+)\]+\s*(?:#.*)?$`)

// pytestPart leaves out of a file that many tools share the settings of the others, such as a type checker's.
func pytestPart(file, text string) string {
	if !project.Match([]string{"pyproject.toml", "setup.cfg", "tox.ini"}, file) {
		return text
	}
	var part strings.Builder
	isPytests, continued := true, false
	for line := range strings.Lines(text) {
		if match := sectionHeading.FindStringSubmatch(strings.TrimRight(line, "\r\n")); match != nil {
			isPytests = strings.Contains(match[1], "pytest")
		}
		// Another section may hold a command that runs pytest.
		keep := isPytests || continued || strings.Contains(strings.ToLower(line), "pytest")
		if keep {
			part.WriteString(line)
		}
		continued = keep && strings.HasSuffix(strings.TrimSpace(line), "\\")
	}
	return part.String()
}

// pytestOptions lists the words of addopts that may choose tests.
func pytestOptions(settings string) (words []string) {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n\"'[],", r) }
	for _, match := range addopts.FindAllStringSubmatch(settings, -1) {
		words = append(words, strings.FieldsFunc(settingComment.ReplaceAllString(match[1], ""), isSeparator)...)
	}
	return slices.DeleteFunc(words, harmlessOption.MatchString)
}
