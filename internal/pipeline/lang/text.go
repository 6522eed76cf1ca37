package lang

import (
	"regexp"
	"strings"
)

// These regular expressions tell code from the text in it, roughly and in any of the languages.
const (
	// Quoted matches a string in single, double or triple quotes.
	Quoted = `(?s:""".*?"""|'''.*?''')|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`
	// Backquoted matches a raw string of Go's or a template of JavaScript's.
	Backquoted = "`[^`]*`"
	// Comment matches a comment, with the blank before a #. A Rust attribute is none.
	Comment = `//.*|(?s:/\*.*?\*/)|(?m:^|[ \t])#[^\[\n].*`
)

var (
	// literalOrComment has a group for the start of a Python f-string, and one for a comment.
	literalOrComment = regexp.MustCompile(`(\b(?i:r?f|fr))?(?:` + Quoted + `|` + Backquoted + `)|(` + Comment + `)`)
	interpolation    = regexp.MustCompile(`\{[^}]*`)
)

// WithoutComments returns code with its comments taken out.
func WithoutComments(code string) string {
	return literalOrComment.ReplaceAllStringFunc(code, func(text string) string {
		if literalOrComment.FindStringSubmatch(text)[2] != "" {
			return strings.Repeat("\n", strings.Count(text, "\n"))
		}
		return text
	})
}

// WithoutText returns code with its comments and strings taken out. Of an f-string, the code in braces stays.
func WithoutText(code string) string {
	return literalOrComment.ReplaceAllStringFunc(code, func(text string) string {
		if literalOrComment.FindStringSubmatch(text)[1] != "" {
			return strings.Join(interpolation.FindAllString(text, -1), " ")
		}
		return " "
	})
}
