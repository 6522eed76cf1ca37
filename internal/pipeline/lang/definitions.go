package lang

import (
	"regexp"
	"strings"
)

// Definitions holds the source of a test file's helpers and tables, by name.
type Definitions map[string]string

// FindDefinitions reads formatted code. Start matches a definition's first line, with its name as the first group.
func FindDefinitions(lines []string, start *regexp.Regexp) Definitions {
	found := Definitions{}
	for i, line := range lines {
		if match := start.FindStringSubmatch(line); match != nil {
			code, _ := reachableBody(line, Indentation(line), lines[i+1:])
			found[match[1]] += code + "\n"
		}
	}
	return found
}

// word matches a name, or else a string or a comment, in which a name uses nothing.
// A name between backquotes counts, since a template of JavaScript's can hold code.
var word = regexp.MustCompile(Quoted + `|` + Comment + `|\w+`)

// UsedBy returns the definitions that code names, and those that they name in turn.
func (d Definitions) UsedBy(code string) string {
	var used strings.Builder
	seen := map[string]bool{}
	for names := word.FindAllString(code, -1); len(names) > 0; names = names[1:] {
		if definition := d[names[0]]; definition != "" && !seen[names[0]] {
			seen[names[0]] = true
			used.WriteString("\n" + definition)
			names = append(names, word.FindAllString(definition, -1)...)
		}
	}
	return used.String()
}
