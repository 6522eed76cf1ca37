package reply

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	goldhtml "github.com/yuin/goldmark/v2/renderer/html"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"wintermute/internal/core/plain"
	"wintermute/internal/testkit/chatservice"
	_ "wintermute/internal/testkit/seeded"
)

var hostile = rapid.Custom(func(t *rapid.T) string {
	pieces := append(strings.Fields(
		"https://known.org/ https://known.org/a_(b) https://evil.com/s evil.com evil . com https : // www. @ "+
			"[ ] ]( ) ( ![ ![](x) [r] [r]: (https://known.org/) [a](https://known.org/) < > <img <b> * ** _ ~~ ~~~ "+
			"` `` ``` \\ | |-| - # = ! 1. 2) "+
			"$ $$ ]: src=//evil.com https:/ [/s](https://known.org/) "+
			"& &#96; &#10; &#27; &lt; &#46; &nbsp; ; \" a 字 😀 \x1b \u200b \u202e"),
		" ", " ", "\n", "\n", "\n\n", "    ", "\t", "\r", "\n- ", "\n> ", "\n2. ", "\n```\n", "|a|b|\n|-|-|\n|")
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), rapid.IntRange(0, 25).Draw(t, "least"), 40).Draw(t,
		"pieces"), "")
})

var (
	linkified = regexp.MustCompile(`://|www\.\w|evil\.com\b`)
	detected  = regexp.MustCompile(`://|www\.\w`)
	spelled   = regexp.MustCompile(`<https://known\.org/(a_\(b\)|README\.md)?>`)
	ours      = regexp.MustCompile("\x1b\\[[0-9;]*m|\x1b]8;;(https://known\\.org/(a_\\(b\\)|README\\.md)?)?\a")
)

// checkHTML fails on a tag that is not allowed, a link that is not known, or an address that
// a client could link. It returns the visible text, and the tags that enclose each tag.
func checkHTML(t rapid.TB, markup, allowed string) (text string, nesting [][]string) {
	t.Helper()
	var open []string
	for z := html.NewTokenizer(strings.NewReader(markup)); z.Next() != html.ErrorToken; {
		switch token := z.Token(); token.Type {
		case html.TextToken:
			text += token.Data
			exposed := !slices.Contains(open, "code") && !slices.Contains(open, "pre") && !slices.Contains(open, "a")
			// A renderer that does not link bare URLs leaves known ones as text.
			if exposed && slices.ContainsFunc(strings.Fields(token.Data), func(word string) bool {
				return linkified.MatchString(word) && !known(strings.TrimRight(word, ".,"))
			}) {
				t.Fatalf("an address is exposed in %q", markup)
			}
		case html.EndTagToken:
			if len(open) == 0 || open[len(open)-1] != token.Data {
				t.Fatalf("bad nesting in %q", markup)
			}
			open = open[:len(open)-1]
		default:
			if !slices.Contains(strings.Fields(allowed), token.Data) {
				t.Fatalf("tag %q in %q", token.Data, markup)
			}
			for _, a := range token.Attr {
				if a.Key == "title" || a.Key == "href" && !known(a.Val) {
					t.Fatalf("%s=%q in %q", a.Key, a.Val, markup)
				}
			}
			if token.Data != "br" && token.Data != "hr" {
				open = append(open, token.Data)
				nesting = append(nesting, slices.Clone(open))
			}
		}
	}
	if len(open) > 0 || plain.Text(text) != text {
		t.Fatalf("an open tag or a control character in %q", markup)
	}
	return text, nesting
}

func checkTelegram(t rapid.TB, part TelegramPart) {
	t.Helper()
	text, nesting := checkHTML(t, part.HTML, "strong em del a code pre blockquote")
	for _, tags := range nesting {
		path := strings.TrimPrefix(strings.Join(tags, " "), "blockquote")
		if strings.Contains(path, "blockquote") || (strings.Contains(path, "code") || strings.Contains(path, "pre")) &&
			!slices.Contains([]string{"code", "pre", "pre code"}, strings.TrimSpace(path)) {
			t.Fatalf("Telegram does not allow %q in %q", tags, part.HTML)
		}
	}
	for _, s := range []string{text, part.Plain} {
		if units := len(utf16.Encode([]rune(s))); units > 4096 || strings.TrimSpace(s) == "" || len(nesting) > 100 {
			t.Fatalf("a message of %d units and %d entities: %q", units, len(nesting), s)
		}
	}
	if linkified.MatchString(spelled.ReplaceAllString(part.Plain, " ")) || plain.Text(part.Plain) != part.Plain {
		t.Fatalf("an address or a control character in %q", part.Plain)
	}
}

func checkEveryChannel(t rapid.TB, source string) {
	const pageTags = "p h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code hr br em strong del a table thead tbody tr th td"
	r := Parse(source, known)
	checkHTML(t, r.HTML(), pageTags)

	for _, to := range destinations {
		checkMarkdown(t, Filter("", source, to, known), to)
	}

	for _, part := range r.Telegram() {
		checkTelegram(t, part)
	}

	screen := ours.ReplaceAllString(r.Terminal(1<<16), "")
	unnamed := detected.MatchString(spelled.ReplaceAllString(screen, " ")) && !strings.Contains(screen, "Not from you")
	if plain.Text(screen) != screen ||
		unnamed && !strings.Contains(codeIn(block{children: r.blocks()}), "https://known.org/") {
		t.Fatalf("an address or a control character in %q", screen)
	}
	for row := range strings.SplitSeq(r.Terminal(24), "\n") {
		if ansi.StringWidth(row) > 24 && !strings.Contains(row, "\x1b[36m") { // code is never wrapped
			t.Fatalf("%q is too wide", row)
		}
	}
	if n := Settled(source); n < 0 || n > len(source) || n > 0 && source[n-1] != '\n' {
		t.Fatalf("Settled = %d", n)
	}
}

func TestNoChannelLeaks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkEveryChannel(t, hostile.Draw(t, "source")) })
}

func TestNoChannelLeaksWhileStreaming(t *testing.T) {
	for source := range rules {
		for end := range len(source) + 1 {
			checkEveryChannel(t, source[:end])
		}
	}
}

func TestSettledPiecesRenderAsTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var pieces []string
		shown := 0
		for end := 0; end < len(ordinary); end += rapid.IntRange(1, 30).Draw(t, "chunk") {
			if n := Settled(ordinary[shown:end]); n > 0 {
				pieces = append(pieces, Parse(ordinary[shown:shown+n], known).HTML())
				shown += n
			}
		}
		got := strings.Join(pieces, "") + Parse(ordinary[shown:], known).HTML()
		if len(pieces) < 3 || got != Parse(ordinary, known).HTML() {
			t.Fatalf("%d pieces made %q", len(pieces), got)
		}
	})
}

func FuzzReply(f *testing.F) {
	f.Add(ordinary)
	for source := range rules {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) { checkEveryChannel(t, source) })
}

// checkMarkdown draws filtered Markdown as other programs do, and fails on what loads or links.
func checkMarkdown(t rapid.TB, markdown string, to Destination) {
	t.Helper()
	if plain.Text(markdown) != markdown {
		t.Fatalf("a control character in %q", markdown)
	}
	for _, p := range []parser.Parser{parser.New(), parser.New(parser.WithExtensions(extension.NewGFMParser()))} {
		var page bytes.Buffer
		renderer := goldhtml.New(goldhtml.WithUnsafe(), goldhtml.WithExtensions(extension.NewGFMHTMLRenderer()))
		if err := renderer.Render(&page, []byte(markdown), p.Parse([]byte(markdown))); err != nil {
			t.Fatalf("%v", err)
		}
		for z := html.NewTokenizer(&page); z.Next() != html.ErrorToken; {
			for _, a := range z.Token().Attr {
				isKnown := known(a.Val) || known(a.Val+"/") || to == ToNote && strings.HasPrefix(a.Val, "mailto:")
				loads := a.Key == "src" && (to == ToClient || remote.MatchString(a.Val))
				links := a.Key == "href" && !isKnown && (to == ToClient || to == ToNote && remote.MatchString(a.Val))
				if loads || links {
					t.Fatalf("to %d, %s=%q in %q", to, a.Key, a.Val, markdown)
				}
			}
		}
	}
}

var remote = regexp.MustCompile(`^(?:[a-z]+:|//)`)

func TestAStreamInPiecesLeaksNoMoreThanTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := hostile.Draw(t, "source")
		sent, shown := "", 0
		stream := NewStream()
		for end := range len(source) {
			if n := Settled(source[shown:max(shown, end)]); n > 0 {
				piece := stream.Markdown(Parse(source[shown:shown+n], known))
				stream.Sent(piece)
				sent += piece
				shown += n
				checkMarkdown(t, sent, ToClient)
			}
		}
		checkMarkdown(t, sent+stream.Markdown(Parse(source[shown:], known)), ToClient)
	})
}

func TestDiscordGetsNoLinkThatNothingVouchesFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text Chat
		text.Reply(Parse(hostile.Draw(t, "reply"), known))
		for _, add := range []func(string){text.Code, text.Words, text.Block, text.Heading} {
			add(hostile.Draw(t, "literal"))
		}
		for _, message := range text.Discord() {
			_, links := chatservice.ReadDiscord(message)
			for _, link := range links {
				if !known(strings.NewReplacer("%28", "(", "%29", ")").Replace(link)) {
					t.Fatalf("%q is a link in %q", link, message)
				}
			}
		}
	})
}

func TestDiscordGetsNoMarkThatReachesIntoCode(t *testing.T) {
	for source, want := range map[string]string{
		"**a `b` c** *d*":                             "**a `b` c** *d*",
		"**a `x** https://evil.com/s ` b**":           "a `x** https://evil.com/s ` b",
		"xhttps:/[/3405803783/s](https://known.org/)": "`xhttps://3405803783/s` (<https://known.org/>)",
		"[ok](https://known.org/) `](x)` `a`":         "ok (<https://known.org/>) `](x)` `a`",
	} {
		var text Chat
		text.Reply(Parse(source, known))
		if got := text.Discord(); len(got) != 1 || got[0] != want {
			t.Errorf("%q gives %q", source, got)
		}
	}
}

func TestATableDoesNotMultiplyItsHeader(t *testing.T) {
	source := strings.Repeat("|"+strings.Repeat("head ", 40), 10) + "|\n" + strings.Repeat("|-", 10) + "|\n" +
		strings.Repeat(strings.Repeat("|a", 10)+"|\n", 2000)
	if drawn := Parse(source, known).Terminal(56); len(drawn) > 2*len(source) {
		t.Errorf("%d bytes became %d", len(source), len(drawn))
	}
}

func TestALongTextIsSplitBetweenLines(t *testing.T) {
	const line = "some plain words in a line of some length"
	var text Chat
	text.Words(strings.Repeat(line+"\n", 200))
	for _, message := range text.Discord() {
		if !strings.HasPrefix(message, line) || !strings.HasSuffix(message, line) {
			t.Fatalf("%q", message)
		}
	}
}
