package reply

import (
	"encoding/json"
	"strings"

	"wintermute/internal/core/plain"
)

const (
	// slackBytes keeps a message's blocks below the size at which Slack refuses them.
	slackBytes   = 11_000
	slackPreview = 300
)

// SlackPart is one message.
type SlackPart struct {
	// Elements are those of a rich_text block, in JSON. Slack reads no markup, link or mention out of their text.
	Elements string
	// Preview is the start of the text, for a notification. It has no live address, and is escaped.
	Preview string
}

// slackElement is any part of a rich_text block.
type slackElement struct {
	Type     string         `json:"type"`
	Elements []slackElement `json:"elements,omitempty"`
	Text     string         `json:"text,omitempty"`
	URL      string         `json:"url,omitempty"`
	Style    slackStyle     `json:"style,omitzero"`
}

type slackStyle struct {
	Bold   bool `json:"bold,omitempty"`
	Italic bool `json:"italic,omitempty"`
	Strike bool `json:"strike,omitempty"`
	Code   bool `json:"code,omitempty"`
}

// Slack returns the text as messages. Only the links that a reply vouches for are links.
func (t *Chat) Slack() []SlackPart {
	var parts []SlackPart
	fits := func(message []stretch) bool { return len(slackElements(message)) <= slackBytes }
	for _, message := range t.split(slackBytes, fits) {
		var text string
		for _, s := range message {
			text += textOf(s.spans) + " "
		}
		preview := Defang(plain.Line(text, slackPreview))
		//drill:slack-escape skip
		preview = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(preview)
		parts = append(parts, SlackPart{Elements: slackElements(message), Preview: preview})
	}
	return parts
}

func slackElements(message []stretch) string {
	var parts []slackElement
	for _, s := range message {
		part := slackElement{Type: "rich_text_section"}
		if s.pre != nil {
			part.Type = "rich_text_preformatted"
		} else if s.quoted {
			part.Type = "rich_text_quote"
		}
		for i, text := range s.spans {
			if i == len(s.spans)-1 && s.pre == nil { // each part ends its own line
				text.text = strings.TrimSuffix(text.text, "\n")
			}
			if i == 0 && s.pre == nil {
				text.text = strings.TrimPrefix(text.text, "\n")
			}
			if text.text == "" {
				continue
			}
			element := slackElement{Type: "text", Text: text.text, URL: text.href, Style: slackStyle{
				Bold: text.style&bold != 0, Italic: text.style&italic != 0, Strike: text.style&struck != 0,
				Code: text.code && s.pre == nil,
			}}
			if text.href != "" {
				element.Type = "link"
			}
			part.Elements = append(part.Elements, element)
		}
		if strings.TrimSpace(textOf(s.spans)) != "" {
			parts = append(parts, part)
		}
	}
	elements, _ := json.Marshal(parts) // plain values always encode
	return string(elements)
}
