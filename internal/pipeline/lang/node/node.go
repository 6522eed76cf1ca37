// Package node is the pipeline's support for JavaScript and TypeScript: the scripts of a package.json at the top
// of a tree, npm, pnpm and Yarn.
package node

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"strings"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan/dataflow"
)

const (
	manifest = "package.json"
	npmLock  = "package-lock.json"
)

// Language is JavaScript, with its relatives.
type Language struct{}

// foreignLocks are the lock files that npm install would not keep up to date.
var foreignLocks = []string{"yarn.lock", "pnpm-lock.yaml", "bun.lock", "npm-shrinkwrap.json"}

var facts = lang.Facts{
	Name:           "JavaScript",
	Extensions:     strings.Fields(".js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte"),
	Manifest:       manifest,
	Registry:       "npm",
	PublicRegistry: "https://registry.npmjs.org",
	Ecosystem:      "npm",
	LockFiles:      append([]string{manifest, npmLock, ".npmrc", ".yarnrc", ".yarnrc.yml"}, foreignLocks...),
	GeneratedLocks: []string{npmLock, "yarn.lock", "pnpm-lock.yaml", "bun.lock"},
	LintSettings:   []string{".eslintrc*", ".eslintignore", "eslint.config.*", ".prettier*", "biome.json"},
	ByProducts:     []string{"node_modules"},
}

// Facts describes JavaScript.
func (Language) Facts() lang.Facts { return facts }

// scripts are those of a package.json, by name.
type scripts map[string]string

// Detect looks for a package.json at the top of a tree.
func (Language) Detect(ctx context.Context, tree git.Tree) (lang.Project, error) {
	if !tree.Has(manifest) {
		return nil, nil
	}
	return readScripts(ctx, tree, manifest)
}

// readScripts returns none for a file that is absent or not valid. Then no test runs, which Argus reports.
func readScripts(ctx context.Context, tree git.Tree, file string) (scripts, error) {
	texts, err := tree.Texts(ctx, file)
	var fields map[string]json.RawMessage // a struct would also take "Scripts", which npm does not
	var found scripts
	_ = json.Unmarshal([]byte(texts[file]), &fields)
	_ = json.Unmarshal(fields["scripts"], &found)
	return found, err
}

// test returns the test script, unless it is the placeholder that npm init writes.
func (s scripts) test() string {
	if strings.Contains(s["test"], "no test specified") {
		return ""
	}
	return s["test"]
}

func (s scripts) Describe() lang.Description {
	d := lang.Description{
		Checks:     "Node: the test, lint and format:check scripts of package.json",
		Format:     "npx prettier --check .",
		Lint:       "npm run lint",
		Test:       "npm test",
		TestScript: withoutStaticChecks(s.test()),
	}
	if s.test() != "" {
		d.ForAgents = "Node: npm test"
	}
	return d
}

// WithSettingsOf keeps only those of its own scripts that the base lacks.
func (s scripts) WithSettingsOf(base lang.Project) lang.Project {
	settled := base.(scripts)
	merged := scripts{}
	maps.Copy(merged, s)
	maps.Copy(merged, settled)
	if settled.test() == "" {
		merged["test"] = s["test"]
	}
	return merged
}

// Format runs the first script whose name says that it checks formatting.
func (s scripts) Format(ctx context.Context, r *lang.Runner) {
	for _, name := range []string{"format:check", "check:format", "fmt:check", "format-check", "prettier:check"} {
		if s[name] != "" && r.Concerns(facts.Name) {
			s.runStyle(ctx, r, lang.RuleFormat, name)
			return
		}
	}
}

func (s scripts) Lint(ctx context.Context, r *lang.Runner) {
	if s["lint"] != "" && r.Concerns(facts.Name) {
		s.runStyle(ctx, r, lang.RuleLint, "lint")
	}
}

func (s scripts) Test(ctx context.Context, r *lang.Runner) {
	if s.test() != "" && r.Concerns(facts.Name) {
		s.runTests(ctx, r)
	}
}

// Unscanned labels a package.json that gains or changes a script, or cannot be read, and source that is not all read.
func (Language) Unscanned(ctx context.Context, c *project.Change, file string) string {
	const label = "npm scripts"
	if facts.HasExtension(file) {
		return dataflow.Unread(ctx, c, file)
	}
	if path.Base(file) != manifest {
		return ""
	}
	old, _ := readScripts(ctx, c.Before, file) // after an error, all count as new
	now, err := readScripts(ctx, c.After, file)
	if err != nil {
		return label
	}
	for name, script := range now {
		if old[name] != script {
			return label
		}
	}
	return ""
}
