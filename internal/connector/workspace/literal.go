package workspace

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/charlievieth/strcase/bytcase"
)

const (
	// commonCharacters are those of usual text, the most frequent last.
	commonCharacters = "zqjxkv0,.bywgpf_mucdlhrsnioate "
	// maxAnyCaseRunes bounds the work at each place. A match holds any part of a literal too.
	maxAnyCaseRunes = 24
)

// literal is fixed text in a pattern.
type literal struct {
	text    []byte
	anyCase bool
	// rare is the character by which text is looked for in any case, and rareAt is its offset.
	rare   rune
	rareAt int
}

func newLiteral(runes []rune, anyCase bool) literal {
	if !anyCase {
		return literal{text: []byte(string(runes))}
	}
	runes = runes[:min(len(runes), maxAnyCaseRunes)]
	frequency := func(r rune) int { return strings.IndexRune(commonCharacters, unicode.ToLower(r)) }
	rare := slices.MinFunc(runes, func(a, b rune) int { return frequency(a) - frequency(b) })
	text := []byte(string(runes))
	return literal{text: text, anyCase: true, rare: rare, rareAt: bytes.IndexRune(text, rare)}
}

// find returns a place within the literal's first occurrence at or after from, or the length of text.
func (l literal) find(text []byte, from int) int {
	if !l.anyCase {
		if at := bytes.Index(text[from:], l.text); at >= 0 {
			return from + at
		}
		return len(text)
	}
	// bytcase.Index goes by the first character, which is slow where that is a common one.
	for at := from; ; at++ {
		skipped := bytcase.IndexRune(text[at:], l.rare)
		if skipped < 0 {
			return len(text)
		}
		at += skipped
		if bytcase.HasPrefix(text[at:], l.text[l.rareAt:]) && bytcase.HasSuffix(text[from:at], l.text[:l.rareAt]) {
			return at
		}
	}
}
