package reply

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"wintermute/internal/core/plain"
)

// Destination is where Markdown goes that another program will draw.
type Destination uint8

// The destinations.
const (
	// ToClient is a chat client on the API. Nothing loads by itself, and only known links can be clicked.
	ToClient Destination = iota
	// ToNote is a notes app. It is the same, but relative links and embeds stay, and nothing is
	// left that the app's plug-ins run.
	ToNote
	// ToPipe is a script, which needs the text as written. Only what loads by itself is made inert.
	ToPipe
)

// Filter makes Markdown inert for a destination. It edits the text in place, and text with nothing
// to edit comes out byte for byte. before is what the destination holds already, up to an empty line.
//
// Each top-level block is edited and then parsed again. One that fails this proof, or whose safety
// rests on code that renderers disagree about, gets the strict form, which relies on no code.
func Filter(before, markdown string, to Destination, known Known) string {
	f := &filter{to: to, known: known}
	f.follow(plain.Text(before))
	return f.apply(markdown, before != "")
}

// apply filters a text. continues is set if the destination holds some already.
func (f *filter) apply(markdown string, continues bool) string {
	//drill:reply return $1
	markdown = plain.Text(strings.TrimPrefix(markdown, "\ufeff"))
	if continues {
		f.noteStartOf(markdown)
	}
	if f.to != ToNote {
		return f.blocks(markdown)
	}
	var front string
	if !continues {
		front, markdown = f.frontMatter(markdown)
	}
	return withoutPlugInCode(front + f.blocks(markdown))
}

// filter is what the blocks so far mean for those that follow.
type filter struct {
	to    Destination
	known Known
	// An image can take its URL from a definition anywhere in the text, so only one of the two may stay.
	sawImageOpener, sawDefinition bool
	// sawHTML is set once a tag has been left that has renderers pass on the text after it.
	sawHTML bool
	// openers are those of formulas and comments that have appeared outside code.
	openers map[string]bool
	// unsureOfCode is set once renderers may disagree on where code begins and ends.
	unsureOfCode bool
}

var indentedStart = pattern(`^\s*[ \t]\S`)

// noteStartOf allows for an indented start, which goes on with a list that the text before it may end with.
func (f *filter) noteStartOf(markdown string) {
	f.unsureOfCode = f.unsureOfCode || indentedStart().MatchString(markdown)
}

// follow takes in text that the destination holds, as it stands there.
func (f *filter) follow(before string) {
	if before == "" {
		return
	}
	if !withinLimits(before) {
		f.assumeTheWorst()
		return
	}
	for _, block := range topLevelBlocks(before) {
		b := parseBlock(block)
		f.note(b, f.isSureOfCode(b))
	}
}

func (f *filter) assumeTheWorst() {
	f.unsureOfCode = true
	f.sawDefinition = true
	f.sawImageOpener = true
	f.sawHTML = true
}

func (f *filter) blocks(markdown string) string {
	if !withinLimits(markdown) {
		f.assumeTheWorst()
		return f.strict(markdown)
	}
	var out strings.Builder
	for _, block := range topLevelBlocks(markdown) {
		out.WriteString(f.block(block))
	}
	return out.String()
}

// topLevelBlocks cuts a text before each top-level block that follows an empty line.
func topLevelBlocks(markdown string) []string {
	var blocks []string
	start := 0
	for node := range markdownParser().ParseStringSource(markdown).Children() {
		line := lineStart(markdown, min(max(node.Pos(), 0), len(markdown)))
		followsEmptyLine := line > 0 && strings.Trim(markdown[lineStart(markdown, line-1):line], " \t\n") == ""
		if line > start && followsEmptyLine {
			blocks = append(blocks, markdown[start:line])
			start = line
		}
	}
	return append(blocks, markdown[start:])
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

func (f *filter) block(text string) string {
	if !strings.ContainsAny(text, "[<`~$%:@&\\/") && !hasAddress(text) {
		return text
	}
	original := parseBlock(text)
	edited := original
	if changed := f.edit(original); changed != text {
		edited = parseBlock(changed)
	}
	proven := f.proves(edited, edited.text != text)
	if !proven {
		edited = parseBlock(f.strict(text))
	}
	f.note(edited, proven)
	if edited.openFence == "" || f.to == ToPipe {
		return edited.text
	}
	// Whatever is appended later must not land inside the fence.
	return strings.TrimSuffix(edited.text, "\n") + "\n" + edited.openFence
}

func hasAddress(text string) bool { return strings.Contains(text, ".") && len(addresses(text)) > 0 }

// proves reports whether a block is inert as it stands.
func (f *filter) proves(b parsedBlock, wasEdited bool) bool {
	if wasEdited && f.edit(b) != b.text {
		return false
	}
	if f.reliesOnCode(b) && !f.isSureOfCode(b) {
		return false
	}
	inert := true
	source := []byte(b.text)
	walk(proofParser().Parse(source), func(node ast.Node) { inert = inert && f.isInert(node, source) })
	return inert
}

func walk(node ast.Node, visit func(ast.Node)) {
	visit(node)
	for child := range node.Children() {
		walk(child, visit)
	}
}

// isInert judges one node as a renderer with HTML and automatic links sees it.
func (f *filter) isInert(node ast.Node, source []byte) bool {
	switch node := node.(type) {
	case *ast.Image:
		return f.to != ToClient && isRelative(node.Destination.Value(source))
	case *ast.Link:
		return f.mayLinkTo(node.Destination.Value(source))
	case *ast.AutoLink:
		target := node.Destination.Value(source)
		isMail := strings.HasPrefix(target, "mailto:") && !strings.HasPrefix(node.Label.Value(source), "mailto:")
		return f.to == ToNote && isMail || f.mayLinkTo(target) || f.mayLinkTo(node.Label.Value(source))
	case *ast.RawHTML:
		return f.to == ToPipe || harmlessTag().MatchString(node.Value.Value(source))
	case *ast.CodeBlock:
		return f.to == ToPipe || f.onlyColours(node.Info.Value(source))
	case *ast.HTMLBlock:
		return f.to == ToPipe
	}
	return true
}

func (f *filter) mayLinkTo(target string) bool {
	url, exact := f.known.vouches(target)
	return f.to == ToPipe || url != "" && exact || f.to == ToNote && isRelative(target)
}

// note takes in what a finished block means for later ones.
func (f *filter) note(b parsedBlock, codeIsCode bool) {
	f.unsureOfCode = f.unsureOfCode || f.upsetsLaterCode(b)
	if !codeIsCode {
		b.prose = b.text
	}
	prose := f.withoutSafeLinks(b.draft()).prose
	f.sawImageOpener = f.sawImageOpener || strings.Contains(prose, "![")
	f.sawDefinition = f.sawDefinition || definition().MatchString(b.prose)
	f.sawHTML = f.sawHTML || opensRawHTML(prose)
	for opener := range closers {
		if strings.Contains(b.prose, opener) {
			if f.openers == nil {
				f.openers = map[string]bool{}
			}
			f.openers[opener] = true
		}
	}
}
