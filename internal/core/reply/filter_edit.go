package reply

import (
	"regexp"
	"strings"
)

// draft is a block's text while it is edited. prose is as long, with all that is settled hidden.
type draft struct{ text, prose string }

func (b parsedBlock) draft() draft { return draft{b.text, b.prose} }

// change replaces a stretch of a draft. A settled one is hidden from later steps.
type change struct {
	extent
	text    string
	settled bool
}

func insert(at int, text string) change { return change{extent: extent{at, at}, text: text} }

// with returns a draft with changes made. They are in order, and one that overlaps the one before it is left out.
func (d draft) with(changes []change) draft {
	if len(changes) == 0 {
		return d
	}
	var text, prose strings.Builder
	copied := 0
	for _, c := range changes {
		if c.start < copied {
			continue
		}
		text.WriteString(d.text[copied:c.start] + c.text)
		prose.WriteString(d.prose[copied:c.start])
		if c.settled {
			prose.WriteString(strings.Repeat(string(hidden), len(c.text)))
		} else {
			prose.WriteString(c.text)
		}
		copied = c.end
	}
	return draft{text.String() + d.text[copied:], prose.String() + d.prose[copied:]}
}

// each applies the changes that decide returns for each match in the prose.
func (d draft) each(re *regexp.Regexp, decide func(match []int) []change) draft {
	var changes []change
	for _, match := range re.FindAllStringSubmatchIndex(d.prose, -1) {
		changes = append(changes, decide(match)...)
	}
	return d.with(changes)
}

// edit makes a block's prose inert, and leaves its code as it is.
func (f *filter) edit(b parsedBlock) string {
	d := f.withoutSafeLinks(b.draft())
	d = f.withoutMarkup(d, false)
	if f.to != ToPipe {
		d = f.withAddressesAsCode(d)
	}
	return d.text
}

// strict makes a text inert whatever a renderer takes for code. Addresses are defanged, known ones too.
func (f *filter) strict(text string) string {
	d := draft{text, text}
	if f.to != ToPipe {
		d = f.withAddressesDefanged(d)
	}
	return f.withoutMarkup(d, true).text
}

func (f *filter) withoutMarkup(d draft, strict bool) draft {
	if f.to == ToPipe {
		d = f.withoutLoadingTags(d, strict)
	} else {
		d = f.withoutLanguages(d)
		d = f.withoutTags(d, strict)
		d = d.each(webImage(), func(m []int) []change { return []change{{extent: extent{m[2], m[3]}}} })
		d = withoutInlineLinks(d)
	}
	d = f.withoutImages(d)
	return f.withoutDefinitions(d, strict)
}

var (
	// definition matches a label where a block can start.
	definition  = pattern(`(?m)(?:^|[>*+\-.):])[ \t]*\[((?:[^\[\]\\]|\\[\s\S])*)\]:`)
	webImage    = pattern(`(!+)\[[^\[\]\n\\]*\]\(http`)
	imageOpener = pattern(`(!+)\[([^\[\]\n\\]*\]\()?`)
)

// withoutInlineLinks parts each label from its destination. The label and the address stay to be read.
func withoutInlineLinks(d draft) draft {
	var changes []change
	for at := 0; ; {
		found := strings.Index(d.prose[at:], "](")
		if found < 0 {
			return d.with(changes)
		}
		at += found + 1
		if strings.HasPrefix(d.prose[at:], "(http") {
			changes = append(changes, insert(at, " "))
		} else {
			changes = append(changes, insert(at, `\`))
		}
	}
}

// withoutImages deals with each "![" that could still find a URL.
func (f *filter) withoutImages(d draft) draft {
	hasDefinition := f.sawDefinition || definition().MatchString(d.prose)
	lastLink := strings.LastIndex(d.prose, "](")
	return d.each(imageOpener(), func(m []int) []change {
		switch isInline := m[4] >= 0; {
		case isInline && !strings.HasSuffix(d.prose[:m[0]], `\`):
			return []change{{extent: extent{m[2], m[3]}}} // it becomes a link
		case hasDefinition || lastLink > m[0]:
			return []change{insert(m[3], `\`)}
		}
		return nil
	})
}

// withoutDefinitions breaks each definition of a reference that leads to an unknown URL, or that an earlier image could
// use.
func (f *filter) withoutDefinitions(d draft, strict bool) draft {
	if f.to == ToPipe && !f.sawImageOpener {
		return d
	}
	var changes []change
	for at := 0; ; {
		m := definition().FindStringSubmatchIndex(d.prose[at:])
		if m == nil {
			return d.with(changes)
		}
		label := d.prose[at+m[2] : at+m[3]]
		at += m[1]
		if strict || !f.mayDefine(label, d.text[at:lineEnd(d.text, at)]) {
			changes = append(changes, insert(at-1, `\`))
		}
		at-- // its colon can stand before another label
	}
}

func (f *filter) mayDefine(label, rest string) bool {
	words := strings.FieldsFunc(rest, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
	switch {
	case len(words) == 0 || strings.HasPrefix(words[0], "<"):
		return false
	case len(words) > 1:
		return !strings.ContainsAny(words[1][:1], `"'(`) // with more than a title it is prose
	case isRelative(words[0]):
		return f.to != ToClient || strings.HasPrefix(label, "^") && !strings.ContainsAny(words[0], "/?#@")
	}
	url, exact := f.known.vouches(words[0])
	return url != "" && exact && !f.sawImageOpener
}
