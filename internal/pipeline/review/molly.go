package review

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
	"wintermute/internal/pipeline/toolchain"
)

// pass is one scanner's work on a change.
type pass struct {
	name    string
	scanner scan.Scanner
	files   []string
	// covers says which of the base's files the scanner reads.
	covers func(string) bool
	// head and base return the checkouts to scan.
	head, base func() (string, error)
}

func (s *session) molly(ctx context.Context) (o Opinion, err error) {
	c := s.change
	written := project.Where(c.Written(), func(name string) bool { return c.After.Files[name].Mode != git.Submodule })
	languages := map[string]string{}
	for _, name := range written {
		languages[name] = project.Language(name, s.firstBytes(name))
	}
	head := func() (string, error) { return s.checkout, nil }
	base := s.export(ctx, "base", c.Before)
	isGo := func(name string) bool { return path.Ext(name) == ".go" && !project.IsTest(name) }
	isPython := func(name string) bool {
		return languages[name] == project.Python || project.Language(name, "") == project.Python
	}
	// If ruff has to come from pinned requirements, they are the base's.
	trusted := toolchain.New(ctx, c.After, c.Tip, s.Cache, c.Policy.Limits())
	ruff := func(ctx context.Context, _ *toolchain.Kit, checkout string, files []string) scan.Result {
		return scan.Ruff(ctx, trusted, checkout, files)
	}
	passes := []pass{
		{"gosec", scan.Gosec, project.Where(written, isGo), isGo, head, base},
		{"ruff", ruff, project.Where(written, isPython), isPython, head, base},
	}
	for i, configured := range c.Policy.Molly.Scanners {
		passes = append(passes, s.configured(ctx, i, configured, written))
	}
	for _, name := range c.Written() {
		switch {
		case c.After.Files[name].Mode == git.Submodule:
			o.Unscanned = append(o.Unscanned, Unscanned{name, "submodule, not fetched or scanned at all"})
		case isGo(name) && project.Under(name, "testdata"):
			o.Unscanned = append(o.Unscanned, Unscanned{name, "Go test input, scanned only as far as it compiles"})
		case path.Base(name) == "package.json" && s.altersScripts(ctx, name):
			o.Unscanned = append(o.Unscanned, Unscanned{name, "npm scripts"})
		case languages[name] == "" || slices.ContainsFunc(passes, func(p pass) bool { return p.covers(name) }):
		case languages[name] == project.Go:
			o.Unscanned = append(o.Unscanned, Unscanned{name, GoTest})
		default:
			o.Unscanned = append(o.Unscanned, Unscanned{name, languages[name]})
		}
	}

	results := make([]scan.Result, len(passes)+1)
	var group errgroup.Group
	run := func(i int, name string, work func() (scan.Result, error)) {
		group.Go(func() (err error) {
			end := s.begin(Molly, name)
			results[i], err = work()
			end(summary(results[i], err))
			return err
		})
	}
	run(len(passes), "gitleaks", func() (scan.Result, error) { return s.secrets(ctx, written) })
	for i, p := range passes {
		if len(p.files) > 0 {
			run(i, p.name, func() (scan.Result, error) { return s.compare(ctx, p) })
		}
	}
	err = group.Wait()
	for i, result := range results {
		if result.Unconfirmed {
			o.Notes = append(o.Notes, passes[i].name+" does not say which files it read, so it may have passed over some.")
		}
		o.Findings, o.Gaps = append(o.Findings, result.Findings...), append(o.Gaps, result.Gaps...)
	}
	return o, err
}

// GoTest is the language of an unscanned Go file that no build but a test's includes.
const GoTest = "Go test"

// altersScripts reports whether a package.json gains or changes a script, or cannot be read.
func (s *session) altersScripts(ctx context.Context, name string) bool {
	before, _ := s.change.Before.Texts(ctx, name) // then all are new
	after, err := s.change.After.Texts(ctx, name)
	old := project.Scripts(before[name])
	for script, command := range project.Scripts(after[name]) {
		if old[script] != command {
			return true
		}
	}
	return err != nil
}

func (s *session) firstBytes(name string) string {
	file, err := os.OpenInRoot(s.checkout, name)
	if err != nil {
		return "" // a link that leads nowhere
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256)) // or to a folder
	return string(start)
}

// export returns a function that writes a tree to the scratch folder when it is first called.
func (s *session) export(ctx context.Context, name string, tree git.Tree) func() (string, error) {
	dir := filepath.Join(s.scratch, name)
	return sync.OnceValues(func() (string, error) { return dir, tree.Export(ctx, dir) })
}

// compare scans the change, and the base only if there are findings that it may account for.
func (s *session) compare(ctx context.Context, p pass) (scan.Result, error) {
	c := s.change
	dir, err := p.head()
	if err != nil {
		return scan.Result{}, err
	}
	result := p.scanner(ctx, s.kit, dir, p.files)
	old := c.Replaced()
	for _, f := range result.Findings {
		old = append(old, f.File)
	}
	slices.Sort(old)
	old = project.Where(slices.Compact(old), func(name string) bool { return c.Before.Has(name) && p.covers(name) })
	if len(result.Findings) > 0 && len(old) > 0 {
		if dir, err = p.base(); err != nil {
			return result, err
		}
		// What cannot be scanned in the base accounts for nothing.
		kit := toolchain.New(ctx, c.Before, c.Before, s.Cache, c.Policy.Limits())
		known := slices.DeleteFunc(p.scanner(ctx, kit, dir, old).Findings, func(f scan.Finding) bool { return !slices.Contains(old, f.File) })
		result.Findings = scan.New(result.Findings, known)
	}
	for i, f := range result.Findings {
		if f.Severity == scan.Low && slices.Contains(c.Policy.Molly.Block, f.Rule) {
			result.Findings[i].Severity = scan.Medium
		}
	}
	return result, nil
}

// secrets scans every version of a file that the commits hold: a push publishes them all.
func (s *session) secrets(ctx context.Context, written []string) (scan.Result, error) {
	c := s.change
	history, err := c.Repo.History(ctx, c.Base.Commit, c.Commit)
	if err != nil {
		return scan.Result{}, err
	}
	// One scan reads them all, each version in a folder of its own.
	all := git.Tree{Repo: c.Repo, Files: map[string]git.Entry{}}
	add := func(version, name string, entry git.Entry) {
		if entry.Blob != "" && entry.Mode != git.Submodule && filepath.IsLocal(name) && path.Clean(name) == name {
			all.Files[version+"/"+name] = entry
		}
	}
	for _, name := range written {
		add("head", name, c.After.Files[name])
	}
	for _, name := range c.Replaced() {
		add("base", name, c.Before.Files[name])
	}
	for _, f := range history {
		if f.New != c.After.Files[f.Path] && f.New != c.Before.Files[f.Path] {
			add(f.Commit, f.Path, f.New)
			add("base", f.Path, c.Before.Files[f.Path])
		}
	}
	if len(all.Files) == 0 {
		return scan.Result{}, nil
	}
	dir, err := s.export(ctx, "versions", all)()
	if err != nil {
		return scan.Result{}, err
	}
	found := scan.Gitleaks(ctx, s.kit, dir, all.Paths())
	var result scan.Result
	for _, gap := range found.Gaps {
		if version, file, _ := strings.Cut(gap.File, "/"); version != "base" {
			gap.File = file
			result.Gaps = append(result.Gaps, gap)
		}
	}
	var head, base, earlier []scan.Finding
	seen := map[string]bool{}
	for _, f := range found.Findings {
		switch f.Commit, f.File, _ = strings.Cut(f.File, "/"); f.Commit {
		case "head":
			f.Commit = ""
			head, seen[f.Secret] = append(head, f), true
		case "base":
			base, seen[f.Secret] = append(base, f), true
		default:
			earlier = append(earlier, f)
		}
	}
	result.Findings = scan.New(head, base)
	for _, f := range earlier {
		if !seen[f.Secret] {
			result.Findings, seen[f.Secret] = append(result.Findings, f), true
		}
	}
	return result, nil
}

// scannerSettings are files that scanners read, or npx runs, unasked.
var scannerSettings = []string{".wintermute/", "node_modules/", ".semgrep/", ".semgrep*", "zizmor.y*ml", ".gitignore", ".ignore", ".bandit", ".trivyignore*", ".checkov.y*ml", ".hadolint.y*ml", ".shellcheckrc"}

// suppressions are the comments with which code silences a scanner.
var suppressions = regexp.MustCompile(`(?i)\b(nosem(grep)?|nosec|noqa|nolint|nosonar|zizmor: *ignore|eslint-disable|checkov:skip|(tfsec|trivy):ignore|shellcheck +disable|hadolint +ignore)\b`)

// configured returns the pass of a policy's scanner. Its copies have the base's settings, and
// the changed files have their suppressions spoilt.
func (s *session) configured(ctx context.Context, n int, scanner project.Scanner, written []string) pass {
	c := s.change
	words := project.Words(scanner.Command)
	isSetting := func(name string) bool {
		return project.Match(scannerSettings, name) || project.Match(scanner.Settings, name) || slices.Contains(words, name) ||
			!project.Match(scanner.Files, name) && slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(name, word+"/") })
	}
	covers := func(name string) bool { return project.Match(scanner.Files, name) && !isSetting(name) }
	checkout := func(side string, tree git.Tree) func() (string, error) {
		return func() (string, error) {
			dir, err := s.export(ctx, fmt.Sprint(side, "-", n), tree.With(c.Tip, isSetting))()
			for _, name := range project.Where(c.Touched(), covers) {
				if err == nil && tree.Has(name) && tree.Files[name].Mode != git.Symlink && tree.Files[name].Mode != git.Submodule {
					err = spoil(filepath.Join(dir, name))
				}
			}
			return dir, err
		}
	}
	tools := s.kit.For(project.Stack{}, c.Policy.Jail.Tools, scanner.Command)
	return pass{scanner.Name, scan.Command(scanner, tools...), project.Where(written, covers), covers, checkout("head", c.After), checkout("base", c.Before)}
}

func spoil(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return os.WriteFile(file, suppressions.ReplaceAll(text, []byte("unheeded")), 0o600)
}
