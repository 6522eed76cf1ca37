package dataflow

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"wintermute/internal/pipeline/scan"
)

// maxForms bounds how far a checked value is followed back to those that it is a normal form of.
const maxForms = 8

// checkedBefore returns the spellings of the values that cannot get to a node without passing a check.
func (t *trace) checkedBefore(n *node) (checked []string) {
	for inner := n; inner.parent != nil; inner = inner.parent {
		outer := inner.parent
		position := slices.Index(outer.children, inner)
		switch {
		case (outer.role == roleBranch || outer.role == roleChoice) && position > 0:
			checked = append(checked, t.checkedBy(outer.child(0), position == 1, maxForms)...)
		case outer.role == roleChoiceIf && position != 1:
			checked = append(checked, t.checkedBy(outer.child(1), position == 0, maxForms)...)
		case outer.role == roleBinary && position == 1 && scan.Listed(outer.operator(), "&& and"):
			checked = append(checked, t.checkedBy(outer.child(0), true, maxForms)...)
		case outer.role == roleBlock && position > 0 && outer.parent != outer.file.root: // not the whole module
			for _, statement := range outer.children[:position] {
				checked = append(checked, t.checkedAfter(statement)...)
			}
		}
	}
	return checked
}

// checkedAfter returns what has passed a check if the code goes on after a statement.
func (t *trace) checkedAfter(statement *node) (checked []string) {
	switch statement.role {
	case roleBranch:
		if strings.HasPrefix(statement.text(), "assert") {
			return t.checkedBy(statement.child(0), true, maxForms)
		}
		if diverts(statement.child(1)) {
			return t.checkedBy(statement.child(0), false, maxForms)
		}
		if len(statement.children) > 2 && diverts(statement.child(-1)) {
			return t.checkedBy(statement.child(0), true, maxForms)
		}
	case roleAssign:
		return t.checkedAfter(statement.child(-1))
	case roleCall:
		return t.checkedByCall(statement, "returns")
	case roleBlock: // that of a try or a with
		for _, inner := range statement.children {
			checked = append(checked, t.checkedAfter(inner)...)
		}
	}
	return checked
}

// diverts reports whether a body leaves, or ends by putting a default in a value's place.
func diverts(body *node) bool {
	if body.role == roleBlock {
		body = body.child(-1)
	}
	if body.role == roleCall {
		return scan.Listed(lastWord(spellings(body.child(0))[0]), "abort exit throw notFound")
	}
	return body.role == roleReturn || body.role == roleExit || body.role == roleAssign
}

var isNothing = regexp.MustCompile(`^(null|undefined|None)$`)

// checkedBy returns what has passed a check if a condition has the given outcome.
func (t *trace) checkedBy(condition *node, outcome bool, depth int) []string {
	if depth == 0 {
		return nil
	}
	left, right := condition.child(0), condition.child(1)
	switch condition.role {
	case roleUnary:
		return t.checkedBy(left, !outcome, depth)
	case roleAssign:
		return t.checkedBy(right, outcome, depth)
	case roleName:
		if bindings := bindingsOf(condition); len(bindings) == 1 && bindings[0].value != nil {
			return t.checkedBy(bindings[0].value, outcome, depth-1)
		}
	case roleMember:
		if scan.Listed(condition.key(), "success") {
			return t.checkedBy(left, outcome, depth)
		}
	case roleIndex: // in a table of allowed values
		return t.passing([]string{".includes"}, left, []*node{right}, strconv.FormatBool(outcome))
	case roleCall:
		return t.checkedByCall(condition, strconv.FormatBool(outcome))
	case roleBinary:
		return t.checkedByOperator(condition, outcome, depth)
	}
	return nil
}

func (t *trace) checkedByOperator(condition *node, outcome bool, depth int) []string {
	left, right := condition.child(0), condition.child(1)
	operator := condition.operator()
	if scan.Listed(operator, "&& || and or") {
		return append(t.checkedBy(left, outcome, depth), t.checkedBy(right, outcome, depth)...)
	}
	if strings.HasPrefix(operator, "!") || strings.Contains(operator, "not") {
		outcome = !outcome
	}
	switch {
	case strings.HasSuffix(operator, "in"):
		return t.passing([]string{".includes"}, right, []*node{left}, strconv.FormatBool(outcome))
	case isNothing.MatchString(right.text()) || right.text() == "-1":
		return t.checkedBy(left, !outcome, depth)
	case scan.Listed(operator, "== === != !=="):
		return t.passing([]string{"equals"}, nil, condition.children, strconv.FormatBool(outcome))
	}
	return nil
}

func (t *trace) checkedByCall(call *node, outcome string) []string {
	callee := call.child(0)
	var receiver *node
	if callee.role == roleMember {
		receiver = callee.child(0)
	}
	return t.passing(spellings(callee), receiver, call.arguments(), outcome)
}

// passing returns what a test with the given outcome vouches for.
func (t *trace) passing(names []string, receiver *node, arguments []*node, outcome string) (checked []string) {
	var texts []string
	for _, argument := range arguments {
		texts = append(texts, constantText(argument))
	}
	for _, c := range t.rules.Checks {
		if !scan.Listed(outcome, c.When) || !c.matches(t.use, names, strings.Join(texts, ", ")) {
			continue
		}
		if !c.Receiver.IsSet() {
			for _, argument := range arguments {
				checked = append(checked, t.forms(argument, maxForms)...)
			}
		} else if receiver != nil && c.Receiver.Finds(t.forms(receiver, maxForms)...) {
			checked = append(checked, t.forms(receiver, maxForms)...)
		}
	}
	return checked
}

// constantText returns the text of a node, or of the string that it is a name for.
func constantText(n *node) string {
	if bindings := bindingsOf(n); len(bindings) == 1 && bindings[0].value != nil {
		if bindings[0].value.role == roleString {
			return bindings[0].value.text()
		}
	}
	return n.text()
}

// forms returns the spelling of a value, and of those that it is a normal form of, such as a URL for its host.
func (t *trace) forms(n *node, depth int) []string {
	if n.role == roleString && len(n.children) == 0 || n.role == roleLiteral || depth == 0 {
		return nil
	}
	var inputs []*node
	switch n.role {
	case roleName:
		for _, b := range bindingsOf(n) {
			if b.value != nil && (len(b.keys) == 0 || t.rules.Normalises.Finds("."+b.keys[0])) {
				inputs = append(inputs, b.value)
			}
		}
	case roleMember:
		if t.rules.Normalises.Finds("." + n.key()) {
			inputs = n.children[:1]
		}
	case roleCall:
		callee := n.child(0)
		if t.rules.Normalises.Finds("."+lastWord(spellings(callee)[0])) || t.rules.Joins.Finds(spellings(callee)...) {
			inputs = append(slices.Clip(n.arguments()), callee.child(0))
		}
	case roleGroup, rolePair, roleBinary, roleString, roleHole:
		inputs = n.children
	}
	all := []string{n.text()}
	for _, input := range inputs {
		all = append(all, t.forms(input, depth-1)...)
	}
	return all
}
