package dataflow

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// role is what a node does, in any language.
type role string

const (
	roleBlock      role = "block"
	roleDecorated  role = "decorated"
	roleClass      role = "class"
	roleFunction   role = "function"
	roleParameters role = "parameters"
	roleParameter  role = "parameter"
	roleDecorator  role = "decorator"
	roleType       role = "type"
	roleImport     role = "import"
	roleBranch     role = "branch" // a condition, a body and any alternatives
	roleLoop       role = "loop"   // a variable, a list and any body
	roleReturn     role = "return"
	roleExit       role = "exit"
	roleAssign     role = "assign" // a target and a value
	roleAlias      role = "alias"  // a value and a target
	roleExtend     role = "extend"
	roleArguments  role = "arguments"
	rolePair       role = "pair"
	roleGroup      role = "group"
	roleChoice     role = "choice"    // a condition and two values
	roleChoiceIf   role = "choice-if" // a value, a condition and a value
	roleBinary     role = "binary"
	roleUnary      role = "unary"
	roleCall       role = "call"
	roleMember     role = "member"
	roleIndex      role = "index"
	roleString     role = "string"
	roleHole       role = "hole"
	roleLiteral    role = "literal"
	roleProperty   role = "property"
	roleName       role = "name"
)

// outerRoles decides, outermost first, how nodes nest that cover the same text.
var outerRoles = []role{roleBlock, roleParameters, roleParameter, roleType}

type file struct {
	path, text string
	// module is the word by which it is imported, and importedWords are those of the modules that it may import.
	module        string
	importedWords []string
	root          *node
	// nodes are in the order of the text.
	nodes []*node
	// imports maps a local name to what it stands for, such as "os.path".
	imports map[string]string
	// bindings lists what gives a value to each variable or field, by its spelling.
	bindings map[string][]binding
}

type node struct {
	role       role
	start, end int
	file       *file
	parent     *node
	children   []*node
	// names caches spellings.
	names []string
}

func (n *node) text() string { return n.file.text[n.start:n.end] }

func (n *node) line() int { return 1 + strings.Count(n.file.text[:n.start], "\n") }

func (n *node) contains(other *node) bool {
	return n.file == other.file && n.start <= other.start && other.end <= n.end
}

// child returns an empty literal where the code, which may be malformed, has no such child. -1 is the last.
func (n *node) child(i int) *node {
	if i < 0 {
		i += len(n.children)
	}
	if i < 0 || i >= len(n.children) {
		return &node{role: roleLiteral, start: n.end, end: n.end, file: n.file, parent: n}
	}
	return n.children[i]
}

// first returns the first child with a role, or nil.
func (n *node) first(r role) *node {
	for _, child := range n.children {
		if child.role == r {
			return child
		}
	}
	return nil
}

// scope returns the function around a node, or else the root.
func (n *node) scope() *node {
	for outer := n.parent; outer != nil; outer = outer.parent {
		if outer.role == roleFunction {
			return outer
		}
	}
	return n.file.root
}

// arguments returns none for a tagged template, whose tag decides what becomes of the values.
func (n *node) arguments() []*node {
	if list := n.first(roleArguments); list != nil {
		return list.children
	}
	if generator := n.child(1); generator.role == roleGroup {
		return []*node{generator}
	}
	return nil
}

func (n *node) argumentText() string { return n.file.text[n.child(0).end:n.end] }

// key returns the name in a pair or a member, or a constant index.
func (n *node) key() string {
	part := n.child(-1)
	if n.role == rolePair {
		part = n.child(0)
	}
	return strings.Trim(part.text(), `"'`)
}

var comment = regexp.MustCompile(`(//|#).*`)

// operator returns what stands between the first two children.
func (n *node) operator() string {
	between := comment.ReplaceAllString(n.file.text[n.child(0).end:n.child(1).start], "")
	return strings.Trim(strings.TrimSuffix(strings.Trim(between, "() \t\n\\"), "await"), "() \t\n")
}

// parameters lists those of a function.
func (n *node) parameters() []*node {
	if list := n.first(roleParameters); list != nil {
		return list.children
	}
	if len(n.children) == 2 && n.child(0).role == roleName { // x => ...
		return n.children[:1]
	}
	return nil
}

// header returns a function's decorators, or the start of the call that it is passed to, and its signature.
func (n *node) header() string {
	start := n.start
	if n.parent != nil && n.parent.role == roleDecorated {
		start = n.parent.start
	} else if n.parent != nil && n.parent.role == roleArguments {
		start = n.parent.parent.child(0).child(0).end
	}
	return n.file.text[min(start, n.start):n.child(-1).start]
}

// functionName returns the name by which a function is called, or "".
func (n *node) functionName() string {
	switch {
	case n.parent.role == rolePair:
		return n.parent.key()
	case n.parent.role == roleAssign:
		return lastWord(n.parent.child(0).text())
	case n.child(1).role == roleParameters:
		return n.child(0).text()
	}
	return ""
}

var classStart = regexp.MustCompile(`\bclass\s+(\w+)`)

// className returns the name of the class around a node, or "".
func (n *node) className() string {
	for outer := n.parent; outer != nil; outer = outer.parent {
		if outer.role != roleClass {
			continue
		}
		if match := classStart.FindStringSubmatch(outer.text()); match != nil {
			return match[1]
		}
	}
	return ""
}

func lastWord(dotted string) string { return dotted[strings.LastIndex(dotted, ".")+1:] }

// link nests the nodes by the text that they cover, and indexes them.
func (f *file) link() {
	rank := func(n *node) int {
		if i := slices.Index(outerRoles, n.role); i >= 0 {
			return i
		}
		return len(outerRoles)
	}
	slices.SortFunc(f.nodes, func(a, b *node) int { return cmp.Or(a.start-b.start, b.end-a.end, rank(a)-rank(b)) })
	f.root = &node{role: roleBlock, end: len(f.text), file: f}
	open := f.root
	for _, n := range f.nodes {
		for !open.contains(n) {
			open = open.parent
		}
		n.parent = open
		if n.role != roleType {
			open.children = append(open.children, n)
		}
		open = n
	}
	f.imports, f.bindings = map[string]string{}, map[string][]binding{}
	for _, n := range f.nodes {
		f.index(n)
	}
}
