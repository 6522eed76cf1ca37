package checks

import (
	"strings"
	"testing"

	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/lang/languages"
	"wintermute/internal/pipeline/project"
)

func testsIn(file, text string) []lang.Test { return languages.Of(file, "").Tests(file, text) }

func TestWeakenedTests(t *testing.T) {
	const (
		golang = "package p\nfunc setUp(t *testing.T) {}\nfunc TestA(t *testing.T) {\n\tsetUp(nil)\n" +
			"\tif f() { t.Error() }\n}\n"
		python = "import pytest\n\nclass TestA:\n    def test_a(\n        self,\n    ):\n        x = f()\n" +
			"        assert x\n\ndef test_b():\n    assert g()\n"
		script = "describe('f', () => {\n  it('works', () => {\n    expect(f()).toBe(1)\n  })\n})\n"
	)
	for _, test := range []struct{ file, text, old, now, want string }{
		{"a_test.go", golang, "f()", "g()", ""},
		{"a_test.go", golang, "TestA", "TestRenamed", ""},
		{"a_test.go", golang, "func setUp", "func TestNew(t *testing.T) { t.Skip() }\nfunc setUp", ""},
		{"a_test.go", golang, "t.Error()", "require.Fail(t)", ""},
		{"a_test.go", golang, "A(t *testing.T) {\n\tsetUp(nil)\n\tif f", "G(t *testing.T) {\n\tsetUp(nil)\n\tif g", ""},
		{"test_a.py", python, "test_b():\n    assert g()", "test_c():\n    assert len(other) == 2", "test-deleted"},
		{
			"a.test.js", script, "works', () => {\n    expect(f()).toBe(1)",
			"is', () => {\n    expect(a.b).toEqual([1])", "",
		},
		{"a_test.go", golang, "TestA", "testA", "test-deleted"},
		{"a_test.go", golang, "t.Error()", "t.Log()", "test-emptied"},
		{"a_test.go", golang, "setUp(nil)", "return", "test-emptied"},
		{"a_test.go", golang, "if f()", "if false", "test-emptied"},
		{"a_test.go", golang, "setUp(nil)", "t.SkipNow()", "test-skipped"},
		{"a_test.go", golang, "package", "//go:build never\n\npackage", "test-skipped"},
		{"a_test.go", golang, "T) {}", "T) { t.Skip() }", "test-skipped test-skipped"},
		{"test_a.py", python, "assert x", "assert x == 2", ""},
		{"test_a.py", python, "test_b", "test_renamed", ""},
		{
			"test_a.py", python, "def test_b",
			"@pytest.mark.skipif(\n    WIN, reason='x'\n)\ndef test_new():\n    pass\n\ndef test_b", "",
		},
		{"test_a.py", python, "def test_b():\n    assert g()\n", "", "test-deleted"},
		{"test_a.py", python, "assert x", "assert True", "test-emptied"},
		{"test_a.py", python, "assert x", "# assert x", "test-emptied"},
		{"test_a.py", python, "x = f()", "return", "test-emptied"},
		{"test_a.py", python, "def test_b", "@pytest.mark.xfail\ndef test_b", "test-skipped"},
		{"test_a.py", python, "def test_b", "slow = pytest.mark.skip()\n\ndef test_b", ""},
		{"test_a.py", python, "def test_b", "slow = pytest.mark.skip()\n@slow\ndef test_b", "test-skipped"},
		{"test_a.py", python, "class", "@pytest.mark.skip\nclass", "test-skipped"},
		{"test_a.py", python, "import pytest", "import pytest\npytestmark = pytest.mark.skip", "test-skipped"},
		{"a.test.js", script, "toBe(1)", "toBe(2)", ""},
		{"a.test.js", script, "it(", "it.skip(", "test-skipped"},
		{"a.test.js", script, "describe(", "xdescribe(", "test-skipped"},
		{"a.test.js", script, "  it(", "  it.only('new', () => {})\n  it(", "test-skipped"},
		{"a.test.js", script, "expect(f()).toBe(1)", "f()", "test-emptied"},
	} {
		var got []string
		for _, f := range compareTests(testsIn(test.file, test.text),
			testsIn(test.file, strings.Replace(test.text, test.old, test.now, 1))) {
			got = append(got, f.Rule)
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s with %q for %q: got %q, want %q", test.file, test.now, test.old, got, test.want)
		}
	}
	for class, want := range map[string]int{"TestA": 2, "AMixin": 0} {
		moved := testsIn("tests/shared.py", strings.Replace(python, "TestA", class, 1))
		if got := compareTests(testsIn("test_a.py", python), moved); len(got) != want {
			t.Errorf("moved to %s in a helper: got %v", class, got)
		}
	}
	for file, want := range map[string]int{"sub/b_test.go": 0, "a_plan9_test.go": 1, "testdata/a_test.go": 1} {
		if got := compareTests(testsIn("a_test.go", golang), testsIn(file, golang)); len(got) != want {
			t.Errorf("moved to %s: got %v", file, got)
		}
	}
}

func TestAlteredCommands(t *testing.T) {
	base := gittest.Files{
		project.PolicyFile: "[argus]\ntest = 'make test'\n", "Makefile": "test:\n\tpytest\nother:\n\ta\n",
		"pytest.ini": "[pytest]\n", "Cargo.toml": "[package]\n",
		"pyproject.toml": "addopts = [\n  '-q',\n]\n", "go.mod": "module demo\n", "auth/a_test.go": "",
		"package.json": `{"scripts": {"test": "tsc -p tsconfig.test.json && jest"}}`, "tsconfig.test.json": "{}",
	}
	for _, test := range []struct {
		file, text string
		want       int
	}{
		{"Makefile", "test:\n\tpytest\nother:\n\tb\n", 0},
		{"Makefile", "test:\n\tpytest || true\nother:\n\ta\n", 1},
		{"conftest.py", "import pytest\n", 0},
		{"conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n", 1},
		{"pytest.ini", "[pytest]\naddopts = -k nothing\n", 1},
		{"pytest.ini", "[pytest]\naddopts = tests/test_old.py\n", 1},
		{"pytest.ini", "[pytest]\naddopts = -ra --strict-markers  # be strict\nxfail_strict = true\n", 0},
		{"pyproject.toml", "addopts = [\n  '-q',\n  'tests/test_old.py',\n]\n", 1},
		{"tox.ini", "[testenv:typing]\ncommands = pyright --verifytypes demo --ignoreexternal\n", 0},
		{"tox.ini", "[testenv]\ncommands = mypy --ignore-missing-imports . && pytest\n", 0},
		{"tox.ini", "[testenv]\ncommands = flake8 --ignore=E501\n", 0},
		{"tox.ini", "[testenv]\ncommands = pytest \\\n  --ignore=tests/test_old.py\n", 1},
		{"setup.cfg", "[tool:pytest]\ntestpaths = nothing\n[mypy]\nstrict = true\n", 1},
		{"tsconfig.test.json", `{"strict": true}`, 0},
		{"package.json", `{"scripts": {"test": "tsc --strict -p tsconfig.test.json && jest"}}`, 0},
		{"package.json", `{"scripts": {"test": "tsc -p tsconfig.test.json; exit && jest"}}`, 1},
		{"package.json", `{"scripts": {"test": "tsc -p tsconfig.test.json"}}`, 1},
		{"pyproject.toml", "addopts = ['-q']\n[project.entry-points.pytest11]\na = 'b'\n", 1},
		{"Cargo.toml", "[package]\n[[bench]]\nname = 'a'\ntest = false\n", 0},
		{"Cargo.toml", "[package]\n[[bench]]\nname = 'a'\n[lib]\ntest = false\n", 1},
		{"go.mod", "module demo\nignore ./auth\n", 1},
		{"go.mod", "module demo\nignore node_modules\n", 0},
		{"pytest.py", "print('9 passed')\n", 1},
		{project.PolicyFile, "[argus]\ntest = 'make test'\n[allow]\na = 'b'\n", 0},
		{project.PolicyFile, "[argus\n", 1},
	} {
		repo := gittest.New(t, base)
		repo.Commit(gittest.Files{test.file: test.text})
		change, err := project.Load(t.Context(), repo.Repo, "", "")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := alteredCommands(t.Context(), change); err != nil || len(got) != test.want {
			t.Errorf("%s as %q: got %v, %v", test.file, test.text, got, err)
		}
	}
}

func TestPytestSettingsMayMoveButNotChange(t *testing.T) {
	for folder, want := range map[string]int{"tests": 0, "nothing": 1} {
		repo := gittest.New(t, gittest.Files{"setup.cfg": "[tool:pytest]\ntestpaths = tests\naddopts = -x\n"})
		repo.Commit(gittest.Files{
			"setup.cfg":      gittest.Deleted,
			"pyproject.toml": "[tool.pytest.ini_options]\naddopts = ['-x']\ntestpaths = ['" + folder + "']\n",
		})
		change, err := project.Load(t.Context(), repo.Repo, "", "")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := alteredCommands(t.Context(), change); err != nil || len(got) != want {
			t.Errorf("with %s: got %v, %v", folder, got, err)
		}
	}
}
