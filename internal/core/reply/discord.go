package reply

import (
	"slices"
	"strings"
	"unicode/utf16"
)

const (
	discordUnits = 2000
	// unseen keeps two marks apart, and takes no room.
	unseen = "\u200b"
)

var (
	discordMark = pattern("[\\\\*_~|`<>#@\\[\\]]")
	// discordItem matches what starts a list, which Discord would number anew.
	discordItem = pattern(`(?m)^( *)([-+])|^( *\d+)(\.)`)
	// botPrefix matches how commands for other bots start.
	botPrefix = pattern(`^[!$%&,./:;=?^]`)
	fenceName = pattern(`^[a-z0-9+#-]{1,20}$`)
)

// Discord returns the text as messages in Discord's Markdown. All that could be a link, a mention or
// a command is escaped or is code, except the links that a reply vouches for.
func (t *Chat) Discord() []string {
	fits := func(message []stretch) bool {
		return len(utf16.Encode([]rune(discordMessage(message)))) <= discordUnits
	}
	var messages []string
	for _, message := range t.withLabelsAsProse().split(discordUnits, fits) {
		messages = append(messages, discordMessage(message))
	}
	return messages
}

// withLabelsAsProse spells each link as "label (URL)", so that the label is disarmed with the prose around it.
// Markdown's form is not used: its label can reach into later code.
func (t *Chat) withLabelsAsProse() *Chat {
	var spelled Chat
	for _, p := range t.pieces {
		if p.href == "" || p.text == p.href {
			spelled.pieces = append(spelled.pieces, p)
			continue
		}
		spelled.add(p.frame, span{text: p.text + " (", style: p.style}, p.with(p.href), span{text: ")", style: p.style})
	}
	return &spelled
}

func discordMessage(message []stretch) string {
	// Discord ends a style at its next mark even within code, whose rest would then be prose.
	marks := map[style]string{bold: "**", italic: "*", struck: "~~"}
	isUnescaped := func(s span) bool { return !s.isProse() && strings.ContainsAny(s.text+s.href, "*~") }
	if slices.ContainsFunc(message, func(s stretch) bool { return slices.ContainsFunc(s.spans, isUnescaped) }) {
		marks = nil
	}
	var out strings.Builder
	for _, s := range message {
		var text string
		if s.pre == nil {
			text = discordInline(s.spans, marks)
		} else if code := strings.TrimSuffix(textOf(s.spans), "\n"); strings.TrimSpace(code) != "" {
			// A quotation's marks would become part of the code.
			out.WriteString(gapAfter(out.String()) + "```" + fenceName().FindString(s.pre.language) + "\n" +
				backticksApart(code, "```") + "\n```")
			continue
		}
		if s.quoted && strings.TrimSpace(text) != "" {
			text = "> " + strings.ReplaceAll(text, "\n", "\n> ")
		}
		if strings.HasPrefix(text, "`") || strings.HasPrefix(text, "> ") {
			text = gapAfter(out.String()) + text
		}
		out.WriteString(text)
	}
	return botPrefix().ReplaceAllString(strings.TrimSpace(out.String()), `\$0`)
}

// gapAfter returns what it takes to start a line after some text.
func gapAfter(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return ""
	}
	return "\n"
}

// backticksApart keeps code from holding the mark that would end it.
func backticksApart(code, mark string) string {
	for strings.Contains(code, mark) {
		code = strings.ReplaceAll(code, mark, "`"+unseen+mark[1:])
	}
	return code
}

func discordInline(spans []span, marks map[style]string) string {
	var out strings.Builder
	escape := func(text string) string { return discordMark().ReplaceAllString(text, `\$0`) }
	nest(spans, func(s style, _ bool) { out.WriteString(marks[s]) }, func(i int) {
		switch s := spans[i]; {
		case s.href != "":
			out.WriteString("<" + strings.NewReplacer("(", "%28", ")", "%29", "`", "%60").Replace(s.href) + ">")
		case s.code && strings.TrimSpace(s.text) != "":
			if strings.HasSuffix(out.String(), "`") {
				out.WriteString(unseen)
			}
			out.WriteString(discordCode(strings.ReplaceAll(s.text, "\n", " ")))
		default:
			out.WriteString(discordItem().ReplaceAllString(escape(s.text), `$1$3\$2$4`))
		}
	})
	return out.String()
}

func discordCode(code string) string {
	if !strings.Contains(code, "`") {
		return "`" + code + "`"
	}
	return "`` " + backticksApart(code, "``") + " ``"
}
