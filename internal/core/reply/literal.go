package reply

import (
	"encoding/json"
	"strings"
)

// Models write formulas, paths and data outside code, where Markdown would take some of their
// characters for markup. This file keeps those as they are, for drawing alone: nothing here is a guard.

var (
	displayMath = pattern(
		`(?m)^([ \t]*)(?:\$\$[ \t]*\n(?:.*\S.*\n)+?[ \t]*\$\$|\\\[[ \t]*\n(?:.*\S.*\n)+?[ \t]*\\\])[ \t]*$`)
	chunk     = pattern(`(?:.*\S.*(?:\n|$))+`)
	yamlLine  = pattern(`^\s*(?:#|(?:- )?[\w"'./-]+:(?:\s|$)|- )`)
	nestedKey = pattern(`(?m)^ +[\w"'./-]+:(?:\s|$)`)

	literal = pattern(strings.Join([]string{
		`\\\(.*?\\\)|\\\[.*?[=_^\\].*?\\\]|\$\$.+?\$\$`,              // formulas
		`\$[^\s$\d][^$\n]*[^\s$\\]\$`,                                // a formula, and not two prices
		`(?:\b[A-Za-z]:|\\\\[\w.$-]+|%\w+%|\bHK\w+)\\[^\s|]*[^\s|*]`, // Windows paths
		`\b__[a-z][a-z0-9_]*__`,                                      // Python's special names
		`[A-Za-z0-9)]+(?:\*[A-Za-z0-9(]+\)?)+|\d+(?:\*\*\d+)+`,       // products and powers
		`[\w\])]\[[^\[\]\n]*\]\([^():/\n]*\)`,                        // a call through an index
		`\\["'/]`,                                                    // escapes that Markdown does not need
	}, "|"))
	singleTilde = pattern(`~+`)
)

// keepLiterals returns Markdown in which such text is drawn as it was written.
func keepLiterals(markdown string) string {
	d := parseBlock(markdown).draft()
	if m := frontMatter().FindStringIndex(d.prose); m != nil && yamlLine().MatchString(d.text[len("---"):]) {
		d = d.with([]change{asCodeBlock(d, m[0], m[1], "")})
	}
	d = d.each(displayMath(), func(m []int) []change { return []change{asCodeBlock(d, m[0], m[1], d.text[m[2]:m[3]])} })
	d = d.each(chunk(), func(m []int) []change {
		if text := d.prose[m[0]:m[1]]; isData(text) || hasOverlongRow(d.text[m[0]:m[1]], text) {
			return []change{asCodeBlock(d, m[0], m[1], "")}
		}
		return nil
	})
	// URLs are left to the rule on links.
	d = d.each(spelledURL(), func(m []int) []change {
		return []change{{extent: extent{m[0], m[1]}, text: d.text[m[0]:m[1]], settled: true}}
	})
	d = d.each(literal(), func(m []int) []change { return escaped(d, m[0], m[1]) })
	d = d.each(singleTilde(), func(m []int) []change {
		if m[1]-m[0] > 1 || strings.HasSuffix(d.prose[:m[0]], `\`) {
			return nil
		}
		return escaped(d, m[0], m[1])
	})
	uses := map[string]int{}
	for _, label := range bracketed().FindAllString(strings.ToLower(d.text), -1) {
		uses[label]++
	}
	return d.each(definitionLine(), func(m []int) []change {
		// A definition that nothing refers to would vanish.
		label := d.text[m[2]:m[3]]
		if uses[strings.ToLower(label)] > 1 && label[1] != '^' {
			return nil
		}
		return []change{insert(m[2], `\`)}
	}).text
}

var (
	spelledURL     = pattern(`https?://[^\s<>|]+`)
	bracketed      = pattern(`\[[^\[\]\n]+\]`)
	definitionLine = pattern(`(?m)^[ \t>*+\-\d.)]*(\[[^\[\]\n]+\]):`)
)

func asCodeBlock(d draft, start, end int, indent string) change {
	text := strings.TrimSuffix(d.text[start:end], "\n")
	fence := indent + strings.Repeat("`", max(3, longestBackticks(text)+1))
	return change{extent: extent{start, start + len(text)}, text: fence + "\n" + text + "\n" + fence, settled: true}
}

func longestBackticks(text string) int {
	longest := 0
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return longest
}

// escaped returns the change that has a stretch of prose drawn as written, unless it reaches into code.
func escaped(d draft, start, end int) []change {
	if strings.ContainsRune(d.prose[start:end], hidden) {
		return nil
	}
	var text strings.Builder
	for _, r := range d.text[start:end] {
		if strings.ContainsRune(`\*_~[]`, r) {
			text.WriteByte('\\')
		}
		text.WriteRune(r)
	}
	return []change{{extent: extent{start, end}, text: text.String(), settled: true}}
}

// isData reports whether some lines are JSON or nested YAML, whose indentation matters.
func isData(lines string) bool {
	if !strings.Contains(strings.TrimSpace(lines), "\n") || strings.ContainsRune(lines, hidden) {
		return false
	}
	if strings.ContainsAny(lines[:1], "{[") {
		return json.Valid([]byte(lines))
	}
	for line := range strings.Lines(lines) {
		if !yamlLine().MatchString(line) {
			return false
		}
	}
	return lines[0] != ' ' && nestedKey().MatchString(lines)
}

// hasOverlongRow reports whether some lines hold a table that would drop the last cells of a row.
func hasOverlongRow(lines, prose string) bool {
	at := delimiterRow().FindStringIndex(prose)
	if at == nil || !strings.Contains(prose[at[0]:at[1]], "|") || strings.ContainsRune(prose[:1], hidden) {
		return false
	}
	cells := func(row string) int {
		return strings.Count(strings.Trim(strings.ReplaceAll(row, `\|`, "x"), " \t\n|"), "|") + 1
	}
	for row := range strings.Lines(lines[at[1]:]) {
		if cells(row) > cells(lines[at[0]:at[1]]) {
			return true
		}
	}
	return false
}
