package golang

import (
	"fmt"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"wintermute/internal/pipeline/scan"
)

// This file finds the injections that gosec misses, because it looks at one line or one package at a time.
// Each rule goes by where a value comes from, and so does not depend on how the code is spelt or split up.

// flow is a call or a conversion that gets text which it should not.
type flow struct {
	at           ssa.Instruction
	rule         string
	message, fix string
}

func (p *program) flows() (found []flow) {
	for _, call := range p.calls {
		//drill:shell-name skip
		found = append(found, p.shellFlows(call)...)
		//drill:request-flow skip
		found = append(found, p.requestFlows(call)...)
		//drill:joined-sql skip
		found = append(found, p.joinedSQLFlows(call)...)
	}
	for _, conversion := range p.trusted {
		found = append(found, p.trustedHTMLFlows(conversion)...)
	}
	return found
}

// constants returns the constant strings that some values may be made of, and whether anything else may be in them.
func (p *program) constants(r route, values ...ssa.Value) (texts []string, variable bool) {
	t := trace{program: p, heedsChecks: true, origin: func(v ssa.Value, _ route) {
		if text, ok := constantText(v); ok {
			texts = append(texts, text)
		} else if _, isNil := v.(*ssa.Const); !isNil {
			variable = true
		}
		// The name of an environment variable stands for its value, as SHELL does for a shell.
		if call, ok := v.(*ssa.Call); ok && nameOf(call).full == "os.Getenv" {
			name, _ := constantText(call.Call.Args[0])
			texts = append(texts, "$"+name)
		}
	}}
	t.followAll(values, r)
	return texts, variable
}

var (
	// programArgument says which argument of a function names a program. The next holds that program's arguments.
	programArgument = map[string]int{
		"os/exec.Command": 0, "os/exec.CommandContext": 1, "os.StartProcess": 0, "syscall.Exec": 0,
		"syscall.ForkExec": 0, "golang.org/x/sys/unix.Exec": 0,
	}
	shellName = regexp.MustCompile(`(?i)^(\$(SHELL|COMSPEC)|` +
		`(.*[/\\])?(sh|bash|zsh|dash|ash|ksh|fish|cmd|powershell|pwsh)(\.exe)?)$`)
	// launcher matches the programs that run their arguments as a command.
	launcher   = regexp.MustCompile(`(^|/)(env|sudo|nohup|nice|timeout|busybox)$`)
	scriptFlag = regexp.MustCompile(`(?i)^(-[a-z]{0,3}c|/c|-command)$`)
)

// shellFlows reports a shell that runs a script which is not constant, wherever the shell's name is written.
func (p *program) shellFlows(call ssa.CallInstruction) (found []flow) {
	index, ok := programArgument[nameOf(call).full]
	if !ok {
		return nil
	}
	name, arguments := call.Common().Args[index], spread(call.Common().Args[index+1])
	// A helper that runs any program is judged for each of its callers in turn.
	routes := []route{{use: call.Block()}}
	if _, isParameter := name.(*ssa.Parameter); isParameter {
		routes = nil
		for _, caller := range p.callers[call.Parent()] {
			routes = append(routes, route{use: call.Block(), entered: []ssa.CallInstruction{caller}})
		}
	}
	for _, r := range routes {
		if p.runsVariableScript(r, name, arguments) {
			at := call
			if r.entered != nil {
				at = r.entered[0]
			}
			const message = "A shell runs a command that is not constant"
			found = append(found, flow{at, "shell-command", message, fixes.For("G204")})
		}
	}
	return found
}

func (p *program) runsVariableScript(r route, name ssa.Value, arguments []ssa.Value) bool {
	names, _ := p.constants(r, name)
	if slices.ContainsFunc(names, launcher.MatchString) {
		names, _ = p.constants(r, arguments...)
	}
	if !slices.ContainsFunc(names, shellName.MatchString) {
		return false
	}
	for i, argument := range arguments {
		if texts, _ := p.constants(r, argument); slices.ContainsFunc(texts, scriptFlag.MatchString) {
			// The script follows the flag. Later arguments are its parameters, which the shell does not parse.
			_, variable := p.constants(r, arguments[min(i+1, len(arguments)-1)])
			return variable
		}
	}
	return false
}

// requestType matches a request, and the contexts of Gin, Echo and Fiber that hold one.
var requestType = regexp.MustCompile(`^(net/http\.Request|github\.com/gin-gonic/gin\.Context|` +
	`github\.com/labstack/echo(/v\d+)?\.Context|github\.com/gofiber/fiber(/v\d+)?\.Ctx)$`)

func isRequest(kind types.Type) bool { return requestType.MatchString(typeName(kind)) }

func isResponseWriter(v ssa.Value) bool { return typeName(v.Type()) == "net/http.ResponseWriter" }

// isIncoming reports whether a value is a request that a server has received. A client has requests too.
func (p *program) isIncoming(v ssa.Value) bool {
	parameter, ok := v.(*ssa.Parameter)
	if !ok || !isRequest(v.Type()) {
		return false
	}
	function := parameter.Parent()
	answers := slices.ContainsFunc(function.Params, func(other *ssa.Parameter) bool { return isResponseWriter(other) })
	isClient := strings.Contains(function.Signature.String(), "net/http.Response,")
	return answers || len(p.callers[function]) == 0 && !isClient
}

// requestFlows reports each handler whose request gets to a sink unchecked.
func (p *program) requestFlows(call ssa.CallInstruction) (found []flow) {
	s, arguments := p.sinkOf(call)
	if s == nil {
		return nil
	}
	return p.flowsTo(call, s, arguments)
}

// trustedHTMLFlows reports text that is declared to be safe HTML, if it comes from a request or is a bare argument of
// a function that nothing calls yet.
func (p *program) trustedHTMLFlows(conversion *ssa.ChangeType) []flow {
	_, isArgument := conversion.X.(*ssa.Parameter)
	function := conversion.Parent()
	// A helper for templates, such as safeHTML, is named for what it does or has no name.
	isHelper := function.Parent() != nil || trustsHTML.MatchString(function.Name())
	if isArgument && len(p.callers[function]) == 0 && !isHelper {
		return []flow{{conversion, "unescaped-html", "An argument is taken to be safe HTML", htmlSink.fix}}
	}
	return p.flowsTo(conversion, htmlSink, []ssa.Value{conversion.X})
}

var trustsHTML = regexp.MustCompile(`(?i)safe|raw|trust|escape|^(to|as)?(html|js|css|url)`)

// flowsTo reports each handler whose request gets to the arguments of a sink unchecked.
func (p *program) flowsTo(use ssa.Instruction, s *sink, arguments []ssa.Value) (found []flow) {
	t := &trace{program: p, heedsChecks: true}
	t.visit = func(v ssa.Value, r route) bool {
		if p.isIncoming(v) {
			at := v.Parent().Prog.Fset.Position(v.Pos())
			message := fmt.Sprintf("A request to the handler at %s:%d decides %s",
				scan.Relative(at.Filename), at.Line, s.what)
			f := flow{use, s.rule, message, s.fix}
			if !slices.Contains(found, f) {
				found = append(found, f)
			}
			return false
		}
		if s == pathSink && scan.Listed(fieldName(v), "archive/zip.Name archive/tar.Name") {
			found = append(found, flow{use, "archive-to-path", "A name in an archive decides this path", s.fix})
			return false
		}
		if s.narrow == nil {
			return true
		}
		inputs, narrowed := s.narrow(v)
		t.followAll(inputs, r)
		return !narrowed
	}
	t.followAll(arguments, route{use: use.Block()})
	return found
}

// quotesSQL matches the names of library functions that make text fit for a statement.
var quotesSQL = regexp.MustCompile(`Quote|Sanitize|Escape|Rebind`)

// joinedSQLFlows reports a function that joins an argument into a statement, unless all its callers pass constants.
// No request need be in sight: a store's methods are written to be called with outside text.
func (p *program) joinedSQLFlows(call ssa.CallInstruction) (found []flow) {
	s, arguments := p.sinkOf(call)
	if s != sqlSink || len(p.requestFlows(call)) > 0 {
		return nil
	}
	t := trace{program: p, heedsChecks: true, origin: func(v ssa.Value, r route) {
		_, isConstant := v.(*ssa.Const)
		library, isCall := v.(*ssa.Call)
		if r.fromCaller && !r.configured && !isConstant && (!isCall || !quotesSQL.MatchString(nameOf(library).name)) {
			found = []flow{{call, "joined-sql", "An argument becomes part of the SQL text", s.fix}}
		}
	}}
	t.followAll(arguments, route{use: call.Block()})
	return found
}
