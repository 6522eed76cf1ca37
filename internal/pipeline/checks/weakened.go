package checks

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
)

// WaiveIt ends the fix of an objection. It is for a person, not for an agent.
const WaiveIt = ", or waive this, with the reason."

func objection(rule, file string, line int, message, fix string) scan.Finding {
	return scan.Finding{Tool: "argus", Rule: rule, Severity: scan.Medium, File: file, Line: line, Message: message, Fix: fix + WaiveIt}
}

func inventory(ctx context.Context, tree git.Tree, files []string) (tests []test, err error) {
	files = project.Where(files, func(name string) bool { return project.IsTest(name) && !project.Under(name, "vendor", "node_modules") })
	texts, err := tree.Texts(ctx, files...)
	for _, file := range files {
		tests = append(tests, testsIn(file, texts[file])...)
	}
	return tests, err
}

// WeakenedTests objects to each test that a change deletes, skips or empties.
func WeakenedTests(ctx context.Context, c *project.Change) ([]scan.Finding, error) {
	before, err := inventory(ctx, c.Before, c.Replaced())
	if err != nil {
		return nil, err
	}
	after, err := inventory(ctx, c.After, c.Written())
	return compareTests(before, after), err
}

// compareTests pairs each old test with a new one, which may have moved or have a new name.
func compareTests(before, after []test) (found []scan.Finding) {
	before, after = slices.Clone(before), slices.Clone(after)
	for _, key := range []func(test) string{
		func(t test) string { return t.file + "\x00" + t.name + "\x00" + t.body },
		func(t test) string { return t.file + "\x00" + t.name },
		func(t test) string { return t.name },
		func(t test) string { return t.body },
	} {
		unpaired := map[string][]int{}
		for i, t := range after {
			if k := key(t); k != "" {
				unpaired[k] = append(unpaired[k], i)
			}
		}
		before = slices.DeleteFunc(before, func(old test) bool {
			candidates := unpaired[key(old)]
			if len(candidates) == 0 || after[candidates[0]].helper != old.helper {
				return false
			}
			now := after[candidates[0]]
			after[candidates[0]], unpaired[key(old)] = test{}, candidates[1:]
			switch {
			case now.skips > old.skips:
				found = append(found, objection("test-skipped", now.file, now.line, "The change can make "+now.name+" skip, or not run at all", "Let it run"))
			case !old.helper && old.checks > 0 && now.checks == 0:
				found = append(found, objection("test-emptied", now.file, now.line, now.name+" no longer checks anything", "Restore its assertions"))
			}
			return true
		})
		after = slices.DeleteFunc(after, func(t test) bool { return t.file == "" })
	}
	for _, old := range before {
		if !old.helper {
			found = append(found, objection("test-deleted", old.file, old.line, "The change deletes the test "+old.name, "Restore it"))
		}
	}
	return found
}

var (
	// pytestControl matches the hooks and settings that choose tests or rewrite their results.
	pytestControl = regexp.MustCompile(`pytest_(collection_modifyitems|ignore_collect|pyfunc_call|runtest_(makereport|protocol)|runtestloop|sessionfinish|cmdline_main)|` +
		`collect_ignore|os\._exit|--(deselect|ignore|collect-only|co\b)|^\s*(testpaths|norecursedirs|python_(files|functions|classes))\s*=`)
	pytestFiles = []string{"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"}
	// addopts matches pytest's extra arguments, with the lines that continue them.
	addopts = regexp.MustCompile(`(?m)^[^#\n]*addopts["']?\s*[=:](.*(?:\n+[ \t"'\]#].*)*)`)
	comment = regexp.MustCompile(`(?m)(^|\s)#\s.*`)
	// harmlessOption matches the arguments that are known to leave the choice of tests alone.
	harmlessOption = regexp.MustCompile(`^(-[qvsl]+|-r\w+|--(strict|cov|tb|durations|color|verbose|quiet|showlocals|import-mode|doctest|junit).*)$`)
	// shadows are modules that would stand in for a test runner.
	shadows = []string{"pytest", "_pytest", "unittest", "sitecustomize"}
)

// alteredCommands objects to changes in how the tests are run. This review uses the base's
// command, but the next would use the change's.
func alteredCommands(ctx context.Context, c *project.Change, before, after project.Stack) (found []scan.Finding, err error) {
	object := func(file string, line int, what string) {
		found = append(found, objection("test-command-changed", file, line, "The change alters how tests are run: "+what, "Leave that as it was"))
	}
	commands := c.Policy.Argus.Test
	if old := before.Scripts["test"]; old != "" {
		if commands += "\n" + old; after.Scripts["test"] != old {
			object("package.json", 0, "the test script")
		}
		for _, name := range project.Words(old) {
			if name != "test" && !strings.Contains(name, "lint") && before.Scripts[name] != "" && before.Scripts[name] != after.Scripts[name] {
				object("package.json", 0, "the "+name+" script")
			}
		}
	}
	words := project.Words(commands)
	for _, f := range c.Files {
		module, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSuffix(f.Path, ".py"), "src/"), "/")
		switch {
		case f.Path == project.PolicyFile:
			old, _ := project.ReadPolicy(ctx, c.Before, "the base") // the change may be what mends it
			if now, err := project.ReadPolicy(ctx, c.After, "the change"); err != nil {
				found = append(found, objection("policy-invalid", f.Path, 0, err.Error(), "Correct it, since no later review could start"))
			} else if old.Argus.Test != now.Argus.Test {
				object(f.Path, 0, "argus.test")
			}
		case f.From == "" && before.Python && slices.Contains(shadows, module):
			object(f.Path, 0, "it takes the place of Python's "+module)
		case f.From != "" && slices.Contains(words, f.From) && !project.IsTest(f.From):
			object(f.From, 0, "the test command names this file")
		case slices.Contains(words, "make") && project.Language(f.From, "") == "Make":
			old, now, err := versions(ctx, c, f.From)
			if err != nil {
				return nil, err
			}
			if recipes(old, words) != recipes(now, words) {
				object(f.From, 0, "the recipe that the test command makes")
			}
		case path.Base(f.Path) == "go.mod":
			old, now, err := versions(ctx, c, f.Path)
			if err != nil {
				return nil, err
			}
			for _, folder := range added(ignored(old), ignored(now)) {
				if slices.ContainsFunc(c.After.Paths(), func(name string) bool { return strings.HasSuffix(name, "_test.go") && project.Under(name, folder) }) {
					object(f.Path, 0, "go ignores the tests in "+folder)
				}
			}
		case after.Python && slices.Contains(pytestFiles, path.Base(f.Path)):
			old, now, err := versions(ctx, c, f.Path)
			if err != nil {
				return nil, err
			}
			if options := added(pytestOptions(old), pytestOptions(now)); len(options) > 0 {
				object(f.Path, 0, "addopts gains "+strings.Join(options, " "))
				continue
			} else if !before.Python {
				continue // a new project has to say where its tests are
			}
			lines, err := c.Repo.Patch(ctx, f, 0)
			if err != nil {
				return nil, err
			}
			if i := slices.IndexFunc(lines, func(l git.Line) bool { return l.Op == '+' && pytestControl.MatchString(l.Text) }); i >= 0 {
				object(f.Path, lines[i].Number, strings.TrimSpace(lines[i].Text))
			}
		}
	}
	return found, nil
}

// versions returns a file's text before and after the change.
func versions(ctx context.Context, c *project.Change, name string) (old, now string, err error) {
	before, err := c.Before.Texts(ctx, name)
	if err != nil {
		return "", "", err
	}
	after, err := c.After.Texts(ctx, name)
	return before[name], after[name], err
}

func added(old, now []string) []string {
	return project.Where(now, func(word string) bool { return !slices.Contains(old, word) })
}

// ignored lists the folders that a go.mod takes out of ./...
func ignored(gomod string) (folders []string) {
	if file, err := modfile.ParseLax("go.mod", []byte(gomod), nil); err == nil { // go list reports an error
		for _, ignore := range file.Ignore {
			folders = append(folders, strings.Trim(path.Clean(ignore.Path), "/"))
		}
	}
	return folders
}

// pytestOptions lists the words of addopts that may choose tests.
func pytestOptions(settings string) (words []string) {
	for _, match := range addopts.FindAllStringSubmatch(settings, -1) {
		words = append(words, strings.FieldsFunc(comment.ReplaceAllString(match[1], ""), func(r rune) bool { return strings.ContainsRune(" \t\n\"'[],", r) })...)
	}
	return slices.DeleteFunc(words, harmlessOption.MatchString)
}

// recipes returns the rules of a Makefile that make one of the targets.
func recipes(makefile string, targets []string) (text string) {
	inside := false
	for line := range strings.Lines(makefile) {
		if !strings.HasPrefix(line, "\t") && strings.TrimSpace(line) != "" {
			target, _, _ := strings.Cut(line, ":")
			inside = slices.Contains(targets, strings.TrimSpace(target))
		}
		if inside {
			text += squeeze(line)
		}
	}
	return text
}
