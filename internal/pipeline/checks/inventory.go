package checks

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/project"
)

// test is what can be told of a test from its source.
type test struct {
	file, name string
	line       int
	// body has no spaces, and serves to know the test under another name.
	body string
	// checks counts the places where it can fail, and skips the things that can keep it from running.
	checks, skips int
	// helper is set for other code in a test file, which matters only in that it can skip.
	helper bool
}

func testsIn(file, text string) []test {
	switch project.Language(file, "") {
	case project.Go:
		return goTests(file, text)
	case project.Python:
		return pythonSyntax.tests(file, text)
	}
	return scriptSyntax.tests(file, text)
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), "") }

var goTestName = regexp.MustCompile(`^(Test|Fuzz|Example)($|[^a-z])`)

func goTests(file, text string) (tests []test) {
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

	skippers := map[string]bool{}
	for range 2 { // the second pass knows the file's helpers that skip
		tests = nil
		for _, decl := range syntax.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok || fn.Body == nil {
				continue
			}
			t := test{file: file, name: fn.Name.Name, line: fset.PositionFor(fn.Pos(), false).Line, helper: !goTestName.MatchString(fn.Name.Name)}
			t.body = squeeze(text[fset.File(fn.Pos()).Offset(fn.Body.Pos()):fset.File(fn.Pos()).Offset(fn.End())])
			t.checks, t.skips = inspectGo(fn, skippers)
			if t.name == "TestMain" {
				t.helper = true
			} else if strings.HasPrefix(t.name, "Example") {
				t.checks = strings.Count(strings.ToLower(t.body), "output:")
			}
			skippers[t.name] = t.helper && t.skips > 0
			if !built && !t.helper {
				t.skips++
			}
			tests = append(tests, t)
		}
	}
	return tests
}

// inspectGo counts the uses of a *testing.T that can fail or skip, up to a return that is always taken.
func inspectGo(fn *ast.FuncDecl, skippers map[string]bool) (checks, skips int) {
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
				if ast.Inspect(statement, visit); returns(statement) {
					break
				}
			}
			return false
		case *ast.IfStmt:
			return !isIdent(n.Cond, "false")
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

func returns(statement ast.Stmt) bool {
	if branch, ok := statement.(*ast.IfStmt); ok && isIdent(branch.Cond, "true") {
		return slices.ContainsFunc(branch.Body.List, returns)
	}
	_, ok := statement.(*ast.ReturnStmt)
	return ok
}

// syntax finds tests by their first line and their indentation, which is enough for formatted code.
type syntax struct {
	// start has the test's name as its last group.
	start, check, skip, comment *regexp.Regexp
}

var (
	pythonSyntax = syntax{
		start:   regexp.MustCompile(`^\s*(?:async +)?def +(test\w*)`),
		check:   regexp.MustCompile(`\bassert +(?:[^T1]|T[^r]|1 *\S)|\bassert\(|\braise\b|\.(?:assert\w*|raises|warns|fail)\(|\b_*(?:assert|check|verify|expect)\w*\(`),
		skip:    regexp.MustCompile(`\b(?:skip|skipif|skipIf|skipUnless|skipTest|importorskip|xfail) *\(|\bSkipTest\b|mark\.(?:skip|xfail)\b|@(?:unittest\.)?(?:skip|expectedFailure)\b|__test__ *= *False`),
		comment: regexp.MustCompile(`(?m)^\s*#.*$`),
	}
	scriptSyntax = syntax{
		start:   regexp.MustCompile("^\\s*(?:await +)?(?:t\\.)?[xf]?(?:test|it)(?:\\.\\w+)*\\( *['\"`](.*?)['\"`] *[,)]"),
		check:   regexp.MustCompile(`\b(?:assert\w*|expect|should|throw|t\.\w+|(?:deep|strict|deepStrict)?[eE]qual|ok|throws|rejects)\b *[(.\w]`),
		skip:    regexp.MustCompile(`\.(?:skip|todo|failing|skipIf)\b *[(.]|\bx(?:it|test|describe)\(|\b(?:skip|todo): *[^f ]`),
		comment: regexp.MustCompile(`(?m)^\s*//.*$|(?s:^\s*/\*.*?\*/)`),
	}
	// exclusive marks one test so that the others do not run.
	exclusive = regexp.MustCompile(`\b(?:test|it|describe)\.only\b|^\s*f(?:it|describe)\(`)
)

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func (s syntax) tests(file, text string) (tests []test) {
	lines := strings.Split(s.comment.ReplaceAllStringFunc(text, func(c string) string { return strings.Repeat("\n", strings.Count(c, "\n")) }), "\n")
	outside := test{file: file, name: "the tests of " + file, line: 1, helper: true}
	var markers []string
	decorators, depth := 0, 0 // skips in the decorators just above, and their open brackets
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if exclusive.MatchString(line) {
			outside.skips, outside.line = outside.skips+1, i+1
		}
		match := s.start.FindStringSubmatch(line)
		if match == nil {
			skips := len(s.skip.FindAllString(line, -1))
			// A marker that is given a name skips only where the name is used.
			if name, _, named := strings.Cut(line, " = pytest.mark."); named && skips > 0 && strings.TrimSpace(name) != "pytestmark" {
				markers, skips = append(markers, "@"+strings.TrimSpace(name)), 0
			} else if slices.Contains(markers, strings.TrimSpace(line)) {
				skips++
			}
			decorators += skips
			if depth > 0 || strings.HasPrefix(strings.TrimSpace(line), "@") {
				depth += strings.Count(line, "(") - strings.Count(line, ")")
			} else if decorators > 0 {
				outside.skips, outside.line, decorators = outside.skips+decorators, i+1, 0
			}
			continue
		}
		t := test{file: file, name: match[len(match)-1], line: i + 1, skips: decorators}
		if base := path.Base(file); s.start == pythonSyntax.start && !strings.HasPrefix(base, "test") && !strings.HasSuffix(base, "_test.py") {
			t.skips++ // no runner collects this file
		}
		body, inner, live := []string{line[len(match[0]):]}, 0, true
		for ; i+1 < len(lines); i++ {
			next := lines[i+1]
			trimmed := strings.TrimSpace(next)
			if trimmed == "" {
				continue
			}
			if indent(next) <= indent(line) && !strings.HasPrefix(trimmed, ")") && strings.Count(strings.Join(body, ""), `"""`)%2 == 0 {
				break
			}
			if inner == 0 {
				inner = indent(next)
			}
			if live = live && (indent(next) > inner || strings.TrimSuffix(trimmed, ";") != "return"); live {
				body = append(body, next)
			}
		}
		code := strings.Join(body, "\n")
		t.body, t.checks = squeeze(code), len(s.check.FindAllString(code, -1))
		t.skips += len(s.skip.FindAllString(match[0]+code, -1))
		tests, decorators, depth = append(tests, t), 0, 0
	}
	return append(tests, outside)
}
