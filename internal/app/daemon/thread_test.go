package daemon

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	devtools "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"wintermute/internal/app/assistant"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/store"
	"wintermute/internal/testkit/assistanttest"
	"wintermute/internal/testkit/jailtest"
	"wintermute/internal/testkit/scripted"
)

// seed stores a conversation of numbered messages, without a model.
func (r *rig) seed(name, title string, messages int) {
	r.Check(r.Store.Update(func(tx *store.Tx) error {
		id, err := tx.UseConversation(name, assistant.Name, title)
		for i := 0; i < messages && err == nil; i++ {
			err = tx.Append(id, &protocol.Message{
				Role:  []protocol.Role{protocol.User, protocol.Assistant}[i%2],
				Parts: []protocol.Part{{Origin: protocol.Outside, Text: fmt.Sprintf("Line %d of %s.", i, name)}},
			})
		}
		return err
	}))
}

func (b browser) allow(permission string) {
	_, err := chromedp.CallBrowser(b.ctx, devtools.SetPermission, devtools.SetPermissionParams{
		Permission: &devtools.PermissionDescriptor{Name: permission},
		Setting:    devtools.PermissionSettingGranted,
	})
	b.Check(err)
}

func TestEveryConversationCanBeFoundRenamedAndDeleted(t *testing.T) {
	r := newRig(t, "")
	for i := range 219 {
		r.seed(fmt.Sprint("topic", i), fmt.Sprint("Subject ", i), 2)
	}
	b := r.signedIn()
	b.count("#conversations a:has(time)", 100)
	b.press("Older conversations")
	b.count("#conversations a", 200)
	b.press("Older conversations")
	b.count("#conversations a", 219)
	b.newTab("").say("From another tab")
	b.see("From another tab")

	b.fill("aside input", "line topic218")
	b.count("#conversations a", 1)
	b.press("Subject 218")
	b.press("Rename")
	b.fill("dialog input", "The <b>last</b>")
	b.press("Save")
	b.until(find("#conversations a") + ".innerText.startsWith('The <b>last</b>')")
	b.press("Delete")
	b.see("audit log")
	b.shoot("delete")
	b.press("Delete for good")
	b.see("No conversation matches.")
	b.see("How can I help?")
	r.Equal("conversations", len(r.titles()), 219)

	for address, want := range map[string]string{
		"/#chat/topic218": "no such conversation",
		"/#nonsense":      "names no screen",
		"/#chat/%E0%A4%A": "names no screen",
		"/state/":         "no such page",
	} {
		b.run(chromedp.Navigate("about:blank"), chromedp.Navigate(r.server.URL+address))
		b.see(want)
	}
}

func TestSixTabsLeaveAConnectionFree(t *testing.T) {
	r := newRig(t, "")
	r.converse("first", "Apples")
	b := r.signedIn()
	var tabs []browser
	for range 7 {
		tabs = append(tabs, b.newTab("#chat/first"))
	}
	// If every poll waited, they would hold all six connections, and none would be turned away.
	for _, tab := range tabs {
		tab.eval(`window.real = fetch, window.fetch = async (...args) => {
			const response = await real(...args);
			if ((await response.clone().text()).includes('"crowded":true')) localStorage.crowded = true;
			return response }`)
	}
	last := tabs[len(tabs)-1]
	last.until("localStorage.crowded")
	last.say("And pears?")
	for _, tab := range tabs {
		tab.see("Re: And pears?")
	}
}

func TestEarlierMessagesKeepThePosition(t *testing.T) {
	r := newRig(t, "")
	r.seed("long", "Long", 350)
	b := r.signedIn()
	b.press("Long")
	b.see("Line 349 of")
	b.eval(find("#thread") + ".scrollTop = 0, window.first = " + find("#log > *"))
	const position = "Math.round(first.getBoundingClientRect().top)"
	before := b.eval(position)
	b.eval(find(".thread > button") + ".click(), " + find(".thread > button") + ".click()")
	b.count("#log > *", 200)
	r.Equal("position", b.eval(position), before)
	b.eval(find("#thread") + ".scrollTop = 0")
	b.run(chromedp.Click(".thread > button"), chromedp.DoubleClick(".thread > button"))
	b.count("#log > *", 300)
	b.press("Earlier messages")
	b.count("#log > *", 350)
	r.Equal("different lines", b.eval("new Set([..."+find("#log")+".children].map(e => e.innerText)).size"), 350)
}

func TestRepliesCanBeCopiedAndReadInAnyDirection(t *testing.T) {
	r := newRig(t, "")
	b := r.signedIn()
	b.allow("clipboard-read")
	r.Model.Play(scripted.InOrder(scripted.Say(
		"Pack:\n\n- [x] Tickets\n- [ ] Boots\n- A [x] in the middle\n\n```sh\nls <a> &&\n  pwd\n```\n\nשלום, עולם!")))
	b.say("مرحبا بالعالم")
	b.count(".copy", 2)
	b.shoot("reply")
	copied := func(label string) string {
		b.run(chromedp.Click(`[aria-label="` + label + `"]`))
		b.until(find(`[aria-label="` + label + `"][data-copied]`))
		text, err := chromedp.Run(b.ctx,
			chromedp.Evaluate[string]("navigator.clipboard.readText()", chromedp.EvalAwaitPromise))
		b.Check(err)
		return text
	}
	r.Equal("code", copied("Copy code"), "ls <a> &&\n  pwd")
	whole := copied("Copy reply")
	r.Contains(whole, "Pack:", "Boots", "שלום")
	r.Lacks(whole, "Copy")
	r.Equal("boxes", b.eval("[...document.querySelectorAll('.reply input')].map(e => e.checked)"), "true,false")
	const directions = "[...document.querySelectorAll('.message > div, .reply > p')].map(e => e.matches(':dir(rtl)'))"
	r.Equal("right to left", b.eval(directions), "true,false,true")
}

func TestSelectionAndFocusSurviveATurn(t *testing.T) {
	r := newRig(t, "")
	b := r.signedIn()
	speak := make(chan struct{})
	r.Model.Play(func(req scripted.Request) scripted.Reply {
		if req.N == 0 {
			return r.Fetch("/")
		}
		select {
		case <-speak:
		case <-t.Context().Done():
		}
		text := "Select this. " + strings.Repeat("More. ", 200) + "End"
		return scripted.Reply{Text: text, Pause: 200 * time.Millisecond}
	})
	b.say("Go")
	b.until("document.activeElement.id === 'message' && " + find(".card"))
	b.press("Yes, once")
	b.see("Waiting for the model")
	b.shoot("waiting")
	r.Equal("focus after the card", b.eval("document.activeElement.id"), "message")
	close(speak)
	b.see("Select this.")
	b.eval("window.text = " + find(".reply p") + ".firstChild, getSelection().setBaseAndExtent(text, 0, text, 11)")
	b.Lacks(b.eval("text.data"), "End")
	b.count(".copy", 1)
	b.count(".working", 0)
	r.Equal("selection", b.eval("getSelection()"), "Select this")
}

func TestAChartIsShownWhereItWasMade(t *testing.T) {
	jailtest.Need(t)
	r := newRig(t, "")
	b := r.signedIn()
	command := "echo " + base64.StdEncoding.EncodeToString([]byte(picture())) + " | base64 -d > chart.png"
	r.Model.Play(scripted.InOrder(assistanttest.Tool("run_command", "command", command),
		assistanttest.Tool("send_file", "path", "chart.png"), scripted.Say("There.")))
	b.say("Chart it")
	b.until(find("#log img") + "?.naturalWidth === 320")
	b.see("Download")
}

func TestCommandsLeadToTheirConversation(t *testing.T) {
	r := newRig(t, "")
	r.converse("first", "Apples")
	b := r.signedIn()
	b.say("/model default")
	b.see("This conversation now uses scripted")
	b.say("/new plan my trip")
	b.see("Re: plan my trip")
	b.say("/resume apples")
	b.see("Re: Apples")
	b.say("/retry")
	b.count(".reply", 2)
}
