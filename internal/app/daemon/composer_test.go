package daemon

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"wintermute/internal/core/broker"
	"wintermute/internal/core/protocol"
	"wintermute/internal/testkit/assistanttest"
	"wintermute/internal/testkit/jailtest"
	"wintermute/internal/testkit/testenv"
)

// converse has a turn taken apart from the page.
func (r *rig) converse(name, text string) {
	parts := []protocol.Part{{Origin: protocol.Owner, Text: text}}
	_, err := r.Turn(r.Context(), broker.Request{Conversation: name, Parts: parts})
	r.Check(err)
}

func (r *rig) titles() []string {
	found, err := r.Conversations(r.Context(), "", 999)
	r.Check(err)
	var titles []string
	for _, c := range found {
		titles = append(titles, c.Title)
	}
	return titles
}

func (b browser) setOffline(offline bool) {
	call(b, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
		MatchedNetworkConditions: []*network.Conditions{{Offline: offline}},
	})
}

func (b browser) attach(paths ...string) { b.run(chromedp.SetUploadFiles("#files", paths)) }

func (b browser) remove(file string) { b.run(chromedp.Click(`[aria-label="Remove ` + file + `"]`)) }

func picture() string {
	canvas := image.NewRGBA(image.Rect(0, 0, 320, 180))
	draw.Draw(canvas, canvas.Bounds(), image.NewUniform(color.RGBA{40, 120, 200, 255}), image.Point{}, draw.Src)
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, canvas) // a buffer takes all
	return encoded.String()
}

func TestAConversationOpenedOfflineGetsTheMessage(t *testing.T) {
	r := newRig(t, "")
	r.converse("first", "Apples")
	r.converse("second", "Boats")
	b := r.signedIn()
	b.press("Apples")
	b.see("Re: Apples")
	b.setOffline(true)
	b.press("Boats")
	b.see("cannot be reached")
	b.until("!" + find("main") + ".innerText.includes('Apples')")
	b.shoot("offline")
	b.setOffline(false)
	b.say("And sails?")
	b.see("Re: And sails?")
	b.see("Re: Boats")
	b.count(".banner", 0)
	r.Contains(r.LastRequest().Messages[0].Text, "Boats")
}

func TestFilesAreAddedRemovedPastedAndDropped(t *testing.T) {
	r := newRig(t, "")
	b := r.signedIn()
	b.attach(r.Write("one.txt", "First file"))
	b.attach(r.Write("two.txt", "Second file"), r.Write("unwanted.txt", "Unwanted file"))
	b.attach(r.Write("program.bin", "\x7fELF\x00\x00\x01\x02"), r.Write("photo.png", picture()))
	b.see("Will not be sent")
	b.remove("unwanted.txt")
	b.eval(`window.holding = (name) => { const d = new DataTransfer(); d.items.add(new File([name], name)); return d }`)
	b.eval(find("textarea") + `.dispatchEvent(new ClipboardEvent('paste', {clipboardData: holding('pasted.txt')}))`)
	b.eval(`dispatchEvent(new DragEvent('drop', {dataTransfer: holding('dropped.txt')}))`)
	b.count(".files li", 6)
	b.count(".files .spinner", 0)
	b.shoot("attached")
	b.press("Send")
	b.count(".reply", 1)
	b.count(".files li", 0)
	sent := r.LastRequest().Last()
	r.Contains(sent.Text, "First file", "Second file", "pasted.txt", "dropped.txt")
	r.Lacks(sent.Text, "Unwanted", "program.bin")
	r.Equal("pictures", sent.Images, 1)
	r.Equal("titles", r.titles(), []string{"one.txt"})
	b.until(find(".message img") + "?.naturalWidth === 320")
	b.shoot("picture")
}

func TestTwoLargeDocumentsGoWithOneMessage(t *testing.T) {
	testenv.Need(t, "pdftotext")
	jailtest.Need(t)
	if testing.Short() {
		t.Skip("takes most of a minute under the race detector")
	}
	r := newRig(t, "")
	b := r.signedIn()
	large := func(text string) string { // the padding is a comment, before the pointer to the table
		padding := strings.Repeat("%"+strings.Repeat("x", 1022)+"\n", 12<<10)
		return strings.Replace(assistanttest.PDF(text), "startxref", padding+"startxref", 1)
	}
	b.attach(r.Write("a.pdf", large("The lease")), r.Write("b.pdf", large("The deed")))
	b.say("Compare them")
	b.see("Re: Compare them")
	r.Contains(r.LastRequest().Last().Text, "The lease", "The deed")
}

func TestAnUploadWaitsForTheRoomThatTheAPIHolds(t *testing.T) {
	r := newRig(t, "")
	session := r.session()
	body := strings.NewReader(strings.Repeat(" ", 32<<20))
	large := httptest.NewRequestWithContext(t.Context(), "POST", "/", body)
	_, held, err := r.engine.Bodies.Read(httptest.NewRecorder(), large)
	r.Check(err)
	answered := make(chan string, 1)
	go func() { answered <- r.do("POST", "/ui/uploads?name=a.txt", session, strings.Repeat("word ", 20_000)) }()
	for range 20 {
		r.Contains(r.do("POST", "/ui/uploads?name=small.txt", session, "word"), "200 ")
	}
	r.Equal("large uploads without room", len(answered), 0)
	held.ShrinkTo(0)
	r.Contains(<-answered, "200 ")
	r.Contains(r.do("POST", "/ui/uploads?name=a.txt", "wrong", "word"), "401 ")
}

func TestADraftStays(t *testing.T) {
	r := newRig(t, "")
	r.converse("first", "Apples")
	b := r.signedIn()
	holds := func(text string) { b.until(find("textarea") + "?.value === '" + text + "'") }
	b.fill("textarea", "For a new one")
	b.attach(r.Write("one.txt", "First file"))
	b.count(".files li:not(:has(.spinner))", 1)
	b.press("Apples")
	holds("")
	b.fill("textarea", "About apples")
	b.run(chromedp.Reload())
	holds("About apples")
	b.press("New conversation")
	holds("For a new one")
	b.press("Send")
	b.see("Re: For a new one")
	r.Contains(r.LastRequest().Last().Text, "First file")
	b.press("Sign out")
	b.see("wintermute signin")
	r.Equal("left in the browser", b.eval("localStorage.length"), 0)
}

func TestAMessageThatIsSentAgainArrivesOnce(t *testing.T) {
	r := newRig(t, "")
	b := r.signedIn()
	r.loseAnswer.Store(true)
	b.say("Book the ferry")
	b.see("Send it again")
	b.press("Send")
	b.see("Re: Book the ferry")
	r.Equal("titles", r.titles(), []string{"Book the ferry"})
	r.Equal("model calls", len(r.Model.Requests()), 1)
	b.say("Book the ferry") // on purpose, this time
	b.count(".reply", 2)
}
