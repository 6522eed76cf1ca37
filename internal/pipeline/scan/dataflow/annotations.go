package dataflow

import (
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/scan"
)

// This file reads type annotations, by which frameworks such as FastAPI check what a request brings.

var (
	notText = regexp.MustCompile(`^[^=]*:\s*(\w+\[)*(int|float|bool|number|boolean|Literal|(\w+\.)?UUID\d?|['"])\W*` +
		`(\W|$)`)
	typeName = regexp.MustCompile(`:\s*(?:\w+\[)*(?:\w+\.)*(\w+)`)
	// closedType matches the definition of a type whose values the sender cannot make up.
	closedType = regexp.MustCompile(`^class [^:]*Enum|(?s)^\w+ = .*\b(Depends|Literal|UUID\d?)\b`)
	// nextStatement matches the start of a statement at the top of a file.
	nextStatement = regexp.MustCompile(`\n[\w@]`)
)

// isNotText reports whether a parameter's type, or its place in a route, allows only numbers or listed words.
func (p *program) isNotText(parameter *node) bool {
	name, header := parameterName(parameter), parameter.scope().header()
	for _, converter := range []string{"<int:", "<float:", "<uuid:"} {
		if strings.Contains(header, converter+name+">") {
			return true
		}
	}
	return p.declaresNoText(parameter.text())
}

// declaresNoText reports whether a declaration such as "n: int" allows only numbers or listed words.
func (p *program) declaresNoText(declaration string) bool {
	return notText.MatchString(declaration) || closedType.MatchString(p.typeOf(declaration))
}

// isCheckedField reports whether a member is a field of a parameter, and its class gives it a type that is not text,
// a pattern or a validator.
func (p *program) isCheckedField(member *node) bool {
	bindings := bindingsOf(member.child(0))
	if len(bindings) != 1 || bindings[0].value != nil {
		return false
	}
	class := p.typeOf(bindings[0].at.text())
	for line := range strings.Lines(class) {
		line = strings.TrimSpace(line)
		isDeclaration := strings.HasPrefix(line, member.key()+":")
		if isDeclaration && (p.declaresNoText(line) || strings.Contains(line, "pattern=")) ||
			strings.Contains(line, "validator(") && strings.Contains(line, `"`+member.key()+`"`) {
			return true
		}
	}
	return false
}

// typeOf returns the project's definition of the type in a declaration, or "".
func (p *program) typeOf(declaration string) string {
	match := typeName.FindStringSubmatch(declaration)
	if match == nil || scan.Listed(match[1], "str bytes string Any any AnyStr dict list object") {
		return ""
	}
	name := match[1]
	if definition, isKnown := p.types[name]; isKnown {
		return definition
	}
	p.types[name] = ""
	for _, f := range slices.Concat(p.files, p.unread) {
		for _, start := range []string{"class " + name + "(", name + " = "} {
			if _, rest, found := strings.Cut("\n"+f.text, "\n"+start); found {
				p.types[name] = start + nextStatement.Split(rest, 2)[0]
				return p.types[name]
			}
		}
	}
	return ""
}
