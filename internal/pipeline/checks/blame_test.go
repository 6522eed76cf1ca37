package checks

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/toolchain"
	"wintermute/internal/testkit/jailtest"
	"wintermute/internal/testkit/testenv"
)

type files = gittest.Files

func with(base, more files) files {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

// blameCase is a change, and either the rules that veto it or a part of the message about missing set-up.
type blameCase struct {
	base, change files
	// installed are files of the working tree that are not committed.
	installed       files
	vetoes, missing string
}

func expectBlame(t *testing.T, cases map[string]blameCase) {
	t.Helper()
	jailtest.Need(t)
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outcome := test.run(t)
			var rules []string
			for _, f := range outcome.Findings {
				rules = append(rules, f.Rule)
			}
			missing := ""
			if err := SetUpError(outcome.Missing); err != nil {
				missing = err.Error()
			}
			if strings.Join(slices.Compact(rules), " ") != test.vetoes || !strings.Contains(missing, test.missing) ||
				test.missing == "" && missing != "" {
				t.Errorf("got %+v", outcome)
			}
		})
	}
}

func (test blameCase) run(t *testing.T) Outcome {
	repo := gittest.New(t, test.base)
	repo.Commit(test.change)
	installed := fstest.MapFS{}
	for name, text := range test.installed {
		installed[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o755}
	}
	if err := os.CopyFS(repo.Dir, installed); err != nil {
		t.Fatal(err)
	}
	change, err := project.Load(t.Context(), repo.Repo, "", "")
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := Run(t.Context(), Job{
		Change: change, Scratch: t.TempDir(),
		Kit:   toolchain.New(t.Context(), change.After, change.After, t.TempDir(), change.Policy.Limits()),
		Begin: func(string) func(string, bool) { return func(string, bool) {} },
	})
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func TestGoWithoutAModule(t *testing.T) {
	code := files{"a.go": "package a\n"}
	edit := files{"a.go": "package a\n\nvar A = 1\n"}
	expectBlame(t, map[string]blameCase{
		"it never had one":     {base: code, change: edit, missing: "go mod init"},
		"the change starts Go": {base: files{"a.txt": ""}, change: code, vetoes: "no-tests-ran"},
		"the change removes it": {
			base: with(code, files{"go.mod": "module a\n"}), change: with(edit, files{"go.mod": gittest.Deleted}),
			vetoes: "no-tests-ran",
		},
	})
}

func pythonTest(statement string) files {
	return files{"test_new.py": "import importlib.metadata\nimport socket\nimport subprocess\nimport unittest\n\n\n" +
		"class New(unittest.TestCase):\n    def test_new(self):\n        " + statement + "\n"}
}

func TestPythonProjectsAreAsIfInstalled(t *testing.T) {
	testenv.ToReview(t, "a.py")
	code := files{"demo.py": "def main():\n    return 0\n"}
	modern := with(code, files{"pyproject.toml": "[project]\nname = 'demo'\nversion = '1.2'\n" +
		"scripts = {demo-cli = 'demo:main'}\noptional-dependencies = {test = ['extra']}\n" +
		"[tool.setuptools_scm]\nwrite_to = 'built.py'\n"})
	runsCommand := pythonTest("assert subprocess.call(['demo-cli']) == 0")
	expectBlame(t, map[string]blameCase{
		"its command": {base: modern, change: runsCommand},
		"its command, in setup.py": {change: runsCommand, base: with(code, files{
			"setup.py": "setup(\n    name='demo',\n    entry_points={'console_scripts': ['demo-cli=demo:main']},\n)\n",
		})},
		"its command, broken": {
			base: with(modern, runsCommand), change: files{"demo.py": "def main():\n    return 1\n"},
			vetoes: "tests-failed",
		},
		"its metadata": {
			base: modern, change: pythonTest("assert importlib.metadata.version('demo') == '1.2'"),
		},
		"its version's module": {base: modern, change: pythonTest("assert __import__('built').version == '1.2'")},
		"a package that it lists": {
			base: modern, change: pythonTest("assert __import__('extra')"), missing: "extra is not installed",
		},
		"a package that it does not list": {
			base: modern, change: pythonTest("assert __import__('other')"), vetoes: "tests-failed",
		},
	})
}

func TestANewTestThatNeedsTheNetwork(t *testing.T) {
	testenv.ToReview(t, "a.py")
	offline := pythonTest("raise OSError('Network is unreachable')")
	base := files{"pyproject.toml": ""}
	expectBlame(t, map[string]blameCase{
		"as old ones do": {
			base:   with(base, files{"test_old.py": strings.ReplaceAll(offline["test_new.py"], "New", "Old")}),
			change: offline, missing: "needs the network",
		},
		"as the first": {base: base, change: offline, vetoes: "tests-failed"},
	})
}

func TestARuffOtherThanThePinnedOne(t *testing.T) {
	testenv.ToReview(t, "a.py")
	base := with(pythonTest("assert self"), files{"ruff.toml": "[lint]\nselect = ['F', 'T20']\n"})
	pinned := with(base, files{
		".pre-commit-config.yaml": "exclude: ^old/\nrepos:\n" +
			"- repo: https://example.test/ruff-pre-commit\n  rev: v0.1.2\n",
	})
	prints := files{"a.py": "print(1)\n"}
	expectBlame(t, map[string]blameCase{
		"a rule that may differ":       {base: pinned, change: prints, missing: "pip install ruff==0.1.2"},
		"a rule of all versions":       {base: pinned, change: files{"a.py": "import os\n"}, vetoes: "lint"},
		"no pin":                       {base: base, change: prints, vetoes: "lint"},
		"a file that pre-commit skips": {base: pinned, change: files{"old/a.py": "import os\n"}},
	})
}

func TestNodeChecks(t *testing.T) {
	testenv.Need(t, "node")
	base := files{
		"package.json": `{"scripts": {"lint": "eslint", "test": "npm run lint && node --test"},
			"devDependencies": {"eslint": "^9.1.0"}}`,
		"a.js":      "exports.a = 1\n",
		"a.test.js": "require('node:test')('a', () => require('node:assert').equal(require('./a').a, 1))\n",
	}
	eslint := func(version string) files {
		return files{
			"node_modules/.bin/eslint":         "#!/bin/sh\n! grep -Hn untidy *.js\n",
			"node_modules/eslint/package.json": `{"version": "` + version + `"}`,
		}
	}
	untidy, broken := files{"b.js": "// untidy\n"}, files{"a.js": "exports.a = 2\n"}
	twoSuites := with(base, files{
		"package.json": `{"scripts": {"test": "node --test old.test.js && node --test a.test.js"}}`,
		"old.test.js":  "require('node:test')('old', () => require('node:assert').fail())\n",
	})
	built := with(base, files{
		"package.json": `{"scripts": {"test": "mkdir out && node --test a.test.js && node --test a.test.js"}}`,
		"a.js":         "require('node:fs').statSync('out'); exports.a = 1\n",
	})
	expectBlame(t, map[string]blameCase{
		"an old failure lets the next runner run": {base: twoSuites, change: files{"c.js": ""}},
		"and hides no failure of that":            {base: twoSuites, change: broken, vetoes: "tests-failed"},
		"runners share one build":                 {base: built, change: files{"c.js": ""}},
		"which the base gets too":                 {base: built, change: broken, vetoes: "tests-failed"},
		"an old lint fault lets the tests run": {
			base: with(base, untidy), change: files{"c.js": ""}, installed: eslint("9.2.0"),
		},
		"and hides no broken test": {
			base: with(base, untidy), change: broken, installed: eslint("9.2.0"), vetoes: "tests-failed",
		},
		"the commit's linter": {base: base, change: untidy, installed: eslint("9.2.0"), vetoes: "lint"},
		"a newer linter":      {base: base, change: untidy, installed: eslint("10.0.0"), missing: "npm install"},
		"a base whose linter lacks a plugin": {
			base: with(base, files{"plugin.txt": ""}), change: with(untidy, files{"plugin.txt": gittest.Deleted}),
			installed: with(eslint("9.2.0"), files{
				"node_modules/.bin/eslint": "#!/bin/sh\n[ -e plugin.txt ] && echo \"Cannot find module 'old'\"\n" +
					"grep -Hn untidy *.js\nexit 1\n",
			}),
			missing: "the base needs old",
		},
		"a newer linter excuses no test": {
			base: base, change: broken, installed: eslint("10.0.0"), vetoes: "tests-failed",
		},
	})
}

func TestATestFileThatCannotLoadShowsWhy(t *testing.T) {
	testenv.Need(t, "node")
	jailtest.Need(t)
	base := files{"package.json": `{"scripts": {"test": "node --test"}}`, "a.test.mjs": "import 'node:test'\n"}
	outcome := blameCase{base: base, change: files{"a.test.mjs": "import './nope.mjs'\n"}}.run(t)
	if len(outcome.Findings) != 1 || !strings.Contains(outcome.Findings[0].Code, "nope.mjs") {
		t.Errorf("got %+v", outcome.Findings)
	}
}

func TestRustfmtBindsOnlyThoseWhoKeepToIt(t *testing.T) {
	testenv.Need(t, "cargo-fmt")
	testenv.Need(t, "cargo-clippy")
	const test = "#[test]\nfn a() {\n    assert_eq!(\"a\".len(), 1);\n}\n"
	tidy := files{"Cargo.toml": "[package]\nname = 'a'\nedition = '2021'\n", "src/lib.rs": test}
	untidy := with(tidy, files{"tests/old.rs": "#[test]\nfn  old() {}\n"})
	change := files{"src/lib.rs": test + "pub  fn b() {}\n"}
	expectBlame(t, map[string]blameCase{
		"it does not":         {base: untidy, change: change},
		"it only adds a file": {base: untidy, change: files{"tests/new.rs": test}},
		"its base is tidy":    {base: tidy, change: change, vetoes: "format"},
		"it has settings":     {base: with(untidy, files{"rustfmt.toml": ""}), change: change, vetoes: "format"},
	})
}
