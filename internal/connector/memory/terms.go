package memory

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A long word is also filed under its first letters, which finds inflections and compounds
// in any language without a stemmer for each.
const (
	shortStem = 4
	longStem  = 6
)

// unspaced reports whether r belongs to a script in which spaces do not mark words.
func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan))
}

// fold removes case, width, and the marks that people leave out when they type.
func fold(text string) string {
	bare := strings.Map(func(r rune) rune {
		switch {
		case r >= 0x300 && r <= 0x7ff && unicode.Is(unicode.Mn, r): // accents, and Hebrew and Arabic vowels
			return -1
		case r >= 0xdf:
			if i := slices.Index([]rune("øłđıς"), unicode.ToLower(r)); i >= 0 {
				return []rune("oldiσ")[i]
			}
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text))
	return norm.NFC.String(strings.ReplaceAll(bare, "ß", "ss"))
}

// runs calls yield with each word, and with each stretch of an unspaced script.
func runs(text string, yield func(run []rune)) {
	var run []rune
	for _, r := range fold(text) + " " {
		inWord := unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)
		if len(run) > 0 && (!inWord || unspaced(r) != unspaced(run[0])) {
			if n := len(run); n > 3 && run[n-1] == 's' {
				run = run[:n-1]
			}
			yield(run)
			run = run[:0]
		}
		if inWord {
			run = append(run, r)
		}
	}
}

// terms returns all that a text is filed under.
func terms(text string) (all []string) {
	runs(text, func(run []rune) {
		if unspaced(run[0]) {
			for i := range run {
				all = append(all, string(run[i]), string(run[i:min(i+2, len(run))]))
			}
			return
		}
		for _, n := range []int{shortStem, longStem, len(run)} {
			all = append(all, string(run[:min(n, len(run))]))
		}
	})
	slices.Sort(all)
	return slices.Compact(all)
}

// queryTerms returns what to look for: each word and its stem, or each pair of characters.
func queryTerms(query string) (wanted []string) {
	add := func(term []rune) {
		if !slices.Contains(wanted, string(term)) {
			wanted = append(wanted, string(term))
		}
	}
	runs(query, func(run []rune) {
		switch {
		case unspaced(run[0]):
			for i := range max(1, len(run)-1) {
				add(run[i:min(i+2, len(run))])
			}
		case len(run) >= longStem:
			add(run[:longStem])
			add(run)
		default:
			add(run[:min(len(run), shortStem)])
			add(run)
		}
	})
	return wanted
}
