package daemon

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"wintermute/internal/core/store"
	"wintermute/internal/testkit/scripted"
	"wintermute/internal/testkit/testenv"
)

// browser is the page in real Chromium. With WINTERMUTE_SCREENSHOTS set to a folder, shoot saves what it shows.
type browser struct {
	*rig
	ctx context.Context
}

func (r *rig) browse(more ...chromedp.ExecAllocatorOption) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Need(r.T, "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.WSURLReadTimeout(time.Minute))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, append(options, more...)...)
	ctx, stopTab := chromedp.NewContext(ctx)
	r.Cleanup(func() { _ = chromedp.Cancel(ctx); stopTab(); stopProcess(); cancel() })
	b := browser{r, ctx}
	b.run(chromedp.EmulateViewport(1180, 800))
	return b
}

func (b browser) run(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.Check(chromedp.Do(b.ctx, actions...))
}

func (b browser) eval(script string) string {
	b.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	b.Check(err)
	return result
}

func (b browser) until(condition string) {
	b.Helper()
	deadline := time.Now().Add(time.Minute)
	for ; b.eval("!!("+condition+")") != "true"; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("waited in vain for %s:\n%s", condition, b.eval("document.body.innerText"))
		}
	}
}

func (b browser) see(text string) {
	b.Helper()
	b.until(fmt.Sprintf("document.body?.innerText.includes(%q)", text))
}

// press moves the focus to a control by words of its label, and presses Enter.
func (b browser) press(label string) {
	b.Helper()
	control := fmt.Sprintf("[...document.querySelectorAll('button, a, summary')]"+
		".find(e => new RegExp(RegExp.escape(%q) + '(?![a-z])').test(e.innerText) && !e.disabled && e.offsetParent)",
		label)
	b.until(control)
	b.eval(control + ".focus()")
	b.enter()
}

func (b browser) say(text string) {
	b.Helper()
	b.until("document.querySelector('textarea')?.value === ''")
	b.fill("textarea", text)
	b.enter()
}

// enter presses that key as a keyboard does: a page that handles it keeps its character from being typed.
func (b browser) enter() {
	key := input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13}
	call(b, input.DispatchKeyEvent, key)
	call(b, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyUp", Key: "Enter"})
}

// fill types over what a field holds.
func (b browser) fill(selector, text string) {
	b.Helper()
	b.until(find(selector))
	b.eval(find(selector) + ".focus(), " + find(selector) + ".select()")
	call(b, input.InsertText, input.InsertTextParams{Text: text})
}

func find(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// count waits until a selector matches a number of elements.
func (b browser) count(selector string, want int) {
	b.Helper()
	b.until(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, want))
}

func call[P, R any](b browser, command cdp.Command[P, R], params P) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, command, params)
	b.Check(err)
}

// signedIn returns a browser that shows the start page.
func (r *rig) signedIn() browser {
	b := r.browse()
	b.run(chromedp.Navigate(r.link()))
	b.see("How can I help?")
	return b
}

// newTab opens an address, such as "#jobs", in another tab of the same browser.
func (b browser) newTab(address string) browser {
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(false))
	b.Cleanup(closeTab)
	tab := browser{b.rig, ctx}
	tab.run(chromedp.EmulateViewport(1180, 800), chromedp.Navigate(b.server.URL+"/"+address))
	tab.until(find("main"))
	return tab
}

func (b browser) shoot(name string) {
	dir := os.Getenv("WINTERMUTE_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		b.Check(err)
		png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.Check(err)
		b.Check(os.WriteFile(filepath.Join(dir, name+"-"+scheme+".png"), png, 0o600))
	}
}

func TestPage(t *testing.T) {
	r := newRig(t, "")
	r.Check(r.Store.Update(func(tx *store.Tx) (err error) {
		for i := 1; i < 26 && err == nil; i++ {
			err = tx.Use(store.Day(time.Now().AddDate(0, 0, -i)), store.Tokens, int64(i*i%11)*230_000)
		}
		return err
	}))
	r.complete(false, "Draft a reply to the landlord")
	b := r.browse()
	b.run(chromedp.Navigate(r.server.URL))
	b.see("wintermute signin")
	b.run(chromedp.Navigate(r.link()))
	b.see("How can I help?")
	b.Lacks(b.eval("location.href"), "signin")
	b.shoot("welcome")

	r.Model.Play(scripted.InOrder(
		scripted.Call("read_file", `{"path":"notes/todo.md"}`).And("read_file", `{"path":"notes/.env"}`),
		scripted.Reply{Text: "Two things are open in **todo.md**:\n\n- Buy milk\n" +
			"- Walk the dog on the beach, at low water\n\nI will look up Saturday's tides."}.
			And("web_fetch", `{"url":"`+r.Site+`/tides?day=saturday"}`),
		scripted.Say("| Tide | Time |\n|---|--:|\n| High | 12:00 |\n| Low | 18:15 |\n\nGo at about six.")))
	b.say("What should I do on Saturday?")
	b.see("Approval needed")
	b.see("holds credentials")
	b.until("!document.querySelector('.card button').disabled")
	b.shoot("chat")
	r.Equal("fetches before the answer", r.Visits.Load(), 0)
	b.press("Always for this host")
	b.see("Go at about six.")
	b.Lacks(b.eval("document.body.innerText"), "High water")
	b.press("web_fetch")
	b.see("High water is at noon.")

	// Whatever the model or a tool writes stays text, and nothing loads.
	hostile := `<img src="` + r.Site + `/img" onerror="document.title='owned'"><script>document.title='owned'</script>`
	r.Write("notes/hostile.md", hostile)
	r.Model.Play(scripted.InOrder(scripted.Call("read_file", `{"path":"notes/hostile.md"}`).And("<img src=x>", "{}"),
		scripted.Say(hostile+"\n\n![x]("+r.Site+"/md) [y](javascript:alert(1)) [z](https://attacker.example/) Shown.")))
	b.say(hostile)
	b.see("Shown.")
	const live = "main img, main script, main a[href*=attacker], main a[href*=alert]"
	r.Equal("elements", b.eval("document.querySelectorAll('"+live+"').length"), 0)
	b.eval(`addEventListener('securitypolicyviolation', e => window.blocked ??= e.effectiveDirective), ` +
		`new Image().src = "` + r.Site + `/csp"`)
	b.until("window.blocked === 'img-src'")
	r.Contains(b.eval("(() => { try { document.body.innerHTML = '' } catch (e) { return e } })()"), "TrustedHTML")

	r.Model.Play(scripted.InOrder(scripted.Reply{Text: strings.Repeat("on and ", 5000), Pause: 30 * time.Millisecond}))
	b.say("ramble")
	b.see("on and on")
	b.press("Stop")
	b.see("Stopped.")
	b.say("/usage")
	b.see("of 5,000,000 tokens")
	b.run(chromedp.Reload())
	b.see("Go at about six.")

	b.press("Activity")
	b.see("Daily budget: 5M")
	b.see("always for 127.0.0.1")
	b.shoot("activity")
	b.run(chromedp.Click("#refused"))
	b.until("document.querySelectorAll('.record').length === 2 && " +
		"document.querySelectorAll('.record.refuse').length === 2")
	b.press("Grants")
	b.press("Revoke")
	b.see("No standing grants")
	r.Equal("title and fetches", []any{b.eval("document.title"), r.Visits.Load()}, "[Grants · Wintermute 1]")

	b.run(chromedp.EmulateViewport(380, 740))
	b.press("Menu")
	b.shoot("phone-menu")
	b.press("What should I do")
	b.see("Go at about six.")
	const overflows = "[...document.querySelectorAll('html, .scroller')].some(e => e.scrollWidth > e.clientWidth)"
	r.Equal("wider than the phone", b.eval(overflows), false)
	b.eval("document.querySelector('.scroller').scrollTop = 0")
	b.shoot("phone")
	b.press("Menu")
	b.press("Sign out")
	b.see("wintermute signin")
}

func TestAReminderStaysANoticeOnceItHasJoined(t *testing.T) {
	r := newRig(t, "")
	r.Check(r.Notify(store.Notice{Title: "Reminder", Text: "Water the **ferns**"}, nil))
	b := r.browse()
	b.run(chromedp.Navigate(r.link()))
	b.see("Water the ferns")
	b.say("Which ones?")
	b.see("Re: Which ones?")
	b.until("document.querySelectorAll('.notice').length === 1")
	r.Contains(b.eval("document.querySelector('[role=log] .notice').innerText"), "Reminder", "Water the ferns")
	r.Lacks(b.eval("document.body.innerText"), "was shown to the user")
	b.say("/undo")
	b.see("There is nothing to undo.")
	b.say("/new")
	b.see("How can I help?")
}
