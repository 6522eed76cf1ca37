package project

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"wintermute/internal/pipeline/git"
)

// Stack is what a tree's own files say about how it is checked.
type Stack struct {
	// GoModules are the folders that hold a go.mod.
	GoModules []string
	Python    bool
	// RuffConfig is the file that configures ruff, if one does.
	RuffConfig string
	// PythonFormatter is "ruff", "black" or "".
	PythonFormatter string
	Node            bool
	// Scripts are those of package.json.
	Scripts map[string]string
}

// Detect looks for Go modules anywhere in a tree, and for Python and Node at its top.
func Detect(ctx context.Context, tree git.Tree) (Stack, error) {
	s := Stack{Python: tree.Has("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"), Node: tree.Has("package.json")}
	for _, name := range tree.Paths() {
		if Under(name, "testdata", "vendor", "node_modules") {
			continue
		}
		if path.Base(name) == "go.mod" {
			s.GoModules = append(s.GoModules, path.Dir(name))
		}
		if Language(name, "") == Python && (strings.HasPrefix(path.Base(name), "test_") || strings.HasSuffix(name, "_test.py") || tree.Has("requirements.txt")) {
			s.Python = true
		}
	}
	texts, err := tree.Texts(ctx, "pyproject.toml", "ruff.toml", ".ruff.toml", ".pre-commit-config.yaml", "package.json")
	if strings.Contains(texts["pyproject.toml"], "[tool.ruff") {
		s.RuffConfig = "pyproject.toml"
	}
	for _, name := range []string{"ruff.toml", ".ruff.toml"} { // in ruff's rising order of precedence
		if tree.Has(name) {
			s.RuffConfig = name
		}
	}
	switch hooks := texts[".pre-commit-config.yaml"]; {
	case strings.Contains(texts[s.RuffConfig], "format]") || strings.Contains(hooks, "ruff-format"):
		s.PythonFormatter = "ruff"
	case strings.Contains(texts["pyproject.toml"], "[tool.black]") || strings.Contains(hooks, "id: black"):
		s.PythonFormatter = "black"
	}
	s.Scripts = Scripts(texts["package.json"])
	if strings.Contains(s.Scripts["test"], "no test specified") {
		delete(s.Scripts, "test")
	}
	return s, err
}

// Scripts returns the scripts of a package.json. Without any no test runs, which Argus reports.
func Scripts(manifest string) (scripts map[string]string) {
	var fields map[string]json.RawMessage // a struct would also take "Scripts", which npm does not
	_ = json.Unmarshal([]byte(manifest), &fields)
	_ = json.Unmarshal(fields["scripts"], &scripts)
	return scripts
}

// FormatScript is the name of the script that checks formatting, or "".
func (s Stack) FormatScript() string {
	for _, name := range []string{"format:check", "check:format", "fmt:check", "format-check", "prettier:check"} {
		if s.Scripts[name] != "" {
			return name
		}
	}
	return ""
}

// Draft returns a policy for the tree, in which every setting is explained and left at its default.
func (s Stack) Draft(tree git.Tree) string {
	var found []string
	format, lint, test := "make format-check", "make lint", "make test"
	if s.Node {
		found = append(found, "Node: the test, lint and format:check scripts of package.json")
		format, lint, test = "npx prettier --check .", "npm run lint", "npm test"
	}
	if s.Python {
		found = append(found, "Python: the configured formatter, ruff, and pytest or unittest")
		format, lint, test = "ruff format --check", "ruff check", "python -m pytest"
	}
	if len(s.GoModules) > 0 {
		found = append(found, "Go: gofmt, go vet, and go test on the packages that a change can affect")
		format, lint, test = "! gofmt -l . | grep .", "go vet ./...", "go test -race ./..."
		if tree.Has(".golangci.yml", ".golangci.yaml", ".golangci.toml") {
			lint = "golangci-lint run"
		}
	}
	if found == nil {
		found = []string{"nothing, so set at least test"}
	}
	scanner := "# name = \"semgrep\"\n# command = 'semgrep scan --sarif --metrics off --disable-version-check --config .wintermute/semgrep.yml \"$@\"'\n# files = [\"*.js\", \"*.ts\"]"
	if len(tree.Only(func(name string) bool { return strings.HasPrefix(name, ".github/workflows/") }).Files) > 0 {
		scanner = "# name = \"zizmor\"\n# command = 'zizmor --offline --format sarif \"$@\"'\n# files = [\".github/workflows/*.yml\"]"
	}
	return fmt.Sprintf(`# The policy of Wintermute's review gate. It is read from the base of a review,
# so an edit takes effect once it is on the default branch.

[argus]
# Detected:
#   %s
# A command that is set here replaces the detected one.
# format = %q
# lint = %q
# test = %q

[molly]
# gitleaks, gosec and ruff's security rules always run where they apply.
# Rules that should veto although they are only advice by default:
# block = ["G304", "S105"]

# Any scanner that prints SARIF. It has no network, and gets the changed files as "$@".
# [[molly.scanner]]
%s

[jail]
# tools = ["protoc"]   # further programs from the host's PATH
# time = "10m"
# memory_mib = 4096
# disk_mib = 4096
# processes = 1024

[run]
# attempts = 3         # how often one gate may fail before a run stops
# tokens = 3_000_000   # for a whole run

# One of specify, design, test, implement, argus and molly:
# [agents.implement]
# instructions = "Wrap errors with their context."
# model = "another-model-on-the-same-server"

[allow]
# False positives, one a line, as the report prints them: "fingerprint" = "reason"
`, strings.Join(found, "\n#   "), format, lint, test, scanner)
}
