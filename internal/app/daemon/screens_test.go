package daemon

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"wintermute/internal/connector/memory"
	"wintermute/internal/core/store"
	"wintermute/internal/testkit/assistanttest"
	"wintermute/internal/testkit/scripted"
)

func (r *rig) addJob(text string, task *store.Task) {
	r.Check(r.Store.Update(func(tx *store.Tx) error {
		_, err := tx.SaveJob(store.Job{Text: text, Task: task, Zone: "UTC", Next: time.Now().Add(time.Hour)})
		return err
	}))
}

func (r *rig) addMemories(texts ...string) {
	var all []store.Memory
	for _, text := range texts {
		all = append(all, store.Memory{Text: text})
	}
	_, err := r.Memory.Import(all)
	r.Check(err)
}

func (r *rig) memories() int {
	all, err := r.Memory.All()
	r.Check(err)
	return len(all)
}

func (r *rig) jobs() int {
	all, err := store.Read(r.Store, func(tx *store.Tx) ([]store.Job, error) { return tx.Jobs(99) })
	r.Check(err)
	return len(all)
}

func (r *rig) runBackground() {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Background(ctx) })
	r.Cleanup(func() {
		stop()
		running.Wait()
	})
}

func (b browser) titleCounts(want string) {
	b.Helper()
	b.until(fmt.Sprintf(`(/^\(\d+\)/.exec(document.title)?.[0] ?? '') === %q`, want))
}

func TestWhatWaitsIsAnnouncedWhereverTheOwnerIs(t *testing.T) {
	r := newRig(t, "")
	r.seed("long", "Long", 60)
	b := r.signedIn()
	b.allow("notifications")
	b.eval(`window.notified = [], window.Notification = class extends Notification {
		constructor(title, options) { super(title, options); notified.push(title) } }`)
	remind := func(text string) { r.Check(r.Notify(store.Notice{Title: "Reminder", Text: text}, nil)) }

	b.press("Memory")
	remind("Water the ferns")
	b.titleCounts("(1)")
	b.until(find(`a[href="#notices"] .count`) + "?.innerText === '1' && notified.join() === 'Reminder'")
	b.press("Reminders and reports")
	b.see("Water the ferns")
	b.titleCounts("")
	b.shoot("notices")

	b.press("Long")
	b.see("Line 59 of")
	b.eval(find("#thread") + ".scrollTop = 0")
	remind("Feed the cat")
	b.titleCounts("(1)")
	b.eval(find("#thread") + ".scrollTop = 1e6")
	b.titleCounts("")

	call(b.newTab("#grants"), page.BringToFront, cdp.Empty{})
	b.until("document.hidden")
	remind("Call Kim")
	b.titleCounts("(1)")
	call(b, page.BringToFront, cdp.Empty{})
	b.titleCounts("")

	r.Model.Play(scripted.InOrder(r.Fetch("/"), scripted.Say("Fetched.")))
	b.press("Jobs")
	b.see("Nothing is scheduled")
	r.Contains(r.do("POST", "/ui/messages", r.session(), `{"conversation":"long","text":"Tides?"}`), "200 ")
	b.titleCounts("(1)")
	b.until("notified.at(-1) === 'Approval needed'")
	b.shoot("card-elsewhere")
	b.press("A card waits")
	b.see("Approval needed")
	b.eval(find("#thread") + ".scrollTop = 0")
	b.press("A card waits")
	b.press("Yes, once")
	b.see("Fetched.")
	b.titleCounts("")
}

func TestADoubleClickRemovesOneRowAndUndoBringsItBack(t *testing.T) {
	r := newRig(t, "")
	r.addMemories("Tea", "Cats", "Boats")
	for _, text := range []string{"Stretch", "Read", "Sleep"} {
		r.addJob(text, nil)
	}
	b := r.signedIn()
	for screen, left := range map[string]func() int{"Memory": r.memories, "Jobs": r.jobs} {
		b.press(screen)
		b.until(fmt.Sprintf("%s.innerText === %q", find("main h1"), screen))
		b.count(".row", 3)
		const remove = ".row:first-child button:last-child"
		b.run(chromedp.Click(remove))
		b.see("Undo")
		b.run(chromedp.DoubleClick(remove)) // that sends only the second click of a pair
		b.shoot("removed-" + screen)
		b.count(".row del", 1)
		r.Equal(screen+" left", left(), 2)
		b.press("Undo")
		b.count(".row del", 0)
		r.Equal(screen+" after Undo", left(), 3)
	}
}

func TestSmallScreensAndBigTextClipNothing(t *testing.T) {
	r := newRig(t, "")
	r.seed("long", "A conversation with a long title, as most have", 4)
	r.addJob("Report the tides at Saint-Malo", &store.Task{URLs: []string{"https://tides.example/saint-malo/today"}})
	r.addMemories("Likes tea")
	r.converse("first", "Apples")
	r.Check(r.Notify(store.Notice{Title: "Reminder", Text: "Water the ferns"}, nil))
	b := r.signedIn()
	const clipped = `[...document.querySelectorAll('button, a, input, select, textarea')].filter(e => {
		if (!e.checkVisibility()) return false;
		e.scrollIntoView({block: 'center'});
		const box = e.getBoundingClientRect();
		const seen = (x) => e.contains(document.elementFromPoint(x, box.top + box.height / 2));
		return !seen(box.left + 4) || !seen(box.right - 4);
	}).map(e => e.outerHTML)`
	const sideways = "[...document.querySelectorAll('html, .scroller, .panel')]" +
		".some(e => e.scrollWidth > e.clientWidth)"
	for name, size := range map[string]struct{ width, height, font int64 }{
		"phone": {380, 740, 16}, "sideways": {844, 340, 16}, "big": {380, 740, 30},
	} {
		b.run(chromedp.EmulateViewport(size.width, size.height))
		call(b, page.SetFontSizes, page.SetFontSizesParams{FontSizes: &page.FontSizes{Standard: size.font}})
		for link, shows := range map[string]string{
			"Jobs": "Run now", "Memory": "Forget", "Activity": "Asked the model", "Reminders": "ferns",
			"Grants": "No standing", "Blast": "It can read", "A conversation": "Line 3",
		} {
			b.press("Menu")
			b.press(link)
			if link == "Reminders" { // a conversation shows the reminder too
				b.see("without having just asked")
			}
			b.see(shows)
			b.shoot(name + "-" + link)
			r.Equal(name+" "+link+": wider than the screen", b.eval(sideways), false)
			r.Equal(name+" "+link+": clipped", b.eval(clipped), "")
		}
		b.press("Menu")
		b.shoot(name + "-menu")
		r.Equal(name+" menu: clipped", b.eval(clipped), "")
		b.press("Menu")
	}
}

func TestTheMeterShowsTheNearerLimit(t *testing.T) {
	r := newRig(t, "input_price = 1\noutput_price = 1\n[limits]\ncost_per_day = 2")
	r.Check(r.Store.Update(func(tx *store.Tx) error { return tx.Use(store.Day(time.Now()), store.Cost, 1_980_000) }))
	b := r.signedIn()
	b.see("cost 1.98 of 2.00")
	r.Equal("the meter", b.eval(find("meter")+".value"), 0.99)
	b.press("Activity")
	b.see("Today’s cost 1.98 of 2.00")
}

func TestRunNowLeadsToAReportWhoseUndoStays(t *testing.T) {
	r := newRig(t, "")
	r.addJob("Report the tides", &store.Task{Connectors: []string{"memory"}, Tokens: 100_000})
	b := r.signedIn()
	r.Model.Play(scripted.InOrder(
		assistanttest.Tool("remember", "text", "Low water at six"), scripted.Say("Go at six.")))
	b.press("Jobs")
	b.press("Run now")
	b.see("Running…")
	r.runBackground()
	b.see("Last run")
	b.shoot("ran")
	b.press("Read the report")
	b.until("document.activeElement.innerText.includes('Go at six.') && document.activeElement.matches('.notice')")

	r.Model.Play(assistanttest.Echo)
	b.press("New conversation")
	b.say("Thanks")
	b.see("Re: Thanks")
	b.count(".notice", 1)
	b.count("#log .notice .kept", 1)
	b.press("Undo")
	b.see("Undone")
	r.Equal("memories", r.memories(), 0)
}

func TestUndoSaysThatAMemoryHasChanged(t *testing.T) {
	r := newRig(t, "")
	b := r.signedIn()
	r.Model.Play(scripted.InOrder(assistanttest.Tool("remember", "text", "Likes tea"), scripted.Say("Noted.")))
	b.say("Hello")
	b.see("Noted.")
	r.Check(r.Store.Update(func(tx *store.Tx) error { return memory.Edit(tx, 1, "Likes coffee") }))
	b.press("Undo")
	b.see("That has changed since")
	r.Equal("memories", r.memories(), 1)
}

func TestMemoryIsSearchedAsOneTypes(t *testing.T) {
	r := newRig(t, "")
	texts := []string{"Likes tea", "A sudden storm"}
	for i := range 130 {
		texts = append(texts, fmt.Sprint("Dentist visit ", i))
	}
	r.addMemories(texts...)
	b := r.signedIn()
	b.press("Memory")
	b.fill("main input[type=search]", "te")
	b.count(".row", 1)
	b.fill("main input[type=search]", "den")
	b.count(".row", 100)
	b.press("Older")
	b.count(".row", 130)
	b.fill("main input[type=search]", "zebra")
	b.see("No memory matches.")
	r.Equal("focus", b.eval("document.activeElement.type"), "search")
}

func TestActivityIsInPlainWordsWithOneRowForARefusal(t *testing.T) {
	r := newRig(t, "")
	b := r.signedIn()
	r.Model.Play(scripted.InOrder(
		r.Fetch("/refused"), assistanttest.Tool("remember", "text", "Likes tea"), scripted.Say("Noted.")))
	b.say("Hello")
	b.press("No")
	b.press("Undo")
	b.see("Undone")
	b.press("Activity")
	b.see("You undid a memory\nRemembered: Likes tea")
	b.Lacks(b.eval("document.body.innerText"), "memory:1")
	b.shoot("activity-words")
	b.fill("main input[type=search]", "Fetch")
	b.count(".record", 1)
	r.Contains(b.eval(find(".record.refuse")+".innerText"), "web_fetch", "/refused", "refused")
	b.run(chromedp.Click("#refused"))
	b.fill("main input[type=search]", "e")
	b.count(".record", 1)
}
