package golang

import (
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
	"wintermute/internal/pipeline/toolchain"
)

// mayHoldFlow matches the imports without which no rule in flows.go can have a source, or a sink that needs none.
var mayHoldFlow = regexp.MustCompile(`^(net/http|os/exec|database/sql|html/template)$|` +
	`gin-gonic/gin|labstack/echo|gofiber/fiber|` + sqlLibrary.String())

// scanFlows adds the flows in some packages.
func (r *gosecRun) scanFlows(loaded []*packages.Package) {
	// Where gosec vetoes a line, the first flow to that line is the same flaw.
	vetoed := map[string]bool{}
	for _, f := range r.findings {
		if f.Tool == "gosec" && f.Blocks() {
			vetoed[fmt.Sprint(f.File, ":", f.Line)] = true
		}
	}
	for _, found := range newProgram(loaded).flows() {
		position := found.at.Parent().Prog.Fset.Position(found.at.Pos())
		file := scan.Relative(position.Filename)
		place := fmt.Sprint(file, ":", position.Line)
		f := scan.Finding{
			Tool: "flow", Rule: found.rule, Severity: scan.High, File: file, Line: position.Line,
			Message: found.message, Code: r.source.Code(file, position.Line, position.Line), Fix: found.fix,
		}
		inProject := strings.HasPrefix(position.Filename, toolchain.Source+"/")
		if inProject && !vetoed[place] && !slices.Contains(r.findings, f) {
			r.findings = append(r.findings, f)
		}
		delete(vetoed, place)
	}
}

// relatedPackages returns the packages of a module that end up in one program with a changed one: those that import
// it, however indirectly, and all that these import. It returns only the changed if they cannot hold a flow.
func relatedPackages(module []*packages.Package, isChanged func(*packages.Package) bool) []*packages.Package {
	imports, importers := map[string][]string{}, map[string][]string{}
	var start []string
	for _, pkg := range module {
		imports[pkg.ID] = slices.Collect(maps.Keys(pkg.Imports))
		for imported := range pkg.Imports {
			importers[imported] = append(importers[imported], pkg.ID)
		}
		if isChanged(pkg) {
			start = append(start, pkg.ID)
		}
	}
	all := reachable(imports, reachable(importers, start))
	if !slices.ContainsFunc(all, mayHoldFlow.MatchString) {
		all = start
	}
	return slices.DeleteFunc(module, func(pkg *packages.Package) bool { return !slices.Contains(all, pkg.ID) })
}

// looksLikeTests matches a folder whose name has "test" as a word. The name of a library may be that loose, since
// its importers show whether it is shipped.
var looksLikeTests = regexp.MustCompile(`(^|[/_-])(tests?|e2e)[/_-]`)

// isNamedForTests reports whether a package is named or placed like a helper of tests, such as "e2e" or "servertest".
// Test data is left out, since go does not list it.
func isNamedForTests(pkg *packages.Package) bool {
	dir := scan.Relative(pkg.Dir) + "/"
	switch {
	case project.Under(dir, "testdata"):
		return false
	case pkg.Name == "main": // nothing imports a program, so only its place tells a test's from cmd/speed-test
		return scan.IsTestFile(dir + "main.go")
	}
	return scan.IsTestFile(dir) || looksLikeTests.MatchString(dir) ||
		strings.HasSuffix(dir, "test/") && pkg.Imports["testing"] != nil
}

// testHelpers reports, by folder, which packages are named for tests and imported by no other kind of package.
//
// It also returns the folders of those that have such a name but are shipped, as far as a changed package imports
// them. The change may be what ships them, and then their flaws are new.
func testHelpers(
	module []*packages.Package, isChanged func(*packages.Package) bool,
) (helpers map[string]bool, shippedHelpers []string) {
	imports := map[string][]string{}
	var shipped, changed []string
	for _, pkg := range module {
		imports[pkg.ID] = importsOnAnySystem(pkg)
		if !isNamedForTests(pkg) {
			shipped = append(shipped, pkg.ID)
		}
		if isChanged(pkg) {
			changed = append(changed, pkg.ID)
		}
	}
	shipped = reachable(imports, shipped)
	imported := reachable(imports, changed)
	helpers = map[string]bool{}
	for _, pkg := range module {
		isShipped := slices.Contains(shipped, pkg.ID)
		helpers[scan.Relative(pkg.Dir)] = !isShipped
		if isShipped && isNamedForTests(pkg) && slices.Contains(imported, pkg.ID) {
			shippedHelpers = append(shippedHelpers, pkg.Dir)
		}
	}
	return helpers, shippedHelpers
}

// importsOnAnySystem returns what a package imports, also in the files that this build leaves out.
func importsOnAnySystem(pkg *packages.Package) []string {
	all := slices.Collect(maps.Keys(pkg.Imports))
	for _, file := range pkg.IgnoredFiles {
		syntax, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil || strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, imported := range syntax.Imports {
			all = append(all, strings.Trim(imported.Path.Value, "\"`"))
		}
	}
	return all
}

// reachable lists, in order, the nodes of a graph that can be reached from some, and those themselves.
func reachable(edges map[string][]string, from []string) []string {
	seen := map[string]bool{}
	var visit func([]string)
	visit = func(nodes []string) {
		for _, node := range nodes {
			if !seen[node] {
				seen[node] = true
				visit(edges[node])
			}
		}
	}
	visit(from)
	return slices.Sorted(maps.Keys(seen))
}
