package web

import (
	"strings"
	"testing"
)

func TestAFeedIsAListOfItems(t *testing.T) {
	const want = "# Café news\n\nA feed of 1 items.\n\n- Tea & cake (2027-01-08 09:00 UTC)\n" +
		"  http://a.test/tea?a=1&b=2\n  New today. Come early."
	for name, c := range map[string]struct{ contentType, body string }{
		"RSS in Latin-1": {"text/html", "<?xml version='1.0' encoding='ISO-8859-1'?>\n<rss version='2.0'><channel>" +
			"<title>Caf\xe9 news</title><lastBuildDate>Fri, 08 Jan 2027 11:00:00 GMT</lastBuildDate>" +
			"<item><title>Tea &amp; cake</title><link>http://a.test/tea?a=1&amp;b=2</link>" +
			"<pubDate>Fri, 08 Jan 2027 10:00:00 +0100</pubDate>" +
			"<description><![CDATA[<p>New <b>today</b>.</p><p>Come early.</p>]]></description></item></channel></rss>"},
		"RSS with only a guid": {"text/xml", "<rss version='2.0'><channel><title>Café news</title>" +
			"<item><title>Tea &amp; cake</title><guid>http://a.test/tea?a=1&amp;b=2</guid>" +
			"<pubDate>Fri, 08 Jan 2027 09:00:00 GMT</pubDate>" +
			"<description>New today. Come early.</description></item></channel></rss>"},
		"Atom": {"application/atom+xml", "\ufeff<feed xmlns='http://www.w3.org/2005/Atom'>" +
			"<title>Café news</title><entry>" +
			"<title>Tea &amp; cake</title><link href='/tea?a=1&amp;b=2'/><updated>2027-01-08T09:00:00Z</updated>" +
			"<summary>New today. Come early.</summary></entry></feed>"},
		"JSON Feed": {"application/json", `{"version":"https://jsonfeed.org/version/1.1",` +
			`"title":"Café news","items":[` +
			`{"id":"1","title":"Tea & cake","url":"http://a.test/tea?a=1&b=2",` +
			`"date_published":"2027-01-08T09:00:00Z","content_text":"New today. Come early."}]}`},
	} {
		if got := newSite(t, "", serve(c.contentType, c.body)).text(t, "http://a.test/feed"); got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAPageThatNeedsJavaScriptSaysSo(t *testing.T) {
	article := "<p>" + strings.Repeat("High water is at noon. ", 40)
	for page, needs := range map[string]bool{
		"<title>Shop</title><div id=root></div><script src=a.js></script>":           true,
		"<body><noscript>Please enable JavaScript.</noscript><script>run()</script>": true,
		"<p>High water is at noon.<script src=count.js></script>":                    false,
		"<noscript>Comments need JavaScript.</noscript><script></script>" + article:  false,
	} {
		got := newSite(t, "", serve("text/html", page)).text(t, "http://a.test/")
		if strings.Contains(got, "needs JavaScript") != needs {
			t.Errorf("%s: got %q", page, got)
		}
	}
}
