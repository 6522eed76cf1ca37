package reply

import (
	"slices"
	"sort"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// This file is about what chat clients and notes apps draw or run besides Markdown.

// drawnLanguages are those that chat clients draw or run, and that can so load an image.
const drawnLanguages = " html htm xhtml svg xml mermaid plantuml puml vega dot graphviz d2 markdown md math "

// plainLanguages are those that notes apps only colour. Any plug-in can claim another.
const plainLanguages = " asm awk bash bat c c# c++ clojure cmake cmd conf console cpp cs csharp css csv dart diff " +
	"docker dockerfile dotenv elixir env erlang fish fortran go golang gradle graphql groovy haskell hcl html http " +
	"ini java javascript js json json5 jsonc jsx julia kotlin kt latex less lisp log lua make makefile markdown " +
	"matlab md nginx nix objc ocaml patch perl php plaintext powershell properties proto protobuf ps1 py python r " +
	"rb regex rs ruby rust scala scheme scss sed sh shell sql swift terraform tex text toml ts tsv tsx txt " +
	"typescript vba vim vue xml yaml yml zig zsh "

// inertLanguage returns a code block's language, unless chat clients draw or run that.
func inertLanguage(language string) string {
	language = strings.ToLower(language)
	if len(language) > 20 || strings.Trim(language, "abcdefghijklmnopqrstuvwxyz0123456789+#-_") != "" {
		return ""
	}
	// Clients commonly read a language only up to its first mark.
	for word := range strings.FieldsFuncSeq(language, func(r rune) bool { return !isAlnum(r) }) {
		if strings.Contains(drawnLanguages, " "+word+" ") {
			return ""
		}
	}
	return language
}

// fenceInfo matches what follows a fence, hidden or not.
var fenceInfo = pattern("(?m)^[ \\t>*+\\-\\d.):]*(?:```+|~~~+|\\x01{3,})([^\\n\\x01](?:[^\\n]*\\S)?)[ \\t]*$")

// withoutLanguages takes the language off each code block that the destination might draw or run.
func (f *filter) withoutLanguages(d draft) draft {
	return d.each(fenceInfo(), func(m []int) []change {
		fence := d.text[m[0]:m[2]]
		info := d.text[m[2]:m[3]]
		// Only after tildes may backticks follow.
		isFence := strings.HasSuffix(fence, "~~~") || strings.HasSuffix(fence, "```") &&
			!strings.Contains(strings.TrimRight(fence, "`")+info, "`")
		if !isFence || f.onlyColours(info) {
			return nil
		}
		return []change{{extent: extent{m[2], m[3]}}}
	})
}

// onlyColours reports whether the destination would at most colour a code block with this text after its fence.
func (f *filter) onlyColours(info string) bool {
	if strings.Trim(info, " \t~") == "" {
		return true
	}
	names := strings.FieldsFunc(strings.ToLower(info), func(r rune) bool {
		return strings.ContainsRune(" \t:{}.,=\"'", r)
	})
	if len(names) == 0 || strings.ContainsAny(info, `&\`) {
		return false
	}
	if f.to == ToNote {
		return strings.Contains(plainLanguages, " "+names[0]+" ")
	}
	return inertLanguage(names[0]) != ""
}

// queryMark matches what makes Dataview run the code that starts with it.
var queryMark = pattern(`\$?=`)

// isTrimmed reports whether Dataview trims a character from code.
func isTrimmed(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Z, r) || r == '\ufeff' }

// withoutPlugInCode disarms templates and inline queries, which run in code as well as in prose.
// Each mark is judged by itself, so that none can hide another.
func withoutPlugInCode(note string) string {
	//drill:note-code return $1
	note = strings.ReplaceAll(note, "<%", "< %")
	b := parseBlockWithin(note)
	spansAreSure := !strings.Contains(b.prose, "`")
	var changes []change
	for _, m := range queryMark().FindAllStringIndex(note, -1) {
		rest := note[m[1]:]
		if strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ">") { // an operator, and no query
			continue
		}
		before := strings.TrimRightFunc(note[:m[0]], func(r rune) bool { return isTrimmed(r) || r == '>' })
		gap := note[len(before):m[0]]
		startsLine := strings.Contains(gap, "\n")
		followsBackticks := strings.HasSuffix(before, "`") && (startsLine || !strings.Contains(gap, ">"))
		mayStartSpan := followsBackticks && (!spansAreSure || !b.opensNoQuery(len(before), m[1]))
		if mayStartSpan || startsLine && endsWithFence(before) || mayStartIndentedCode(note[:m[0]]) {
			changes = append(changes, insert(m[0], `\`))
		}
	}
	return draft{note, note}.with(changes).text
}

func endsWithFence(text string) bool {
	line := text[lineStart(text, len(text)):]
	return strings.Contains(line, "```") || strings.Contains(line, "~~~")
}

// paragraphLine matches a line that an indented one surely continues.
var paragraphLine = pattern(`^[ \t]*[\pL\\=(][^|]*$`)

// mayStartIndentedCode reports whether what follows a text may be the start of an indented code block.
func mayStartIndentedCode(text string) bool {
	isMarker := func(r rune) bool { return r != '\n' && (isTrimmed(r) || strings.ContainsRune(">*+-.)0123456789", r)) }
	above := strings.TrimRightFunc(text, isMarker)
	margin := text[len(above):]
	isIndented := strings.Contains(margin, "\t") || strings.Contains(margin, "    ")
	if !isIndented || above != "" && !strings.HasSuffix(above, "\n") {
		return false
	}
	above = strings.TrimSuffix(above, "\n")
	return strings.TrimSpace(margin) != "" || !paragraphLine().MatchString(above[lineStart(above, len(above)):])
}

// opensNoQuery reports whether the backticks that end at a position close a code span, or open one that has
// nothing after its mark.
func (b parsedBlock) opensNoQuery(position, markEnd int) bool {
	i := sort.Search(len(b.spans), func(i int) bool { return b.spans[i].end >= position })
	if i == len(b.spans) || b.spans[i].start >= position {
		return false
	}
	end := b.spans[i].end
	return end == position || end >= markEnd && strings.Trim(b.text[markEnd:end], "` ") == ""
}

// parseBlockWithin is parseBlock for a text that may be past the limits. Such a text has no code.
func parseBlockWithin(text string) parsedBlock {
	if !withinLimits(text) {
		return parsedBlock{text: text, prose: text}
	}
	return parseBlock(text)
}

var frontMatter = pattern(`^---[ \t]*\n([\s\S]*?\n)---[ \t]*(?:\n|$)`)

// sourceKeys are the properties whose URLs a notes app shows. Under others, such as banner, it may load them.
var sourceKeys = []string{"source", "sources", "url", "urls", "link", "links", "reference", "references", "website"}

// frontMatter returns the inert front matter of a new note, and the rest of the note.
func (f *filter) frontMatter(note string) (front, rest string) {
	m := frontMatter().FindStringSubmatch(note)
	if m == nil {
		return notFrontMatter(note), note
	}
	var edited strings.Builder
	key := ""
	for line := range strings.Lines(m[1]) {
		value := strings.TrimPrefix(strings.TrimSpace(line), "- ")
		if name, after, found := strings.Cut(line, ":"); found && isAlnum(firstRune(name)) {
			key, value = name, after
		}
		if !f.isSource(key, strings.Trim(value, " \t\n\"'")) {
			line = f.strict(line)
		}
		edited.WriteString(line)
	}
	// YAML has escapes of its own, so the values are judged as the app will read them.
	var document yaml.Node
	if yaml.Unmarshal([]byte(edited.String()), &document) != nil || !f.hasInertValues(&document, "") {
		return notFrontMatter(note), note
	}
	front = strings.Replace(m[0], m[1], edited.String(), 1)
	f.note(parseBlockWithin(front), false)
	f.unsureOfCode = f.unsureOfCode || strings.Contains(front, "```") || strings.Contains(front, "~~~")
	return front, note[len(m[0]):]
}

// notFrontMatter returns what keeps the start of a note from being read as front matter.
func notFrontMatter(note string) string {
	if strings.HasPrefix(note, "---") || strings.HasPrefix(note, "+++") {
		return "\n"
	}
	return ""
}

func (f *filter) isSource(key, value string) bool {
	url, exact := f.known.vouches(value)
	return url != "" && exact && slices.Contains(sourceKeys, strings.ToLower(key))
}

func (f *filter) hasInertValues(node *yaml.Node, key string) bool {
	switch node.Kind {
	case yaml.AliasNode:
		return false
	case yaml.ScalarNode:
		value := node.Value
		isLive := explicit().MatchString(value) || strings.HasPrefix(strings.TrimSpace(value), "//") ||
			strings.HasPrefix(value, `\\`) || tagStart().MatchString(value) || strings.Contains(value, "](")
		return !isLive || f.isSource(key, value)
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			key = node.Content[i-1].Value
		}
		if !f.hasInertValues(child, key) {
			return false
		}
	}
	return true
}
