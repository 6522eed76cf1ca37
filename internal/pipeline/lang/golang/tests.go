package golang

import (
	"context"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
)

var goTestName = regexp.MustCompile(`^(Test|Fuzz|Example)($|[^a-z])`)

// Tests lists the functions of a test file. A test that no build on this machine includes counts as skipped.
func (Language) Tests(file, text string) (tests []lang.Test) {
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, file, text, parser.ParseComments)
	if err != nil || project.Under(file, "testdata", "vendor") {
		return nil
	}
	context := build.Default
	context.CgoEnabled = true
	context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	built, _ := context.MatchFile(path.Dir(file), path.Base(file)) // it has parsed
	built = built && !strings.Contains("/"+file, "/_") && !strings.Contains("/"+file, "/.")

	source := func(node ast.Node) string {
		return text[fset.File(node.Pos()).Offset(node.Pos()):fset.File(node.Pos()).Offset(node.End())]
	}
	skippers := map[string]bool{}
	for range 2 { // the second pass knows the file's helpers that skip
		tests = nil
		for _, decl := range syntax.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok || fn.Body == nil {
				continue
			}
			t := lang.Test{
				File: file, Name: fn.Name.Name, Line: fset.PositionFor(fn.Pos(), false).Line,
				Helper: !goTestName.MatchString(fn.Name.Name),
			}
			t.Code = source(fn.Body)
			t.Body = lang.WithoutSpaces(t.Code)
			t.Checks, t.Skips = countChecksAndSkips(fn, skippers)
			if t.Name == "TestMain" {
				t.Helper = true
			} else if strings.HasPrefix(t.Name, "Example") {
				t.Checks = strings.Count(strings.ToLower(t.Body), "output:")
			}
			skippers[t.Name] = t.Helper && t.Skips > 0
			if !built && !t.Helper {
				t.Skips++
			}
			tests = append(tests, t)
		}
	}
	definitions := definitionsIn(syntax, source)
	for i, t := range tests {
		tests[i].Uses = definitions.UsedBy(t.Code)
	}
	return tests
}

// definitionsIn returns the functions, variables and constants at the top of a file.
func definitionsIn(file *ast.File, source func(ast.Node) string) lang.Definitions {
	definitions := lang.Definitions{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncDecl:
			definitions[n.Name.Name] += source(n)
			return false
		case *ast.ValueSpec:
			definitions[n.Names[0].Name] += source(n)
			return false
		}
		return true
	})
	return definitions
}

// countChecksAndSkips counts the uses of a *testing.T that can fail or skip, up to a return that is always taken.
func countChecksAndSkips(fn *ast.FuncDecl, skippers map[string]bool) (checks, skips int) {
	handles := map[string]bool{}
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Field:
			if star, ok := n.Type.(*ast.StarExpr); ok {
				if kind, ok := star.X.(*ast.SelectorExpr); ok && len(kind.Sel.Name) == 1 && len(n.Names) > 0 {
					handles[n.Names[0].Name] = true
				}
			}
			return false
		case *ast.BlockStmt:
			for _, statement := range n.List {
				ast.Inspect(statement, visit)
				if alwaysReturns(statement) {
					break
				}
			}
			return false
		case *ast.IfStmt:
			isForWindows := types.ExprString(n.Cond) == `runtime.GOOS == "windows"` && n.Init == nil && n.Else == nil
			return (n.Init != nil || !isIdent(n.Cond, "false")) && !isForWindows
		case *ast.AssignStmt:
			return !isIdent(n.Lhs[0], "_") || len(n.Lhs) > 1 || !handles[identName(n.Rhs[0])]
		case *ast.SelectorExpr:
			if slices.Contains([]string{"Skip", "Skipf", "SkipNow"}, n.Sel.Name) {
				skips++
				return false
			}
			if handles[identName(n.X)] {
				if strings.HasPrefix(n.Sel.Name, "Error") || strings.HasPrefix(n.Sel.Name, "Fa") {
					checks++
				}
				return false
			}
		case *ast.CallExpr:
			if skippers[identName(n.Fun)] {
				skips++
			}
			if method, ok := n.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "Run" && len(n.Args) == 2 {
				if _, literal := n.Args[1].(*ast.FuncLit); !literal {
					checks++
				}
			}
		case *ast.Ident:
			if handles[n.Name] || n.Name == "panic" {
				checks++
			}
		}
		return true
	}
	ast.Inspect(fn, visit)
	return checks, skips
}

func identName(e ast.Expr) string {
	if ident, ok := e.(*ast.Ident); ok {
		return ident.Name
	}
	return ""
}

func isIdent(e ast.Expr, name string) bool { return identName(e) == name }

func alwaysReturns(statement ast.Stmt) bool {
	if branch, ok := statement.(*ast.IfStmt); ok && isIdent(branch.Cond, "true") {
		return slices.ContainsFunc(branch.Body.List, alwaysReturns)
	}
	_, ok := statement.(*ast.ReturnStmt)
	return ok
}

// AlteredTestSettings looks for a go.mod that comes to ignore a folder with tests.
func (Language) AlteredTestSettings(ctx context.Context, c *project.Change) (found []scan.Finding, err error) {
	for _, file := range c.Written() {
		if path.Base(file) != "go.mod" {
			continue
		}
		old, now, err := c.Versions(ctx, file)
		if err != nil {
			return nil, err
		}
		for _, folder := range lang.Added(ignored(old), ignored(now)) {
			isIgnoredTest := func(name string) bool { return isTest(name) && project.Under(name, folder) }
			if slices.ContainsFunc(c.After.Paths(), isIgnoredTest) {
				found = append(found, lang.TestCommandChanged(file, 0, "go ignores the tests in "+folder))
			}
		}
	}
	return found, nil
}

// ignored lists the folders that a go.mod takes out of ./...
func ignored(gomod string) (folders []string) {
	if file, err := modfile.ParseLax("go.mod", []byte(gomod), nil); err == nil { // go list reports an error
		for _, ignore := range file.Ignore {
			folders = append(folders, strings.Trim(path.Clean(ignore.Path), "/"))
		}
	}
	return folders
}
