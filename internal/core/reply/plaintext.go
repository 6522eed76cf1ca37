package reply

import (
	"slices"
	"strings"

	"wintermute/internal/core/link"
)

// PlainText makes text inert for a program that draws no markup but makes links of addresses, as a mail
// program does. It defangs each link that nothing vouches for, and gives the others their canonical spelling.
func PlainText(text string, known Known) string {
	var out strings.Builder
	copied := 0
	for _, e := range words(text) {
		out.WriteString(text[copied:e.start] + inertWord(text[e.start:e.end], known))
		copied = e.end
	}
	return out.String() + text[copied:]
}

func inertWord(word string, known Known) string {
	matches := slices.Collect(link.Scan(word))
	if len(matches) == 0 {
		visible := strings.Map(dropInvisible, word)
		if explicit().MatchString(visible) || len(link.Find(visible)) > 0 {
			return Defang(word)
		}
		return word
	}
	m := matches[0]
	isAlone := !isAddress(word[:m.Start]) && strings.Trim(word[m.End:], ".,;:!?'’)]") == ""
	switch url, exact := known.vouches(word[m.Start:m.End]); {
	case !isAlone || url == "":
		return Defang(word)
	case !exact:
		return word[:m.Start] + url + word[m.End:]
	}
	return word
}
