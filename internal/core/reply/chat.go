package reply

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"wintermute/internal/core/plain"
)

const (
	chatColumns = 56
	maxPiece    = 400 // bytes of a word that stay together
	// maxChatLink is the longest URL that fits any service's message, with its label.
	maxChatLink = 1000
)

// piece is a span and the kind of block that it stands in.
type piece struct {
	span
	frame
}

type frame struct {
	quoted bool
	// pre is the preformatted block that holds the text, if any.
	pre *block
}

// Chat is a text for a chat service, as one sequence of words. Only a Reply can put a link in it.
type Chat struct{ pieces []piece }

func (t *Chat) add(f frame, spans ...span) {
	for _, s := range spans {
		if s.href != "" {
			s.code = false // a link cannot hold code
			if s.text != s.href {
				s.text = plain.Cut(s.text, maxPiece)
			}
			t.pieces = append(t.pieces, piece{s, f})
			continue
		}
		for text := s.text; text != ""; {
			word := plain.Cut(text, maxPiece)
			if end := strings.IndexAny(word, " \n"); end >= 0 {
				word = word[:end+1]
			} else if len(word) < len(text) {
				word = wholeClusters(word)
			}
			t.pieces = append(t.pieces, piece{s.with(word), f})
			text = text[len(word):]
		}
	}
}

// wholeClusters drops the last character of s, which may be the start of a longer emoji.
func wholeClusters(s string) string {
	for end := 0; ; {
		cluster, _ := ansi.FirstGraphemeCluster(s[end:], ansi.GraphemeWidth)
		if end+len(cluster) == len(s) {
			return cmp.Or(s[:end], s)
		}
		end += len(cluster)
	}
}

func (t *Chat) blocks(blocks []block, f frame, margin string, tight bool) {
	for i, b := range blocks {
		if i > 0 {
			t.add(f, span{text: separator(tight) + margin})
		}
		switch b.kind {
		case paragraph:
			t.add(f, b.spans...)
		case heading:
			t.add(f, styled(b.spans, bold)...)
		case codeBlock:
			t.add(frame{f.quoted, &b}, span{text: b.code, code: true})
		case rule:
			t.add(f, span{text: "──────────"})
		case quote:
			t.blocks(b.children, frame{quoted: true}, margin, false)
		case list:
			for i, it := range b.items {
				if i > 0 {
					t.add(f, span{text: separator(b.tight) + margin})
				}
				t.add(f, span{text: bullet(it)})
				t.blocks(it.blocks, f, margin+"   ", b.tight)
			}
		case table:
			t.table(b, f)
		}
	}
}

// table sets a table as preformatted text. That can hold no links, so they follow it.
func (t *Chat) table(b block, f frame) {
	var links []span
	lines := layoutTable(b, chatColumns, func(cell []span) []span {
		for _, s := range cell {
			if s.href != "" {
				links = append(links, span{text: "\n"}, s)
			}
		}
		return cell
	})
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = strings.TrimRight(textOf(l), " ")
	}
	t.add(frame{f.quoted, &b}, span{text: strings.Join(texts, "\n"), code: true})
	t.add(f, links...)
}

// IsEmpty reports whether nothing has been added.
func (t *Chat) IsEmpty() bool { return len(t.pieces) == 0 }

// Reply adds a reply.
func (t *Chat) Reply(r *Reply) { t.blocks(r.blocks(), frame{}, "", false) }

// Words adds literal text.
func (t *Chat) Words(text string) { t.add(frame{}, span{text: text}) }

// Heading adds literal text in bold.
func (t *Chat) Heading(text string) { t.add(frame{}, span{text: text, style: bold}) }

// Code adds literal text that can be copied: within the line or, if it has several, as a block.
func (t *Chat) Code(text string) {
	if strings.Contains(text, "\n") {
		t.Block(text)
	} else {
		t.add(frame{}, span{text: text, code: true})
	}
}

// Block adds literal text as a preformatted block.
func (t *Chat) Block(text string) { t.add(frame{pre: &block{}}, span{text: text, code: true}) }

// stretch is the text of one frame within one message. No prose in it holds an address.
type stretch struct {
	frame
	spans []span
}

func stretchesOf(pieces []piece) []stretch {
	var all []stretch
	for _, p := range pieces {
		if len(all) == 0 || all[len(all)-1].frame != p.frame {
			all = append(all, stretch{frame: p.frame})
		}
		all[len(all)-1].spans = append(all[len(all)-1].spans, p.span)
	}
	for i := range all {
		// A cut in the middle of a word can leave a new address on either side.
		all[i].spans = merge(disarm(merge(all[i].spans)))
	}
	return all
}

// split cuts the text into messages that fit, between lines where it can. None holds more than
// mostCharacters of text.
func (t *Chat) split(mostCharacters int, fits func([]stretch) bool) (messages [][]stretch) {
	var rest Chat
	for _, p := range t.pieces {
		if len(p.href) > maxChatLink {
			p.span = span{text: p.href, code: true}
		}
		rest.add(p.frame, p.span)
	}
	for pieces := rest.pieces; len(pieces) > 0; {
		n := max(1, piecesWithin(pieces, mostCharacters))
		if !fits(stretchesOf(pieces[:n])) {
			n = max(1, sort.Search(n, func(i int) bool { return !fits(stretchesOf(pieces[:i+1])) }))
		}
		if n < len(pieces) {
			lineEnd := n
			for lineEnd > n/2 && !strings.HasSuffix(pieces[lineEnd-1].text, "\n") {
				lineEnd--
			}
			if lineEnd > n/2 && fits(stretchesOf(pieces[:lineEnd])) {
				n = lineEnd
			}
		}
		if slices.ContainsFunc(pieces[:n], func(p piece) bool { return strings.TrimSpace(p.text) != "" }) {
			messages = append(messages, stretchesOf(pieces[:n]))
		}
		pieces = pieces[n:]
	}
	return messages
}

// piecesWithin returns how many of the first pieces have at most so many characters together.
func piecesWithin(pieces []piece, characters int) int {
	for i, p := range pieces {
		characters -= max(1, utf8.RuneCountInString(p.text))
		if characters < 0 {
			return i
		}
	}
	return len(pieces)
}
