package golang

import (
	"cmp"
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"maps"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/securego/gosec/v2"
	"github.com/securego/gosec/v2/analyzers"
	"github.com/securego/gosec/v2/rules"
	"golang.org/x/tools/go/packages"

	"wintermute/internal/core/plain"
	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
	"wintermute/internal/pipeline/toolchain"
)

// Scanners returns gosec, with the rules of flows.go beside its own. It leaves out tests.
func (Language) Scanners() []lang.Scanner {
	return []lang.Scanner{{
		Name: "gosec", Scan: Gosec, Linked: gosecFiles, SecretRules: []string{"G101"},
		Skips: func(file string) bool { return path.Ext(file) != ".go" || isTest(file) },
	}}
}

// Unscanned labels tests and test input.
func (Language) Unscanned(_ context.Context, _ *project.Change, file string) string {
	switch {
	case isTest(file):
		return facts.Name + lang.TestLabel
	case path.Ext(file) == ".go" && project.Under(file, "testdata"):
		return "Go test input, scanned only as far as it compiles"
	}
	return ""
}

// Gosec scans the packages of the given Go files, each file in a build that includes it.
func Gosec(ctx context.Context, kit *toolchain.Kit, checkout string, files []string) scan.Result {
	golang, err := compilerSetup(kit)
	if err != nil {
		return scan.Failed("gosec", files, err.Error(), "gosec needs the Go toolchain to load packages.")
	}
	result := scan.RunLinked(ctx, kit.Jail(checkout, sandbox.ReadOnly, golang), "gosec", files)
	for i := range result.Gaps {
		if golang.Download != nil {
			result.Gaps[i].Remedy += " Modules could not be downloaded: " + golang.Download.Error()
		}
	}
	return result
}

// gosecRun gathers the results of several builds.
type gosecRun struct {
	source   *scan.Sources
	overlay  string
	findings []scan.Finding
	// covered holds the files that every rule has seen, and problems why others are not.
	covered  map[string]bool
	problems map[string]string
	// testHelpers holds the folders of the packages that only serve tests.
	testHelpers map[string]bool
}

func gosecFiles(files []string) scan.Result {
	// The jail's temporary folder is its own, and ends with it.
	overlay, err := overlayWithoutEmbeds(toolchain.Source, os.TempDir())
	if err != nil {
		return scan.Crashed("gosec", files, sandbox.Result{}, err)
	}
	run := gosecRun{
		source: scan.NewSources(toolchain.Source), overlay: overlay,
		covered: map[string]bool{}, problems: map[string]string{}, testHelpers: map[string]bool{},
	}
	builds := map[goBuild][]string{}
	for _, file := range files {
		if build, ok := buildFor(file); ok && !build.loose && !slices.Contains(builds[build], "./"+path.Dir(file)) {
			builds[build] = append(builds[build], "./"+path.Dir(file))
		}
	}
	for build, dirs := range builds {
		run.scanPackages(build, dirs)
	}
	var gaps []scan.Gap
	tried := map[string]bool{}
	for _, file := range files {
		// go lists no package for a script, or for a folder that it passes over.
		if build, _ := buildFor(file); !run.covered[file] && !tried[file] {
			together := build.filesOfPackage(file)
			for _, other := range together {
				tried[other] = true
			}
			build.loose = true
			run.scanPackages(build, scan.Arguments(together))
		}
		if !run.covered[file] && !run.isNotMeantToCompile(file) {
			reason := run.problems[path.Dir(file)]
			if reason == "" {
				reason = "no build includes this file"
			}
			gaps = append(gaps, scan.Gap{
				Tool: "gosec", File: file, Reason: plain.Line(reason, 400),
				Remedy: "Make the package compile: gosec cannot follow data through code with errors.",
			})
		}
	}
	for i, f := range run.findings {
		if run.testHelpers[path.Dir(f.File)] {
			run.findings[i].Severity = scan.Low
		}
	}
	return scan.Result{Findings: run.findings, Gaps: gaps}
}

// isNotMeantToCompile is for files that are not meant to compile: test input, and lists of tools to import.
func (r *gosecRun) isNotMeantToCompile(file string) bool {
	syntax, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
	return project.Under(file, "testdata") ||
		err == nil && strings.Contains(r.problems[path.Dir(file)], "is a program") &&
			!slices.ContainsFunc(syntax.Decls, func(decl ast.Decl) bool {
				general, ok := decl.(*ast.GenDecl)
				return !ok || general.Tok != token.IMPORT
			})
}

func (r *gosecRun) scanPackages(build goBuild, patterns []string) {
	changed, related, err := r.load(build, patterns)
	// A file that is left uncovered is tried again by name, and the reason is taken from that.
	blame := func(problem string) { r.problems[path.Dir(path.Clean(patterns[0]))] = problem }
	if err != nil {
		blame(err.Error())
	}
	var read []string
	for _, pkg := range changed {
		var logged strings.Builder
		config := gosec.NewConfig()
		config.SetGlobal(gosec.Nosec, "true") // which means that #nosec is ignored
		analyzer := gosec.NewAnalyzer(config, false, false, false, runtime.NumCPU(), log.New(&logged, "", 0))
		analyzer.LoadRules(rules.Generate(false, rules.NewRuleFilter(true, unreported...)).RulesInfo())
		analyzer.LoadAnalyzers(analyzers.Generate(false,
			analyzers.NewAnalyzerFilter(true, unreported...)).AnalyzersInfo())
		analyzer.CheckRules(pkg)
		analyzer.CheckAnalyzers(pkg)
		r.collect(analyzer)

		// gosec only logs that it has skipped its data-flow rules.
		problem := gosecTrouble.FindString(logged.String())
		if len(pkg.Errors) > 0 {
			problem = strings.TrimPrefix(pkg.Errors[len(pkg.Errors)-1].Error(), "-: ") // which stands for no place
			problem = strings.ReplaceAll(problem, toolchain.Source+"/", "")
		}
		if problem != "" {
			blame(problem)
			continue
		}
		for _, syntax := range pkg.Syntax {
			read = append(read, scan.Relative(pkg.Fset.File(syntax.FileStart).Name()))
		}
	}
	if len(read) == 0 {
		return
	}
	r.scanFlows(related)
	for _, file := range read {
		r.covered[file] = true
	}
}

// load returns the packages that some folders or files make up, and those together with all that they work with.
func (r *gosecRun) load(build goBuild, patterns []string) (changed, related []*packages.Package, err error) {
	var paths []string
	for _, pattern := range patterns {
		paths = append(paths, path.Join(toolchain.Source, pattern))
	}
	isChanged := func(pkg *packages.Package) bool { return build.loose || slices.Contains(paths, pkg.Dir) }
	config := packages.Config{
		Mode: listMode, Dir: build.module, BuildFlags: []string{"-tags=" + build.tags, "-overlay=" + r.overlay},
		Env: append(os.Environ(), build.env()...),
	}
	wanted := paths
	if !build.loose {
		wanted = append([]string{"./..."}, paths...)
	}
	listed, err := packages.Load(&config, wanted...)
	if err != nil {
		return nil, nil, err
	}
	if !build.loose {
		helpers, shippedHelpers := testHelpers(listed, isChanged)
		maps.Copy(r.testHelpers, helpers)
		paths = append(paths, shippedHelpers...) // which now count as changed
	}
	related, err = loadTypes(config, relatedPackages(listed, isChanged))
	changed = slices.DeleteFunc(slices.Clone(related), func(pkg *packages.Package) bool { return !isChanged(pkg) })
	return changed, related, err
}

var (
	gosecTrouble  = regexp.MustCompile(`(?m)^(Error|Panic) .*`)
	cgoOrigin     = regexp.MustCompile(`(?m)^//line (` + toolchain.Source + `/.*\.go):1:1$`)
	lineDirective = regexp.MustCompile(`(?m)^//line |/\*line `)
)

// parseAsWritten keeps a file from claiming to be another with //line. It also gives cgo's
// translation of a file that file's name, without which gosec would pass over it.
func parseAsWritten(fset *token.FileSet, name string, src []byte) (*ast.File, error) {
	if strings.HasPrefix(name, toolchain.Source+"/") {
		src = []byte(strings.NewReplacer("//line ", "//LINE ", "/*line ", "/*LINE ").Replace(string(src)))
	} else if origin := cgoOrigin.FindSubmatch(src); origin != nil {
		name = string(origin[1])
		// In the translation, the file's own directives cannot be told from cgo's.
		if written, err := os.ReadFile(name); err != nil || lineDirective.Match(written) {
			return nil, cmp.Or(err,
				fmt.Errorf("%s has both cgo and a line directive, so its findings cannot be placed; "+
					"remove the directive", name))
		}
	}
	return parser.ParseFile(fset, name, src, parser.AllErrors|parser.ParseComments)
}

func (r *gosecRun) collect(analyzer *gosec.Analyzer) {
	issues, _, _ := analyzer.Report()
	for _, issue := range issues {
		if !strings.HasPrefix(issue.File, toolchain.Source+"/") {
			continue // cgo's own code
		}
		f := scan.Finding{Tool: "gosec", Rule: issue.RuleID, File: scan.Relative(issue.File), Message: issue.What}
		var last int
		_, _ = fmt.Sscanf(issue.Line, "%d-%d", &f.Line, &last) // most have one number
		f.Code = r.source.Code(f.File, f.Line, last)
		f.Severity, f.Fix = weighGosec(f, scan.Severity(strings.ToLower(issue.Severity.String())))
		if !slices.Contains(r.findings, f) {
			r.findings = append(r.findings, f)
		}
	}
}
