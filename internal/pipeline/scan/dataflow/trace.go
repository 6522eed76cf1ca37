package dataflow

import (
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/scan"
)

// maxSteps and maxCalls bound the work for one sink.
const maxSteps, maxCalls = 5000, 6

// trace works out values for one use, such as "path".
type trace struct {
	*program
	use   string
	steps int
	// active holds the nodes under way, so that recursion ends.
	active map[*node]bool
}

// frame is how a trace came into a function.
type frame struct {
	// checked lists the spellings of the values that have passed a check.
	checked []string
	// call, if set, is the call whose result is wanted, function what it calls, and caller the frame of that call.
	call, function *node
	caller         *frame
	depth          int
}

// valueAt is valueOf for a node that is the start of a new path, which has passed its own checks.
func (t *trace) valueAt(n *node, f frame) value {
	f.checked = slices.Concat(f.checked, t.checkedBefore(n))
	return t.valueOf(n, f)
}

func (t *trace) valueOf(n *node, f frame) value {
	t.steps++
	if t.steps > maxSteps || t.active[n] || slices.Contains(f.checked, n.text()) {
		return unknown
	}
	t.active[n] = true
	defer delete(t.active, n)
	switch n.role {
	case roleString:
		return t.stringValue(n, f)
	case roleHole:
		return t.valueOf(n.child(0), f)
	case roleName, roleMember, roleIndex:
		return t.variableValue(n, f)
	case roleCall:
		return t.callValue(n, f)
	case roleBinary:
		return t.binaryValue(n, f)
	case roleChoice:
		return either(t.valueAt(n.child(1), f), t.valueAt(n.child(2), f))
	case roleChoiceIf:
		return either(t.valueAt(n.child(0), f), t.valueAt(n.child(2), f))
	case rolePair, roleAssign:
		return t.valueOf(n.child(-1), f)
	case roleGroup:
		return t.groupValue(n, n.children, f)
	}
	return unknown
}

func (t *trace) valuesOf(nodes []*node, f frame) (values []value) {
	for _, n := range nodes {
		values = append(values, t.valueOf(n, f))
	}
	return values
}

func (t *trace) groupValue(group *node, members []*node, f frame) value {
	v := unknown
	if group.first(roleLoop) != nil { // nothing shows which element of a comprehension comes first
		v.parts = []part{{value: unknown}}
	}
	for _, n := range members {
		key := ""
		if n.role == rolePair {
			key = n.key()
		} else if strings.HasPrefix(group.text(), "{") && !strings.HasSuffix(n.file.text[:n.start], "...") {
			key = n.text()
		}
		if n.role != roleLoop {
			v.parts = append(v.parts, part{key, t.valueOf(n, f)})
		}
	}
	return v
}

var opensString = regexp.MustCompile("^[a-zA-Z]*(\"\"\"|'''|[\"'`])")

func (t *trace) stringValue(n *node, f frame) value {
	opening := opensString.FindStringSubmatch(n.text())
	if opening == nil {
		return unknown
	}
	var pieces []value
	at := n.start + len(opening[0])
	for _, hole := range n.children {
		pieces = append(pieces, value{text: n.file.text[at:max(at, hole.start)]}, t.valueOf(hole, f))
		at = hole.end
	}
	return concat(append(pieces, value{text: n.file.text[at:max(at, n.end-len(opening[1]))]})...)
}

func (t *trace) binaryValue(n *node, f frame) value {
	switch n.operator() {
	case "+", "":
		values := t.valuesOf(n.children, f)
		if values[0].parts != nil {
			return value{text: unknownText, parts: asList(words(values))}
		}
		return concat(values...)
	case "/":
		return joinPath(t.valuesOf(n.children, f))
	case "%":
		return format(t.valueOf(n.child(0), f), t.valuesOf(n.children[1:], f))
	case "||", "??", "or":
		return either(t.valuesOf(n.children, f)...)
	case "&&", "and":
		return t.valueAt(n.child(1), f)
	}
	return unknown
}

func asList(values []value) (parts []part) {
	for _, v := range values {
		parts = append(parts, part{value: v})
	}
	return parts
}

func joinPath(values []value) value {
	var pieces []value
	for _, v := range values {
		pieces = append(pieces, value{text: "/"}, v)
	}
	return concat(pieces[min(1, len(pieces)):]...)
}

var placeholder = regexp.MustCompile(`%(?:\((\w+)\))?[srd]|\{(\w*)(?:[!:][^{}]*)?\}`)

// format fills a template, as Python's % and format do.
func format(template value, arguments []value) value {
	all, positional := either(arguments...), words(arguments)
	pieces, at := []value{{taints: template.taints}}, 0
	for i, span := range placeholder.FindAllStringIndex(template.text, -1) {
		match := placeholder.FindStringSubmatch(template.text[span[0]:span[1]])
		filling := all.element(match[1] + match[2])
		if strings.HasSuffix(match[0], "d") {
			filling = unknown
		} else if match[1]+match[2] == "" && i < len(positional) {
			filling = positional[i]
		}
		pieces = append(pieces, value{text: template.text[at:span[0]]}, filling)
		at = span[1]
	}
	return concat(append(pieces, value{text: template.text[at:]})...)
}

// tainted returns outside text that starts at a node.
func (t *trace) tainted(from origin, source *node) value {
	files := []string{source.file.path}
	for n := range t.active {
		files = append(files, n.file.path)
	}
	slices.Sort(files)
	via := strings.Join(slices.Compact(files), "\n")
	return value{text: unknownText, taints: []taint{{origin: from, source: source, via: via}}}
}

// sourceValue reports whether an expression is itself one of the rules' sources.
func (t *trace) sourceValue(n *node) (value, bool) {
	for from, pattern := range t.rules.Sources {
		if pattern.Finds(spellings(n)...) {
			return t.tainted(from, n), true
		}
	}
	return unknown, false
}

func (t *trace) variableValue(n *node, f frame) value {
	bindings := bindingsOf(n)
	if len(bindings) > 0 && n.role != roleName && !strings.Contains(n.child(0).text(), "req") {
		return t.boundValue(bindings, f)
	}
	if v, isSource := t.sourceValue(n); isSource {
		return v
	}
	if definition := t.importedBinding(n); definition != nil {
		return t.boundValue(definition, frame{depth: f.depth})
	}
	switch {
	case n.role == roleName:
		return t.boundValue(bindings, f)
	case n.role == roleIndex && n.child(-1).role != roleString:
		return t.valueOf(n.child(0), f).element(anyKey)
	case t.isSanitiser(spellings(n), ""), n.role == roleMember && t.isCheckedField(n):
		return unknown
	}
	return t.valueOf(n.child(0), f).element(n.key())
}

func (t *trace) boundValue(bindings []binding, f frame) value {
	if len(bindings) == 0 {
		return unknown
	}
	var v value
	for _, b := range bindings {
		var next value
		if b.value == nil {
			next = t.parameterValue(b, f)
		} else {
			next = t.valueAt(b.value, f)
		}
		for _, key := range b.keys {
			next = next.element(key)
		}
		switch {
		case !b.adds():
			v = either(v, next)
		case b.at.role == roleCall || v.parts != nil:
			v.parts = slices.Concat(v.parts, asList(words([]value{next})))
		default:
			v = concat(v, next)
		}
	}
	return v
}

func (t *trace) isSanitiser(names []string, arguments string) bool {
	return slices.ContainsFunc(t.rules.Sanitisers, func(p callPattern) bool {
		return p.matches(t.use, names, arguments)
	})
}

func (t *trace) callValue(call *node, f frame) value {
	callee, arguments := call.child(0), call.arguments()
	names := spellings(callee)
	if t.isSanitiser(names, call.argumentText()) {
		return unknown
	}
	if v, isSource := t.sourceValue(callee); isSource {
		return v
	}
	switch {
	case t.rules.Joins.Finds(names...):
		return joinPath(t.valuesOf(arguments, f))
	case t.rules.Passes.Finds(names...) && len(arguments) > 0:
		return t.passedValue(lastWord(names[0]), t.valuesOf(arguments, f))
	}
	if functions := t.calleesOf(call); len(functions) > 0 && f.depth < maxCalls {
		results := []value{unknown}
		for _, function := range functions {
			inner := frame{call: call, function: function, caller: &f, depth: f.depth + 1}
			results = append(results, t.resultOf(function, inner))
		}
		return either(results...)
	}
	if callee.role != roleMember {
		return unknown
	}
	return t.methodValue(call, f)
}

// passedValue allows for the functions that resolve a URL against a base. A whole URL replaces that base.
func (t *trace) passedValue(function string, arguments []value) value {
	if function == "urljoin" || function == "URL" {
		return either(arguments...)
	}
	return arguments[0]
}

func (t *trace) methodValue(call *node, f frame) value {
	method, arguments := call.child(0).key(), call.arguments()
	receiver := t.valueOf(call.child(0).child(0), f)
	switch {
	case method == "format":
		return format(receiver, []value{t.groupValue(call, arguments, f)})
	case method == "join":
		return concat(words(append([]value{receiver}, t.valuesOf(arguments, f)...))...)
	case method == "concat" || method == "joinpath":
		return concat(append([]value{receiver}, t.valuesOf(arguments, f)...)...)
	case scan.Listed(method, "replace replaceAll") && len(arguments) == 2:
		return concat(receiver, value{taints: t.valueOf(arguments[1], f).taints})
	case method == "map" && len(arguments) > 0 && arguments[0].role == roleFunction:
		return value{text: unknownText, parts: asList([]value{t.resultOf(arguments[0], f)})}
	case method == "map" && len(arguments) > 0 && t.isSanitiser(spellings(arguments[0]), ""):
		return unknown
	case method == "get" && len(arguments) > 0 && arguments[0].role == roleString:
		return receiver.element(strings.Trim(arguments[0].text(), `"'`))
	case method == "get":
		return receiver.element(anyKey)
	case t.rules.Passes.Finds("." + method):
		return receiver
	}
	return unknown
}

func (t *trace) resultOf(function *node, f frame) value {
	if body := function.child(-1); body.role != roleBlock {
		return t.valueAt(body, f)
	}
	results := []value{unknown}
	for _, result := range t.returns[function] {
		results = append(results, t.valueAt(result.child(0), f))
	}
	return either(results...)
}

// parameterValue goes back to the call that the trace has entered, or without one to every caller.
func (t *trace) parameterValue(b binding, f frame) value {
	parameter := b.at
	function := parameter.scope()
	if f.function == function {
		return t.argumentValue(f.call, parameter, *f.caller)
	}
	callers := t.callersOf(function)
	isUncalled := len(callers) == 0 && !t.mayHaveUnreadCaller(function)
	// A decorator shows that it is the framework which calls a function.
	if (isUncalled || len(callers) == 0 && strings.Contains(function.header(), "@")) && t.isFromRequest(b) {
		return t.tainted(fromRequest, parameter)
	}
	if list := function.parent; list.role == roleArguments {
		return t.callbackValue(list.parent.child(0), f)
	}
	if isUncalled && function.functionName() != "" && !scan.Listed(parameter.text(), "self cls") &&
		!scan.Listed(function.functionName(), "constructor __init__") && !t.isNotText(parameter) {
		return t.tainted(fromArgument, parameter)
	}
	values := []value{unknown}
	for _, call := range callers {
		if f.depth < maxCalls {
			values = append(values, t.argumentValue(call, parameter, frame{depth: f.depth + 1}))
		}
	}
	return either(values...)
}

// callbackValue returns what a method hands to the function that it is given.
func (t *trace) callbackValue(callee *node, f frame) value {
	if v, isSource := t.sourceValue(callee); isSource {
		return v
	}
	if callee.role == roleMember && scan.Listed(callee.key(), "map forEach flatMap then") {
		return t.valueOf(callee.child(0), f).element(anyKey)
	}
	return unknown
}

func (t *trace) argumentValue(call, parameter *node, f frame) value {
	parameters := parameter.scope().parameters()
	if scan.Listed(parameters[0].text(), "self cls") {
		parameters = parameters[1:]
	}
	position := slices.Index(parameters, parameter)
	for i, argument := range call.arguments() {
		isKeyword := argument.role == rolePair
		if isKeyword && argument.key() == parameterName(parameter) || !isKeyword && i == position {
			return t.valueAt(argument, f)
		}
	}
	return unknown
}

func parameterName(parameter *node) string {
	if name := parameter.first(roleName); name != nil {
		return name.text()
	}
	return parameter.text()
}

func (t *trace) isFromRequest(b binding) bool {
	header, text := b.at.scope().header(), b.at.text()
	if len(b.keys) > 0 {
		text = "{" + b.keys[0] + "}"
	}
	return !t.isNotText(b.at) && slices.ContainsFunc(t.rules.Handlers, func(h handler) bool {
		return h.Header.Admits(header) && h.Parameter.Admits(text) && !h.Except.Finds(text)
	})
}
