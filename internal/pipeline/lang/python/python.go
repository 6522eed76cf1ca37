// Package python is the pipeline's support for Python: a project at the top of a tree, ruff, black, pytest or
// unittest, and pinned wheels.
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
)

// Language is Python.
type Language struct{}

// foreignLocks are the lock files of package managers other than pip.
var foreignLocks = []string{"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"}

var facts = lang.Facts{
	Name:           "Python",
	Extensions:     []string{".py", ".pyi", ".pyw"},
	Interpreter:    "python",
	Registry:       "python",
	PublicRegistry: "https://pypi.org/simple",
	Ecosystem:      "PyPI",
	LockFiles: append([]string{"*requirements*.txt", "requirements/*.txt", "pylock*.toml", pyprojectFile},
		foreignLocks...),
	GeneratedLocks: foreignLocks,
	LintSettings:   []string{"ruff.toml", ".ruff.toml", ".flake8"},
	ByProducts:     []string{"__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache", ".hypothesis", ".venv"},
	Programs:       []string{"ruff"},
}

// Facts describes Python.
func (Language) Facts() lang.Facts { return facts }

// settings is how one tree has its Python checked.
type settings struct {
	// ruffConfig is the file that configures ruff, if one does.
	ruffConfig string
	// formatter is "ruff", "black" or "".
	formatter string
	// linted, if not nil, holds the only files and folders that the project lints.
	linted []string
	// unhooked, if not nil, matches the files that pre-commit keeps from all its hooks.
	unhooked *regexp.Regexp
	// selection is for a ruff other than the project's own; see stableSelection.
	selection string
}

// Detect looks for a project's files at the top of a tree, and for tests anywhere.
func (Language) Detect(ctx context.Context, tree git.Tree) (lang.Project, error) {
	if !isProject(tree) {
		return nil, nil
	}
	texts, err := tree.Texts(ctx, "pyproject.toml", "ruff.toml", ".ruff.toml", ".pre-commit-config.yaml")
	var s settings
	if strings.Contains(texts["pyproject.toml"], "[tool.ruff") {
		s.ruffConfig = "pyproject.toml"
	}
	for _, name := range []string{"ruff.toml", ".ruff.toml"} { // in ruff's rising order of precedence
		if tree.Has(name) {
			s.ruffConfig = name
		}
	}
	hooks := texts[".pre-commit-config.yaml"]
	s.unhooked = excludedFromHooks(hooks)
	switch {
	case strings.Contains(texts[s.ruffConfig], "format]") || strings.Contains(hooks, "ruff-format"):
		s.formatter = "ruff"
	case strings.Contains(texts["pyproject.toml"], "[tool.black]") || strings.Contains(hooks, "id: black"):
		s.formatter = "black"
	}
	if err == nil && s.ruffConfig != "" {
		s.selection = stableSelection(texts[s.ruffConfig])
		s.linted, err = lintedPaths(ctx, tree)
	}
	return s, err
}

func isProject(tree git.Tree) bool {
	if tree.Has("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini") {
		return true
	}
	return slices.ContainsFunc(tree.Paths(), func(name string) bool {
		isTest := strings.HasPrefix(path.Base(name), "test_") || strings.HasSuffix(name, "_test.py")
		return facts.HasExtension(name) && !project.IsForeign(name) && (isTest || tree.Has("requirements.txt"))
	})
}

func (settings) Describe() lang.Description {
	return lang.Description{
		Checks:    "Python: the configured formatter, ruff, and pytest or unittest",
		Format:    "ruff format --check",
		Lint:      "ruff check",
		Test:      "python -m pytest",
		ForAgents: "Python: ruff check, and python -m pytest, or python -m unittest if pytest is not installed",
	}
}

func (settings) WithSettingsOf(base lang.Project) lang.Project { return base }
