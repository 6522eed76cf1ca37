package golang

import (
	"go/token"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// check is a branch that tests a value. Control goes from one block to passed only if the value is acceptable.
type check struct {
	tested       []ssa.Value
	from, passed *ssa.BasicBlock
}

var (
	// accepts matches the library functions that return true for an acceptable value.
	accepts = regexp.MustCompile(`^(path/filepath\.IsLocal|io/fs\.ValidPath|slices\.Contains|strings\.EqualFold|` +
		`regexp\.MatchString|\(\*regexp\.Regexp\)\.MatchString)$`)
	// validator matches the names of the project's own functions that are taken to do so, or to return an error.
	validator = regexp.MustCompile(`(?i)valid|check|safe|allow|verify|permit|trusted|within|inside|local|relative|` +
		`contains|oneof|^in(array|slice|list)`)
	// sanitiser matches the names of those that are taken to return a safe form of their argument.
	sanitiser = regexp.MustCompile(`(?i)escape|saniti[sz]e|quote|clean|safe|secure|slug`)
	// undoesSanitiser matches those among them that do the opposite.
	undoesSanitiser = regexp.MustCompile(`(^un|Un)(?i:escape|quote|safe)|(^in|In)secure`)
	// normalises matches the functions whose result can be tested in place of their argument.
	normalises = regexp.MustCompile(`^(net/url\.Parse.*|\(\*net/url\.URL\)\.Hostname|` +
		`path(/filepath)?\.(Clean|Abs|Rel|Join|EvalSymlinks)|strings\.(ToLower|ToUpper|TrimSpace))$`)
)

// isChecked reports whether every way to a use of a value passes a check of that value.
// The use is a block or, if next is set, the step from that block to next.
func (p *program) isChecked(v ssa.Value, use, next *ssa.BasicBlock) bool {
	if use == nil || isRequest(v.Type()) {
		return false
	}
	passes := map[[2]*ssa.BasicBlock]bool{}
	for _, c := range p.checksIn(use.Parent()) {
		if slices.ContainsFunc(c.tested, func(tested ssa.Value) bool { return isSame(tested, v) }) {
			passes[[2]*ssa.BasicBlock{c.from, c.passed}] = true
		}
	}
	if len(passes) == 0 {
		return false
	}
	unchecked := map[*ssa.BasicBlock]bool{}
	var mark func(*ssa.BasicBlock)
	mark = func(block *ssa.BasicBlock) {
		unchecked[block] = true
		for _, successor := range block.Succs {
			if !unchecked[successor] && !passes[[2]*ssa.BasicBlock{block, successor}] {
				mark(successor)
			}
		}
	}
	mark(use.Parent().Blocks[0])
	return !unchecked[use] || passes[[2]*ssa.BasicBlock{use, next}]
}

// isSame reports whether two values are one, or are read from the same field or variable.
func isSame(a, b ssa.Value) bool {
	if a == b {
		return true
	}
	if from, other := loadedFrom(a), loadedFrom(b); from != nil && other != nil {
		return isSame(from, other)
	}
	field, isField := a.(*ssa.FieldAddr)
	other, alsoField := b.(*ssa.FieldAddr)
	return isField && alsoField && field.Field == other.Field && isSame(field.X, other.X)
}

func (p *program) checksIn(function *ssa.Function) []check {
	if checks, known := p.checks[function]; known {
		return checks
	}
	var checks []check
	for _, block := range function.Blocks {
		branch, ok := block.Instrs[len(block.Instrs)-1].(*ssa.If)
		if !ok {
			continue
		}
		tested, passesIfTrue := p.testedBy(branch.Cond)
		c := check{from: block, passed: block.Succs[1]}
		if passesIfTrue {
			c.passed = block.Succs[0]
		}
		for _, v := range tested {
			c.tested = append(c.tested, beforeNormalising(v)...)
		}
		checks = append(checks, c)
	}
	p.checks[function] = checks
	return checks
}

// testedBy returns the values that a condition checks, and whether they pass if it is true or if it is false.
func (p *program) testedBy(condition ssa.Value) (tested []ssa.Value, passesIfTrue bool) {
	switch c := condition.(type) {
	case *ssa.UnOp:
		tested, passesIfTrue = p.testedBy(c.X)
		return tested, !passesIfTrue
	case *ssa.Extract:
		return p.testedBy(c.Tuple)
	case *ssa.Lookup: // in a map of allowed values
		return []ssa.Value{c.Index}, true
	case *ssa.BinOp:
		if c.Op != token.EQL && c.Op != token.NEQ {
			return nil, false
		}
		if c.X.Type().String() == "error" {
			tested, _ = p.testedBy(c.X)
		} else if _, isConstant := constantText(c.Y); isConstant {
			tested = []ssa.Value{c.X}
		}
		return tested, c.Op == token.EQL
	case *ssa.Call:
		return p.testedByCall(c)
	}
	return nil, false
}

func (p *program) testedByCall(call *ssa.Call) (tested []ssa.Value, passesIfTrue bool) {
	name, arguments := nameOf(call), argumentsOf(call)
	switch {
	case accepts.MatchString(name.full), len(p.callees[call]) > 0 && validator.MatchString(name.name):
		return arguments, true
	case name.full == "strings.Contains" || name.full == "strings.ContainsAny" || name.full == "strings.HasPrefix":
		text, isConstant := constantText(arguments[1])
		if text == ".." || text == "//" && name.name == "HasPrefix" || strings.HasPrefix(text, "../") ||
			name.name == "ContainsAny" && isConstant {
			return arguments[:1], false
		}
		// A prefix confines a path only once that has been cleaned, and a URL only if it takes in all of the host.
		if name.name == "HasPrefix" && (len(beforeNormalising(arguments[0])) > 1 || fixesHost.MatchString(text)) {
			return arguments[:1], true
		}
	}
	return nil, false
}

// beforeNormalising returns a value and those that it is a normal form of, such as a URL for its host.
func beforeNormalising(v ssa.Value) []ssa.Value {
	var inputs []ssa.Value
	if field, ok := loadedFrom(v).(*ssa.FieldAddr); ok && fieldOf(field.X, field.Field).Name() == "Host" {
		inputs = []ssa.Value{field.X}
	} else if result, ok := v.(*ssa.Extract); ok {
		return append(beforeNormalising(result.Tuple)[1:], v)
	} else if call, ok := v.(*ssa.Call); ok && normalises.MatchString(nameOf(call).full) {
		for _, argument := range argumentsOf(call) {
			inputs = append(inputs, spread(argument)...)
		}
	}
	all := []ssa.Value{v}
	for _, input := range inputs {
		all = append(all, beforeNormalising(input)...)
	}
	return all
}

// isSanitiser reports whether a function's name says that it returns a safe form of its argument.
func isSanitiser(name string) bool {
	return sanitiser.MatchString(name) && !undoesSanitiser.MatchString(name)
}
