// Package lang is the contract between the pipeline and a programming language, and the parts that languages share.
//
// Each language is one package below this one. Package languages lists them, and its tests are the suite that
// each must pass. Nothing else in the pipeline names a language.
package lang

import (
	"context"
	"path"
	"slices"
	"strings"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
	"wintermute/internal/pipeline/toolchain"
)

// Language is all that the pipeline knows of one language. Files are named by their paths in the repository.
type Language interface {
	Facts() Facts
	// Detect returns the tree's project in this language, or nil if it has none.
	Detect(ctx context.Context, tree git.Tree) (Project, error)
	// Setup returns the toolchain and the project's locked dependencies, for commands that run the project's code.
	// It must not run any of that code, nor any that it downloads.
	Setup(kit *toolchain.Kit) (toolchain.Setup, error)

	TestFiles
	Dependencies
	Packages
	Security
}

// Facts are the parts of a language that need no code. Patterns are those of project.Match.
type Facts struct {
	// Name appears in reports.
	Name string
	// Extensions are those of its source files, in lower case and with the dot.
	Extensions []string
	// Interpreter, if set, is a word in the #! line of its scripts.
	Interpreter string
	// Manifest, if set, is the name of the file without which no test can run.
	Manifest string
	// StartProject, if set, is the command that gives a Manifest to code that has always done without one.
	StartProject string
	// Registry is the name by which an agent asks for a dependency.
	Registry string
	// PublicRegistry is the base URL of the registry that everyone uses, and Ecosystem is OSV's name for it.
	PublicRegistry, Ecosystem string
	// HasModules is set if dependencies belong to a folder with a Manifest, and not to the whole repository.
	HasModules bool
	// LockFiles are patterns for the files that say what to download. An agent cannot add to them.
	LockFiles []string
	// GeneratedLocks are patterns for the lock files that a model has no use for.
	GeneratedLocks []string
	// LintSettings are patterns for the files that configure its formatters and linters. They come from the base.
	LintSettings []string
	// ByProducts are the folders that its tools fill unasked.
	ByProducts []string
	// Programs are looked up on the host's PATH for an agent's commands, besides what Setup returns.
	Programs []string
}

// HasExtension reports whether a file is named like source in the language.
func (f Facts) HasExtension(file string) bool {
	return slices.Contains(f.Extensions, strings.ToLower(path.Ext(file)))
}

// TestFiles tells tests from other source. Its methods that take a file get only those in the language.
type TestFiles interface {
	// MayHoldTests reports whether a test runner could look into a file.
	MayHoldTests(file string) bool
	// IsOnlyForTests reports whether a file is no part of the program. Only the author of the tests may write it.
	IsOnlyForTests(file string) bool
	// Tests lists the tests in a file's text.
	Tests(file, text string) []Test
	// AlteredTestSettings objects to each edit that changes which tests run, or how their results are reported.
	AlteredTestSettings(ctx context.Context, change *project.Change) ([]scan.Finding, error)
}

// Dependencies reads lock files, and adds to them.
type Dependencies interface {
	// ReadLock parses a file that matches Facts.LockFiles and is not empty.
	ReadLock(file, text string) (Lock, error)
	// Claims reports whether a request that names no registry is meant for this language's.
	Claims(d Dependency, tree git.Tree) bool
	// CheckDependency refuses all but one exact version of a package in the registry. It sends nothing.
	CheckDependency(d Dependency, tree git.Tree) error
	// AddDependency returns the new lock files for a dependency that has passed CheckDependency and been approved.
	AddDependency(ctx context.Context, d Dependency, tree git.Tree) (map[string]git.File, error)
}

// Security is Molly's part.
type Security interface {
	Scanners() []Scanner
	// Unscanned labels a changed file, of any kind, that holds code which Scanners do not fully read. Otherwise it
	// returns "". Source in a language without scanners is labelled anyway.
	Unscanned(ctx context.Context, change *project.Change, file string) string
}

// TestLabel ends the label of an unscanned file that cannot be part of a shipped program. Nobody has to read it.
const TestLabel = " test"

// Scanner looks for flaws in source of one language.
type Scanner struct {
	Name string
	Scan scan.Scanner
	// Skips, if set, reports whether it leaves a source file out.
	Skips func(file string) bool
	// Linked is set for a scanner in this binary. It is what scan.RunLinked runs in the jail.
	Linked scan.Linked
	// FromDependencies is set if its program may be one of the project's dependencies. It then gets the base's.
	FromDependencies bool
	// SecretRules are the rules whose findings quote a secret, which the report hides.
	SecretRules []string
}

// Project is what one tree's files say about how its code in a language is checked.
type Project interface {
	Describe() Description
	// WithSettingsOf returns the project with the scripts and settings that the base's project has.
	// The base's project is of the same language, and not nil.
	WithSettingsOf(base Project) Project
	// Format, Lint and Test run the checks that the change calls for, each as a step of the runner.
	Format(ctx context.Context, r *Runner)
	Lint(ctx context.Context, r *Runner)
	Test(ctx context.Context, r *Runner)
}

// Description tells people and agents how a project is checked.
type Description struct {
	// Checks is one line for the draft of a policy.
	Checks string
	// Format, Lint and Test are examples of commands that a policy might set.
	Format, Lint, Test string
	// ForAgents is one line on how to run the tests. It is "" if the project has no way to.
	ForAgents string
	// TestScript is the shell text that runs the tests, if the project's own files give it.
	TestScript string
}

// Compiler is a Language that keeps a build cache, which the project's own code must not write.
type Compiler interface {
	// Precompile fills the cache for a command that is about to run. The command reports any error.
	Precompile(ctx context.Context, build Build)
	// RunIfJailed never returns in a process that the compiler started from this binary, to reach the cache.
	RunIfJailed()
}

// Build is a command that may need compiled code.
type Build struct {
	Kit *toolchain.Kit
	// Checkout returns the folder with the source, which is only read.
	Checkout func() (string, error)
	// Files are those of the commit, and Edited those that an agent has written since.
	Files, Edited []string
	Command       string
	// RunsTests is set if the command is the policy's for the tests.
	RunsTests bool
}
