package review

import (
	"regexp"
	"strings"

	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/scan"
)

// blocks are the lines of a source file in any language, without comments. Indentation shows how they nest.
// Lines are counted from 0.
type blocks []string

func readBlocks(sources *scan.Sources, file string) blocks {
	var code blocks
	for _, line := range sources.Lines(file) {
		code = append(code, strings.TrimRight(lang.WithoutComments(line), " \t"))
	}
	return code
}

// startsStatement reports whether a line is more than a blank or the end of a wrapped header.
func (code blocks) startsStatement(line int) bool {
	return code[line] != "" && !strings.HasPrefix(strings.TrimSpace(code[line]), ")")
}

// previous returns the last line before one that is indented by less than a depth, or -1.
func (code blocks) previous(line, depth int) int {
	for line--; line >= 0; line-- {
		if code.startsStatement(line) && lang.Indentation(code[line]) < depth {
			break
		}
	}
	return line
}

// around returns the first lines of the blocks that hold a line, from the inside out.
func (code blocks) around(line int) (starts []int) {
	for line > 0 && line < len(code) {
		line = code.previous(line, lang.Indentation(code[line]))
		if line >= 0 {
			starts = append(starts, line)
		}
	}
	return starts
}

// block returns the block that starts on a line.
func (code blocks) block(start int) string {
	end := start + 1
	for end < len(code) && (!code.startsStatement(end) || lang.Indentation(code[end]) > lang.Indentation(code[start])) {
		end++
	}
	return strings.Join(code[start:end], "\n")
}

// goesOn matches the outline of a line that the next one continues.
var goesOn = regexp.MustCompile(`(&&|\|\||\\|\(_*)$`)

// header returns a line together with those onto which it is wrapped.
func (code blocks) header(start int) string {
	const maxLines = 30
	text := strings.TrimSpace(code[start])
	for _, line := range code[start+1 : min(start+maxLines, len(code))] {
		if !goesOn.MatchString(outline(text)) {
			break
		}
		text = strings.TrimSuffix(text, `\`) + " " + strings.TrimSpace(line)
	}
	return text
}

var quoted = regexp.MustCompile(lang.Quoted)

// outline returns code with an underscore for each byte that is in a string, or within round or square brackets.
func outline(code string) string {
	text := []byte(quoted.ReplaceAllStringFunc(code, func(s string) string { return strings.Repeat("_", len(s)) }))
	depth := 0
	for i, c := range text {
		if c == ')' || c == ']' {
			depth--
		}
		if depth > 0 {
			text[i] = '_'
		}
		if c == '(' || c == '[' {
			depth++
		}
	}
	return string(text)
}
