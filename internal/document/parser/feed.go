package parser

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/mmcdole/gofeed"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"wintermute/internal/core/plain"
)

// maxSummary is how many characters of an item's text are kept.
const maxSummary = 300

// feedText lists a feed's items. It leaves out when the feed was built, so the same items give the same text.
func feedText(data []byte, address string) (string, error) {
	feed, err := gofeed.NewParser().Parse(bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	base, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n\nA feed of %d items.\n", plain.Line(feed.Title, maxSummary), len(feed.Items))
	for _, item := range feed.Items {
		out.WriteString("\n- " + plain.Line(item.Title, maxSummary))
		if date := cmp.Or(item.PublishedParsed, item.UpdatedParsed); date != nil {
			out.WriteString(date.UTC().Format(" (2006-01-02 15:04 UTC)"))
		}
		if item.Link == "" && feed.FeedType == "rss" && strings.HasPrefix(item.GUID, "http") {
			item.Link = item.GUID // RSS takes a guid for the item's address
		}
		if target, err := base.Parse(strings.TrimSpace(item.Link)); err == nil && item.Link != "" {
			out.WriteString("\n  " + target.String())
		}
		if summary := summaryOf(cmp.Or(item.Description, item.Content)); summary != "" {
			out.WriteString("\n  " + summary)
		}
	}
	return out.String(), nil
}

// summaryOf returns the first words of some HTML.
func summaryOf(markup string) string {
	doc, err := html.Parse(strings.NewReader(plain.Cut(markup, 16<<10)))
	if err != nil {
		return ""
	}
	var text strings.Builder
	for n := range doc.Descendants() {
		switch {
		case n.Type == html.TextNode && n.Parent.DataAtom != atom.Script && n.Parent.DataAtom != atom.Style:
			text.WriteString(n.Data)
		case n.Type == html.ElementNode && (dom.NameIsBlockNode(n.Data) || n.DataAtom == atom.Br):
			text.WriteByte(' ')
		}
	}
	return plain.Line(text.String(), maxSummary)
}
