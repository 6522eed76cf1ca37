package golang

import (
	"cmp"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"wintermute/internal/pipeline/scan"
)

// sink is a kind of use that a request must not decide.
type sink struct {
	rule, what, fix string
	// narrow, if set, knows the operations that make text safe for this use. For such a value it returns true, and
	// the inputs that still matter.
	narrow func(ssa.Value) (inputs []ssa.Value, narrowed bool)
}

var (
	pathSink     = &sink{"request-to-path", "this path", fixes.For("G703"), narrowPath}
	urlSink      = &sink{"request-to-url", "the host of this URL", fixes.For("G704"), narrowURL}
	htmlSink     = &sink{"request-to-html", "this HTML", fixes.For("G705"), narrowEscaped}
	sqlSink      = &sink{"request-to-sql", "this SQL text", fixes.For("G701"), nil}
	redirectSink = &sink{"request-to-redirect", "which site this redirects to", fixes.For("G710"), narrowRedirect}
	programSink  = &sink{"request-to-program", "which program runs", fixes.For("G702"), nil}

	takesPaths = regexp.MustCompile(`^(os|io/ioutil)\.(Open|OpenFile|Create|ReadFile|WriteFile|ReadDir|Remove|` +
		`RemoveAll|Rename|Mkdir|MkdirAll|Chmod|Truncate|Link|Symlink)$`)
	// urlArgument says which argument of a function is a URL. A receiver counts as the first.
	urlArgument = map[string]int{
		"net/http.Get": 0, "net/http.Head": 0, "net/http.Post": 0, "net/http.PostForm": 0,
		"(*net/http.Client).Get": 1, "(*net/http.Client).Head": 1, "(*net/http.Client).Post": 1,
		"(*net/http.Client).PostForm": 1, "net/http.NewRequest": 1, "net/http.NewRequestWithContext": 2,
	}
	runsSQL = regexp.MustCompile(`^(Query|QueryRow|Queryx|QueryRowx|Exec|MustExec|Prepare|Raw)(Context)?$`)
	// takesFragment matches GORM's methods that take a piece of SQL.
	takesFragment = regexp.MustCompile(`^(Where|Or|Not|Order|Having)$`)
	sqlLibrary    = regexp.MustCompile(`database/sql|jackc/pgx|jmoiron/sqlx|gorm\.io/gorm`)
	writesText    = regexp.MustCompile(
		`^(fmt\.Fprint.*|io\.WriteString|\((io\.Writer|net/http\.ResponseWriter)\)\.Write)$`)
	htmlTag = regexp.MustCompile(`</[a-z][a-z0-9]*>|<(a|img|input|br|p|div|h\d)[ >]|^text/html`)
)

// sinkOf returns the kind of sink that a call is, or nil, and the arguments that matter.
func (p *program) sinkOf(call ssa.CallInstruction) (*sink, []ssa.Value) {
	name, arguments := nameOf(call), argumentsOf(call)
	texts := slices.DeleteFunc(slices.Clone(arguments), func(v ssa.Value) bool { return !isString(v.Type()) })
	if index, ok := urlArgument[name.full]; ok && !p.guardsDialer(call.Parent().Pkg) {
		return urlSink, arguments[index : index+1]
	}
	if index, ok := programArgument[name.full]; ok {
		return programSink, arguments[index : index+1]
	}
	isFramework := len(arguments) > 0 && isRequest(arguments[0].Type()) && name.pkg != "net/http"
	switch {
	case takesPaths.MatchString(name.full):
		return pathSink, texts
	case name.full == "net/http.ServeFile":
		return servedPathSink, texts
	case name.full == "net/http.Redirect":
		return redirectSink, texts
	case isFramework && len(texts) > 0 && scan.Listed(name.name, "File FileAttachment Attachment SendFile Download "+
		"SaveUploadedFile SaveFile"):
		return pathSink, texts[:1]
	case isFramework && name.name == "Redirect":
		return redirectSink, texts
	case isFramework && scan.Listed(name.name, "HTML HTMLBlob Data SendString") && p.holdsHTML(arguments[1:]):
		return htmlSink, slices.DeleteFunc(slices.Clone(arguments[1:]), func(v ssa.Value) bool {
			return types.IsInterface(v.Type()) // the data of a template
		})
	case takesFragment.MatchString(name.name) && sqlLibrary.MatchString(name.pkg) && len(arguments) > 1:
		if fragment, ok := arguments[1].(*ssa.MakeInterface); ok && isString(fragment.X.Type()) {
			return sqlSink, arguments[1:2]
		}
	case scan.Listed(name.name, "Get Select GetContext SelectContext") && strings.HasSuffix(name.pkg, "/sqlx") &&
		len(texts) > 0:
		return sqlSink, texts[:1]
	case runsSQL.MatchString(name.name) && len(texts) > 0 && call.Common().StaticCallee() != nil:
		if sqlLibrary.MatchString(name.pkg) {
			return sqlSink, texts[:1]
		}
	case runsSQL.MatchString(name.name) && len(texts) > 0:
		// An interface of the project's own shows its library in the types that it returns.
		if sqlLibrary.MatchString(name.pkg + call.Common().Signature().String()) {
			return sqlSink, texts[:1]
		}
	case writesText.MatchString(name.full) && p.writesHTML(call):
		return htmlSink, arguments[1:]
	case name.pkg == "text/template" && scan.Listed(name.name, "Execute ExecuteTemplate"):
		if mentions(call.Parent(), "text/html") { // which this package does not escape for
			return htmlSink, withFields(arguments[len(arguments)-1])
		}
	}
	return nil, nil
}

// withFields returns a template's data and, if that is a struct which is written out, the values of its fields.
func withFields(data ssa.Value) []ssa.Value {
	values := []ssa.Value{data}
	boxed, ok := data.(*ssa.MakeInterface)
	if !ok {
		return values
	}
	for _, field := range users[*ssa.FieldAddr](cmp.Or(loadedFrom(boxed.X), boxed.X)) {
		for _, store := range users[*ssa.Store](field) {
			values = append(values, store.Val)
		}
	}
	return values
}

// guardsDialer reports whether a package sets a dialer's Control, which is how a service that must fetch any URL
// keeps away from private addresses.
func (p *program) guardsDialer(pkg *ssa.Package) bool {
	for _, stores := range p.stores {
		for _, store := range stores {
			if store.Parent().Pkg == pkg && strings.HasPrefix(fieldName(store.Addr), "net.Control") {
				return true
			}
		}
	}
	return false
}

// writesHTML reports whether a call may write HTML tags to a response that is not declared to be plain text.
func (p *program) writesHTML(call ssa.CallInstruction) bool {
	arguments := argumentsOf(call)
	toResponse, asText := false, false
	t := trace{program: p, visit: func(v ssa.Value, _ route) bool {
		if isResponseWriter(v) {
			toResponse = true
			asText = asText || mentions(v.Parent(), "text/plain")
		}
		_, isParameter := v.(*ssa.Parameter)
		_, isConverted := v.(*ssa.ChangeInterface)
		return isParameter || isConverted
	}}
	t.follow(arguments[0], route{})
	if !toResponse || asText {
		return false
	}
	return p.holdsHTML(arguments[1:]) || mentions(call.Parent(), "text/html") && nameOf(call).pkg == "fmt"
}

func (p *program) holdsHTML(values []ssa.Value) bool {
	texts, _ := p.constants(route{}, values...)
	return slices.ContainsFunc(texts, htmlTag.MatchString)
}

// mentions reports whether a function has a constant that starts with the prefix.
func mentions(function *ssa.Function, prefix string) bool {
	if function == nil {
		return false
	}
	for _, block := range function.Blocks {
		for _, instruction := range block.Instrs {
			for _, operand := range instruction.Operands(nil) {
				if text, _ := constantText(*operand); strings.HasPrefix(text, prefix) {
					return true
				}
			}
		}
	}
	return false
}

// escapes matches the functions of passesText whose result has no slash, quote or angle bracket.
var escapes = regexp.MustCompile(`^(net/url\.(Query|Path)Escape|\(net/url\.Values\)\.Encode|.*\.EncodeToString)$`)

func narrowEscaped(v ssa.Value) ([]ssa.Value, bool) {
	call, ok := v.(*ssa.Call)
	return nil, ok && escapes.MatchString(nameOf(call).full)
}

// fieldName returns the name of the field that a value is the address of, with its package, or "".
func fieldName(v ssa.Value) string {
	address, ok := v.(*ssa.FieldAddr)
	if !ok {
		return ""
	}
	field := fieldOf(address.X, address.Field)
	if field.Pkg() == nil {
		return ""
	}
	return field.Pkg().Path() + "." + field.Name()
}

func narrowPath(v ssa.Value) ([]ssa.Value, bool) {
	call, ok := v.(*ssa.Call)
	if !ok {
		return nil, fieldName(v) == "mime/multipart.Filename" // which Go has cut to its last element
	}
	switch nameOf(call).full {
	case "path.Base", "path/filepath.Base", "path.Ext", "path/filepath.Ext":
		return nil, true
	case "path.Clean", "path/filepath.Clean", "path.Join", "path/filepath.Join":
		// A path that starts at the root loses every ".." when it is cleaned.
		start := spread(call.Call.Args[0])[0]
		if joined, ok := start.(*ssa.BinOp); ok {
			start = joined.X
		}
		prefix, _ := constantText(start)
		return nil, prefix == "/"
	}
	return narrowEscaped(v)
}

// servedPathSink allows for ServeFile itself refusing a request whose path has "..".
var servedPathSink = &sink{pathSink.rule, pathSink.what, pathSink.fix, func(v ssa.Value) ([]ssa.Value, bool) {
	if fieldName(v) == "net/url.Path" {
		return nil, true
	}
	return narrowPath(v)
}}

var (
	// fixesHost matches the start of a URL that takes in all of the host, and opensHost one that ends within it.
	fixesHost = regexp.MustCompile(`^\w+://[^/?%]+[/?]`)
	opensHost = regexp.MustCompile(`^(\w+://[^/?%]*)?($|%)`)
)

// narrowURL keeps the parts of a URL that can decide its host.
func narrowURL(v ssa.Value) ([]ssa.Value, bool) {
	switch made := v.(type) {
	case *ssa.BinOp:
		if start, ok := constantText(made.X); ok && opensHost.MatchString(start) {
			return []ssa.Value{made.Y}, true
		}
		return []ssa.Value{made.X}, true
	case *ssa.Call:
		arguments := argumentsOf(made)
		switch nameOf(made).full {
		case "fmt.Sprintf":
			if format, ok := constantText(arguments[0]); ok && opensHost.MatchString(format) {
				return spread(arguments[1])[:1], true
			}
			return arguments[:1], true
		case "net/url.JoinPath", "(*net/url.URL).JoinPath", "strings.Replace", "strings.ReplaceAll":
			return arguments[:1], true
		}
	}
	return nil, false
}

// narrowRedirect is narrowURL, but lets a handler redirect to a form of the URL that it was asked for.
func narrowRedirect(v ssa.Value) ([]ssa.Value, bool) {
	if scan.Listed(fieldName(v), "net/url.Path net/http.RequestURI net/http.Host net/http.Header") {
		return nil, true
	}
	if call, ok := v.(*ssa.Call); ok && scan.Listed(nameOf(call).name, "RequestURI EscapedPath Referer String") {
		return nil, true
	}
	return narrowURL(v)
}
