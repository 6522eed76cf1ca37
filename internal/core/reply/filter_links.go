package reply

import (
	"html"
	"slices"
	"strings"

	"wintermute/internal/core/link"
)

var (
	// inlineLink matches only a link that is so simple that every renderer reads it alike.
	inlineLink = pattern(`(!*)\[([^\[\]\n<\\]*)\]\((<[^<>\n\\\x01` + "`" + `]+>|(?:[^\s<>()\\\x01` + "`" +
		`]|\([^\s<>()\\\x01` + "`" + `]*\))+)(?: "[\pL\pN ,'!?-]*")?\)`)
	angleLink = pattern(`<((?i:https?)://[^\s<>\x01]+)>`)
	// sentenceEnd matches what may follow a URL without becoming part of it.
	sentenceEnd = pattern(`^["')\]]?(?:\*\*|[*_])?[.,:;!?]?["')]?(?:\*\*)?(?:\s|$)`)
	// schemeless matches an address that starts with two slashes, which some renderers link.
	schemeless = pattern(`(?:^|[^\w/])//[^\s/]*[^\s/.]\.[^\s/.]|//localhost`)
	// emphasisOpener matches an underscore whose emphasis could end inside a later URL.
	emphasisOpener = pattern(`(?:^|[^\pL\pN])_`)
	notRelative    = pattern(`^(?:[^/?#]*:|/\s*/|$)|[\\\n\t<>]|&#|&\w+;|^[\s\p{Z}\x{FEFF}]`)
)

// isRelative reports whether a link's destination is a path on the reader's own machine.
func isRelative(destination string) bool { return !notRelative().MatchString(destination) }

// vouches returns the canonical form of a written URL if that is known, and whether the spelling
// adds nothing to it. Case, a fragment or dot segments could carry data.
func (known Known) vouches(written string) (url string, exact bool) {
	written = strings.ReplaceAll(written, "&amp;", "&")
	url, err := link.Canonical(written)
	if err != nil || known == nil || len(url) > maxHref || !known(url) {
		return "", false
	}
	for _, spelling := range []string{written, "https://" + written} {
		if url == spelling || url == spelling+"/" {
			return url, true
		}
	}
	return url, false
}

// withoutSafeLinks settles the links that may stay, in their canonical spelling. An image of a known URL becomes a
// link.
func (f *filter) withoutSafeLinks(d draft) draft {
	d = d.each(inlineLink(), func(m []int) []change { return f.safeLink(d, m) })
	if f.to == ToPipe {
		return d
	}
	return d.each(angleLink(), func(m []int) []change {
		written := d.text[m[2]:m[3]]
		switch url, exact := f.known.vouches(written); {
		case url == "" || strings.HasSuffix(d.prose[:m[0]], `\`):
			return []change{{extent: extent{m[0], m[1]}, text: written}}
		case !exact:
			written = url
		}
		return []change{{extent: extent{m[0], m[1]}, text: "<" + written + ">", settled: true}}
	})
}

func (f *filter) safeLink(d draft, m []int) []change {
	isImage := m[3] > m[2]
	label := d.text[m[4]:m[5]]
	written := strings.Trim(d.text[m[6]:m[7]], "<>")
	before := d.prose[:m[0]]
	// A formula, a cell, a footnote or another label could take the brackets away from the rest.
	mayFallApart := strings.ContainsAny(label, "$|^%`") || strings.HasSuffix(before, "]")
	standsClear := sentenceEnd().MatchString(d.prose[m[1]:]) && !strings.Contains(before, "![")
	if strings.HasSuffix(before, `\`) || strings.Contains(written, "![") || mayFallApart && !standsClear {
		return nil
	}
	if f.to == ToPipe && d.text[m[6]] == '<' { // inside raw HTML, that is a tag
		return nil
	}
	settle := func(start, end int) change {
		return change{extent: extent{start, end}, text: d.text[start:end], settled: true}
	}
	staysLocal := f.to != ToClient && isRelative(written) && !f.isAddress(written)
	if staysLocal || f.to == ToPipe && !isImage {
		return []change{settle(m[0], m[4]), settle(m[5], m[1])}
	}
	url, exact := f.known.vouches(written)
	if url == "" || f.to == ToPipe {
		return nil
	}
	tail := d.text[m[5]:m[1]]
	if !exact || !strings.Contains(written, "://") {
		tail = "](" + destination(url) + ")"
	}
	if shown := html.UnescapeString(strings.NewReplacer("`", "", "*", "").Replace(label)); misleads(shown, url) {
		if same, _ := f.known.vouches(shown); same != url {
			return []change{{extent: extent{m[0], m[1]}, text: "<" + url + ">", settled: true}}
		}
	}
	return []change{{extent: extent{m[0], m[1]}, text: "[" + label + tail, settled: true}}
}

func destination(href string) string {
	if strings.Contains(href, ";") {
		href = strings.ReplaceAll(href, "&", "&amp;")
	}
	if strings.ContainsAny(href, "()") {
		return "<" + href + ">"
	}
	return href
}

// isAddress reports whether the destination could make a link of a word, as written or as drawn.
func (f *filter) isAddress(word string) bool {
	if !strings.ContainsAny(word, ".:/&") {
		return false
	}
	drawn := html.UnescapeString(strings.NewReplacer(`\`, "", "*", "", "_", "", "~", "").Replace(word))
	for _, spelling := range []string{word, html.UnescapeString(word), strings.Map(dropInvisible, drawn)} {
		if explicit().MatchString(spelling) || schemeless().MatchString(spelling) {
			return true
		}
		if f.to == ToClient && isAddress(spelling) && !isFileName(spelling) {
			return true
		}
	}
	return false
}

// isFileName reports whether a word such as notes.md could at most be a domain with nothing before or after it.
func isFileName(word string) bool {
	word = strings.TrimRight(word, ".,;:!?)'*_")
	_, ending, _ := strings.Cut(word, ".")
	return strings.Trim(strings.ToLower(ending), "abcdefghijklmnopqrstuvwxyz") == "" &&
		!strings.Contains(ending, ".") &&
		!implicit().MatchString(word) && len(link.Find(word)) == 0
}

// addressesIn returns the addresses in some prose, without the punctuation and emphasis around them.
func (f *filter) addressesIn(prose string) []extent {
	var found []extent
	for _, e := range words(strings.NewReplacer("|", " ", string(hidden), " ").Replace(prose)) {
		word := prose[e.start:e.end]
		if !f.isAddress(word) {
			continue
		}
		inner := trimAround(word, "*_~")
		keepsDot := strings.HasSuffix(strings.ToLower(word[:inner.end]), "www") // "www." alone starts a link
		restIsPlain := !f.isAddress(word[:inner.start]) && !f.isAddress(word[inner.end:])
		if f.isAddress(word[inner.start:inner.end]) && restIsPlain && !keepsDot {
			e = extent{e.start + inner.start, e.start + inner.end}
		}
		found = append(found, e)
	}
	return found
}

// withAddressesAsCode shows each unknown address as code, and keeps the text after a known one from extending it.
func (f *filter) withAddressesAsCode(d draft) draft {
	var changes []change
	for _, e := range f.addressesIn(d.prose) {
		written := d.text[e.start:e.end]
		url, exact := f.known.vouches(written)
		switch {
		case url == "":
			written = "`" + written + "`"
		case !exact || !sentenceEnd().MatchString(d.prose[e.end:]):
			written = "<" + url + ">"
		case strings.Contains(written, "_") && emphasisOpener().MatchString(d.prose[:e.start]):
			written = "<" + url + ">"
		}
		changes = append(changes, change{extent: e, text: written})
	}
	return d.with(changes)
}

// withAddressesDefanged brackets the marks that make an address, as in https[:]//example[.]org.
func (f *filter) withAddressesDefanged(d draft) draft {
	brackets := strings.NewReplacer(":", "[:]", ".", "[.]", "@", "[@]", "&", "[&]")
	var changes []change
	for _, e := range f.addressesIn(d.prose) {
		changes = append(changes, change{extent: e, text: brackets.Replace(d.text[e.start:e.end])})
	}
	return d.with(changes)
}

// Unvouched returns the web addresses in a text that nothing vouches for as they are spelled.
func Unvouched(text string, known Known) []string {
	var urls []string
	for m := range link.Scan(text) {
		written := text[m.Start:m.End]
		url, exact := known.vouches(written)
		if exact || !strings.Contains(written, "://") {
			continue
		}
		if url == "" {
			written = m.URL
		}
		if !slices.Contains(urls, written) {
			urls = append(urls, written)
		}
	}
	return urls
}
