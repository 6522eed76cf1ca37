package chattest

import (
	"strings"

	"wintermute/internal/channel/chat"
	"wintermute/internal/core/store"
	"wintermute/internal/testkit/assistanttest"
	"wintermute/internal/testkit/scripted"
)

func startsWithText(s session) {
	s.exchange("one", "Re: one")
	s.exchange("/new plan my trip", "Re: plan my trip")
	s.Equal("messages", len(s.LastRequest().Messages), 1)
	s.exchange("/keep it short", "/keep takes no text")
}

// exchangeAgain is exchange for an answer that may have been shown before.
func (s session) exchangeAgain(message, answer string) {
	s.Helper()
	before := strings.Count(s.owner.Shown(), answer)
	s.owner.Say(message)
	s.until(answer, func() bool { return strings.Count(s.owner.Shown(), answer) > before })
}

func resumes(s session) {
	s.exchange("dentist on Friday", "Re: dentist on Friday")
	s.exchange("/new tides", "Re: tides")
	s.exchange("/resume", "/resume NUMBER")
	s.exchangeAgain("/resume 2", "Re: dentist on Friday")
	s.exchange("when?", "Re: when?")
	s.Contains(s.LastRequest().Messages[0].Text, "dentist")
	s.Equal("messages", len(s.LastRequest().Messages), 3)
	s.exchangeAgain("/resume tides", "Re: tides")
	s.exchange("/resume zebra", "No conversation was found.")
	s.exchange("and?", "Re: and?")
	s.Lacks(string(s.LastRequest().Body), "dentist")
}

func retries(s session) {
	s.exchange("/retry", "There is nothing to ask again.")
	s.Model.Play(scripted.InOrder(s.Fetch("/"), scripted.Say("First try."), scripted.Say("Second try.")))
	s.exchange(s.Site, "First try.")
	s.exchange("/retry", "Second try.")
	s.Contains(s.LastRequest().Last().Text, "High water")
	s.Model.Play(assistanttest.Echo)
	s.exchange("Thanks", "Re: Thanks")
	s.Contains(string(s.LastRequest().Body), "Second try.")
	s.Lacks(string(s.LastRequest().Body), "First try.", "/retry")
	s.Equal("fetches", s.Visits.Load(), 1)
}

func listsModels(s session) {
	s.exchange("/model", "default: scripted (in use)")
	s.exchange("/model huge", `There is no model "huge"`)
	s.exchange("/model default", "This conversation now uses scripted")
}

// unanswered counts the messages in the store's inbox.
func (s session) unanswered() int {
	inbox := store.Inbox[chat.Incoming]()
	total, err := store.Read(s.Store, func(tx *store.Tx) (int, error) {
		places, err := inbox.Places(tx)
		if err != nil || len(places) == 0 {
			return 0, err
		}
		return inbox.Count(tx, places[0])
	})
	s.Check(err)
	return total
}

func joinsRunningTurn(s session) {
	sent := make(chan struct{})
	s.Model.Play(func(r scripted.Request) scripted.Reply {
		if r.N > 0 {
			return assistanttest.Echo(r)
		}
		select {
		case <-sent:
		case <-s.Context().Done():
		}
		return readSomething
	})
	s.owner.Say("Book Friday")
	s.until("the first request", func() bool { return len(s.Model.Requests()) == 1 })
	s.owner.Say("No, Saturday")
	s.until("the message to be stored", func() bool { return s.unanswered() == 2 })
	close(sent)
	s.see("Re: No, Saturday")
	s.exchange("Thanks", "Re: Thanks")
	s.Equal("model calls", len(s.Model.Requests()), 3)
}
