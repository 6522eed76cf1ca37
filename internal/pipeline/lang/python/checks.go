package python

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/toolchain"
)

// Format runs the formatter that the project configures, if any, on the changed files.
func (s settings) Format(ctx context.Context, r *lang.Runner) {
	files := s.styled(r)
	if len(files) == 0 || s.formatter == "" {
		return
	}
	options, mounts := s.options(ctx, r)
	c := lang.Command{Args: files}
	var program toolchain.Setup
	if s.formatter == "ruff" {
		c.Name = "ruff format"
		c.Script = `ruff format --no-cache --diff --force-exclude ` + options + ` -- "$@"`
		program, _, c.Err = styleRuff(r.Kit)
	} else {
		c.Name = "black"
		c.Script = `black --quiet --check --diff ` + options + ` -- "$@"`
		program, c.Err = projectProgram(r.Kit, "black")
		if c.Err != nil {
			program, c.Err = toolchain.Program("black")
		}
		if c.Err != nil {
			c.Err = fmt.Errorf("%w; add it to the project's virtualenv, or run: pipx install black", c.Err)
		}
	}
	c.Setups = []toolchain.Setup{program, mounts}
	c.Reformats = c.Name
	c.Doubt = versionDoubt(ctx, r, s.formatter, program)
	r.RunStyle(ctx, lang.RuleFormat, c)
}

// styled lists the changed files to which the project applies its formatter and linter.
func (s settings) styled(r *lang.Runner) []string {
	return slices.DeleteFunc(r.Written(facts), func(file string) bool {
		isLeftOut := s.linted != nil && !slices.ContainsFunc(s.linted, func(at string) bool { return lies(file, at) })
		return isLeftOut || s.unhooked != nil && s.unhooked.MatchString(file)
	})
}

// Lint runs ruff on the changed files. Without settings of the project's, only what cannot be right counts.
func (s settings) Lint(ctx context.Context, r *lang.Runner) {
	files := s.styled(r)
	if len(files) == 0 {
		return
	}
	ruff, isOwn, err := styleRuff(r.Kit)
	c := lang.Command{Name: "ruff check", Args: files, Setups: []toolchain.Setup{ruff}, Err: err}
	options := "--isolated --select E9,F63,F7,F82"
	if s.ruffConfig != "" {
		config, mounts := s.options(ctx, r)
		options = "--no-fix --force-exclude " + config
		if !isOwn {
			options += " " + s.selection
		}
		c.Setups = append(c.Setups, mounts)
		c.Doubt = versionDoubt(ctx, r, "ruff", ruff)
	}
	c.Script = `ruff check --no-cache --output-format concise ` + options + ` -- "$@"`
	r.RunStyle(ctx, lang.RuleLint, c)
}

// styleRuff prefers the project's own ruff, since each version has its own default rules and style.
func styleRuff(kit *toolchain.Kit) (ruff toolchain.Setup, isOwn bool, err error) {
	if own, err := projectProgram(kit, "ruff"); err == nil {
		return own, true, nil
	}
	ruff, err = ruffProgram(kit)
	if err != nil {
		err = fmt.Errorf("%w; run: wintermute-pipeline setup", err)
	}
	return ruff, false, err
}

// options returns the arguments that point ruff or black at the base's settings, and the mount that shows those.
func (s settings) options(ctx context.Context, r *lang.Runner) (string, toolchain.Setup) {
	if s.ruffConfig == "" && s.formatter != "black" {
		return "--isolated", toolchain.Setup{}
	}
	file := cmp.Or(s.ruffConfig, "pyproject.toml")
	tree := r.Change.Tip
	if !tree.Has(file) {
		tree = r.Change.After
	}
	dir := r.Scratch + "/settings"
	if _, err := os.Stat(dir); err != nil {
		// If this fails, the jail says that the folder is missing.
		_ = tree.Only(func(name string) bool { return name == file }).Export(ctx, dir)
	}
	const target = "/wintermute/settings"
	return "--config " + target + "/" + file, toolchain.Setup{Mounts: []sandbox.Mount{{Source: dir, Target: target}}}
}

const testScript = `if python -c 'import pytest' 2>/dev/null; then
	python -m pytest -q --tb=short -p no:cacheprovider --maxfail=0 --continue-on-collection-errors
else
	echo 'pytest is not installed, so unittest runs the tests.'
	if [ -d tests ] && [ ! -f tests/__init__.py ]; then set -- -s tests; fi
	python -m unittest discover "$@"
fi`

// Test runs all tests, with pytest if it is installed.
func (settings) Test(ctx context.Context, r *lang.Runner) {
	if !r.Concerns(facts.Name) {
		return
	}
	python, err := Language{}.Setup(r.Kit)
	r.RunTests(ctx, lang.Command{
		Name: "python tests", Script: testScript, Setups: r.WithTools(python), Err: err, PrintsCount: true,
	})
}
