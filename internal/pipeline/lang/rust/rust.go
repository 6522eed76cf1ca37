// Package rust is the pipeline's support for Rust: a Cargo package or workspace at the top of a tree, rustfmt, clippy
// and cargo test. It has no scanner, so a person reads what a pipeline run writes in it.
package rust

import (
	"context"
	"maps"
	"slices"
	"strings"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/toolchain"
)

const (
	manifest = "Cargo.toml"
	lockFile = "Cargo.lock"
)

// Language is Rust.
type Language struct{}

var facts = lang.Facts{
	Name:           "Rust",
	Extensions:     []string{".rs"},
	Manifest:       manifest,
	Registry:       "cargo",
	PublicRegistry: "https://index.crates.io",
	Ecosystem:      "crates.io",
	LockFiles:      []string{manifest, lockFile},
	GeneratedLocks: []string{lockFile},
	LintSettings:   []string{"rustfmt.toml", ".rustfmt.toml", "clippy.toml", ".clippy.toml"},
}

// Facts describes Rust.
func (Language) Facts() lang.Facts { return facts }

// Scanners returns none.
func (Language) Scanners() []lang.Scanner { return nil }

// Unscanned adds no label to the one that all Rust gets.
func (Language) Unscanned(context.Context, *project.Change, string) string { return "" }

// workspace is the Rust of one tree. Cargo reads all its settings itself.
type workspace struct {
	// usesRustfmt and usesClippy are set if the tree configures the tool, or has a task that runs it.
	usesRustfmt, usesClippy bool
}

// Detect looks for a Cargo.toml at the top of a tree.
func (Language) Detect(ctx context.Context, tree git.Tree) (lang.Project, error) {
	if !tree.Has(manifest) {
		return nil, nil
	}
	texts, err := lang.Tasks(ctx, tree)
	tasks := strings.Join(slices.Collect(maps.Values(texts)), "\n")
	return workspace{
		usesRustfmt: tree.Has("rustfmt.toml", ".rustfmt.toml") || strings.Contains(tasks, "fmt"),
		usesClippy:  tree.Has("clippy.toml", ".clippy.toml") || strings.Contains(tasks, "clippy"),
	}, err
}

func (workspace) Describe() lang.Description {
	return lang.Description{
		Checks:    "Rust: cargo fmt, cargo clippy and cargo test",
		Format:    "cargo fmt --all --check",
		Lint:      "cargo clippy --workspace --all-targets -- -D warnings",
		Test:      "cargo test --workspace --all-features",
		ForAgents: "Rust: cargo fmt, cargo clippy and cargo test",
	}
}

func (workspace) WithSettingsOf(base lang.Project) lang.Project { return base }

// touchesSource counts a deleted file too. In the base, that stands for one which the change adds.
func touchesSource(r *lang.Runner) bool { return slices.ContainsFunc(r.Touched, facts.HasExtension) }

// Format runs rustfmt on the whole workspace, since only Cargo knows each file's edition.
func (w workspace) Format(ctx context.Context, r *lang.Runner) {
	if touchesSource(r) {
		c := command(r, "cargo fmt", "--all --check", "rustfmt")
		c.Reformats = "cargo fmt --"
		c.IsUnasked = !w.usesRustfmt
		r.RunStyle(ctx, lang.RuleFormat, c)
	}
}

// Lint fails on what clippy or the project denies. A warning passes.
func (w workspace) Lint(ctx context.Context, r *lang.Runner) {
	if touchesSource(r) {
		const options = "--quiet --workspace --tests --keep-going --message-format short"
		c := command(r, "cargo clippy", options, "clippy")
		c.IsUnasked = !w.usesClippy
		r.RunStyle(ctx, lang.RuleLint, c)
	}
}

func (workspace) Test(ctx context.Context, r *lang.Runner) {
	if r.Concerns(facts.Name) {
		c := command(r, "cargo test", "--workspace --no-fail-fast --message-format short", "")
		c.PrintsCount = true
		r.RunTests(ctx, c)
	}
}

// command runs a subcommand of cargo, which may need a component of the toolchain.
func command(r *lang.Runner, name, options, component string) lang.Command {
	tools, err := toolchain.Once(r.Kit, facts.Name, findRust)
	if err == nil && component != "" {
		err = tools.need(component)
	}
	return lang.Command{Name: name, Script: name + " " + options, Setups: r.WithTools(tools.Setup), Err: err}
}
