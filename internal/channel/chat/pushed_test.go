package chat_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"wintermute/internal/app/daemon"
	"wintermute/internal/app/parts"
	"wintermute/internal/channel/chat"
	"wintermute/internal/channel/chat/chattest"
	"wintermute/internal/connector"
	"wintermute/internal/core/event"
	"wintermute/internal/core/store"
	"wintermute/internal/testkit/assistanttest"
	"wintermute/internal/testkit/chatservice"
	"wintermute/internal/testkit/jailtest"
	"wintermute/internal/testkit/scripted"
)

type post = chatservice.Post

// rig is an assistant on Discord or Slack, whose owner writes in direct messages.
type rig struct {
	*assistanttest.World
	*chatservice.Server
	settings string
	stop     func()
}

func newRig(w *assistanttest.World, start func() *chatservice.Server) *rig {
	s := &rig{World: w, Server: start()}
	w.Cleanup(func() {
		if state := s.State(); len(state.Violations)+state.Previews+state.Pings > 0 {
			w.Errorf("a rule was broken: %+v", state)
		}
		s.Close()
	})
	return s
}

var standIns = map[string]func() *chatservice.Server{
	"discord": chatservice.StartDiscord, "slack": chatservice.StartSlack,
}

func onEach(t *testing.T, test func(*rig)) {
	for name, start := range standIns {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(assistanttest.New(t), start))
		})
	}
}

// start runs the channel as a new process would.
func (s *rig) start() *rig {
	s.Open(s.settings + s.Config(s.Write))
	engine := chat.New(s.Assistant)
	receive, err := daemon.Connect(engine)
	s.Check(err)
	ctx, cancel := context.WithCancel(context.Background())
	var receiving sync.WaitGroup
	receiving.Go(func() { receive(ctx) })
	s.stop = sync.OnceFunc(func() {
		cancel()
		engine.Close(0, time.Second)
		receiving.Wait()
		s.Drop()
	})
	s.Cleanup(s.stop)
	s.until("a connection", s.IsConnected)
	return s
}

func (s *rig) until(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %s: %+v", what, s.State())
		}
	}
}

func (s *rig) see(text string) chatservice.Message {
	s.Helper()
	m, found := s.Await(text)
	if !found {
		s.Fatalf("waited in vain for %q: %+v", text, s.State())
	}
	return m
}

func (s *rig) Say(text string) { s.Server.Say(text) }

func (s *rig) Shown() (all string) {
	for _, m := range s.State().Messages {
		all += m.Text + "\n"
	}
	return all
}

func (s *rig) Answer(answer event.Answer) {
	card := s.see("Approval needed")
	s.Press(s.Server.Owner, card, slices.IndexFunc(card.Buttons, func(data string) bool {
		return strings.HasPrefix(data, string(answer)+":")
	}))
}

func (s *rig) Restart(meanwhile func()) {
	s.stop()
	meanwhile()
	s.start()
}

func TestDiscordAndSlackPassTheSuite(t *testing.T) {
	for name, start := range standIns {
		t.Run(name, func(t *testing.T) {
			chattest.Run(t, func(w *assistanttest.World) chattest.Owner { return newRig(w, start).start() })
		})
	}
}

func TestOnlyOwnersAreServedAndOnlyInListedChannels(t *testing.T) {
	onEach(t, func(s *rig) {
		owner, group := s.Server.Owner, chatservice.Place{Channel: s.Group}
		s.start()
		s.Model.Play(scripted.InOrder(s.Fetch("/private"), scripted.Say("Over.")))
		s.Send(post{From: s.Stranger, Text: "from a stranger"})
		s.Send(post{From: s.Stranger, In: group, Text: "from a stranger"})
		s.Send(post{From: owner, In: chatservice.Place{Channel: s.Group + "9"}, Text: "from elsewhere"})
		s.Send(post{From: owner, In: group, Text: "Tides?"})
		card := s.see("Approval needed")
		s.Press(s.Stranger, card, 0)
		s.Press(owner, card, len(card.Buttons)-1)
		s.Equal("the place of the answer", s.see("Over.").Channel, s.Group)
		s.Equal("fetches", s.Visits.Load(), 0)
		s.Lacks(string(s.LastRequest().Body), "from a stranger", "from elsewhere", "read_file", "<@")
		s.Press(owner, card, 0)
		s.see("has expired")
	})
}

func TestAThreadIsAConversation(t *testing.T) {
	onEach(t, func(s *rig) {
		s.start()
		for i, thread := range []string{"600001", "600002", "600001"} {
			in := chatservice.Place{Channel: s.Group, Thread: thread}
			s.Send(post{From: s.Server.Owner, In: in, Text: fmt.Sprint("turn ", i)})
			s.Equal("place", s.see(fmt.Sprint("Re: turn ", i)).Place, in)
		}
		s.Contains(string(s.LastRequest().Body), "turn 0")
		s.Lacks(string(s.LastRequest().Body), "turn 1")
	})
}

func TestWhatWasSentMeanwhileIsAnsweredOnce(t *testing.T) {
	onEach(t, func(s *rig) {
		s.Say("before the pairing")
		time.Sleep(5 * time.Millisecond)
		s.start()
		s.Say("first")
		s.see("Re: first")
		s.Drop()
		s.Say("during a gap")
		s.see("Re: during a gap")
		s.Restart(func() {
			for i := range 120 {
				s.Say(fmt.Sprint("/nonsense", strings.Repeat("x", i)))
			}
			s.Say("last")
		})
		s.see("Re: last")
		s.Equal("answers", strings.Count(s.Shown(), "no such command"), 120)
		s.Equal("repeats", strings.Count(s.Shown(), "Re: first"), 1)
		s.Lacks(s.Shown(), "before the pairing")
	})
}

func TestAMessageWhoseReceiptIsLostArrivesOnce(t *testing.T) {
	onEach(t, func(s *rig) {
		s.start()
		s.LoseReceipts(1)
		s.Say("first")
		s.see("Re: first")
		s.Say("second")
		s.see("Re: second")
		s.Equal("replies", strings.Count(s.Shown(), "Re: first"), 1)

		s.Model.Play(scripted.InOrder(s.Fetch("/page"), scripted.Say("Over.")))
		s.LoseReceipts(1)
		s.Say("third")
		s.Answer(event.Once)
		s.see("Over.")
		s.Equal("cards", strings.Count(s.Shown(), "Approval needed"), 1)
		s.Equal("fetches", s.Visits.Load(), 1)
	})
}

func TestADraftWhoseReceiptIsLostIsTakenAway(t *testing.T) {
	onEach(t, func(s *rig) {
		s.start()
		s.LoseReceipts(1)
		s.Model.Play(scripted.InOrder(
			scripted.Reply{Text: "Slowly " + strings.Repeat("on and ", 5000), Pause: 50 * time.Millisecond}))
		s.Say("first")
		s.see("Slowly")
		s.Model.Play(assistanttest.Echo)
		s.Say("/stop")
		s.see("Stopped.")
		s.Say("second")
		s.see("Re: second")
		s.Equal("replies", strings.Count(s.Shown(), "Slowly"), 1)
	})
}

func TestAMentionOnDiscordOutlastsAnOutage(t *testing.T) {
	s := newRig(assistanttest.New(t), chatservice.StartDiscord).start()
	s.Say("first")
	s.see("Re: first")
	s.SetDown(true)
	s.Drop()
	s.Send(post{From: s.Server.Owner, In: chatservice.Place{Channel: s.Group}, Text: "meanwhile"})
	s.until("a failed attempt", func() bool { return s.State().Outages > 0 })
	s.SetDown(false)
	s.see("Re: meanwhile")
}

func TestAnEndlessReplyDoesNotHoldUpTheChat(t *testing.T) {
	s := newRig(assistanttest.New(t), chatservice.StartDiscord).start()
	s.Model.Play(scripted.InOrder(scripted.Say(strings.Repeat("many_words_", 25_000) + " The end.")))
	s.Say("Go")
	s.see("The end.")
	s.Contains(s.Shown(), "too long for a chat")
	if n := len(s.State().Messages); n > 102 {
		t.Errorf("%d messages", n)
	}
}

func TestOnlyAQuotationOutsideCodeIsNotTyped(t *testing.T) {
	const session = "```\n>>> import x\n> build\n```\nWhy?"
	for text, want := range map[string][]string{
		session:                   {session},
		session + "\n>   theirs":  {session, "theirs"},
		"``` open\n> a\n>>> b\nc": {"``` open", "a\nb\nc"},
		"> ```\n> a\n> ```\nWhy?": {"Why?", "```\na\n```"},
	} {
		var message chat.Pushed
		message.AddTyped(text)
		var got []string
		for _, part := range message.Parts {
			got = append(got, part.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestAReplyInASlackThreadIsCaughtUp(t *testing.T) {
	s := newRig(assistanttest.New(t), chatservice.StartSlack).start()
	s.Say("!new first")
	s.see("Re: first")
	thread := chatservice.Place{Thread: s.FirstMessage()}
	s.Restart(func() { s.Send(post{From: s.Server.Owner, In: thread, Text: "later"}) })
	s.Equal("thread", s.see("Re: later").Thread, thread.Thread)
}

func TestALongReplyArrivesWholeAndInert(t *testing.T) {
	onEach(t, func(s *rig) {
		s.start()
		s.Limit(2)
		text := "!ban <!channel> <@123456> @everyone https://made-up.example/a [x](https://made-up.example/b) " +
			s.Site + "/typed\n\n3. third\n\n```go\n" + strings.Repeat("if a < b && `c` {}\n", 900) + "```\nThe end."
		s.Model.Play(scripted.InOrder(scripted.Say(text)))
		s.Say("See " + s.Site + "/typed")
		s.see("The end.")
		var links []string
		for _, m := range s.State().Messages {
			links = append(links, m.Links...)
		}
		s.Equal("links", links, []string{s.Site + "/typed"})
		s.Equal("lines", strings.Count(s.Shown(), "if a < b && `c` {}"), 900)
		s.Contains(s.Shown(), "!ban <!channel> <@123456> @everyone", "3. third")
	})
}

func TestFilesGoBothWaysAndOnlyTypedLinksAreFree(t *testing.T) {
	onEach(t, func(s *rig) {
		s.start()
		s.Model.Play(scripted.InOrder(s.Fetch("/typed"), s.Fetch("/quoted").And("web_fetch",
			`{"url":"`+s.Site+`/forwarded"}`), assistanttest.Tool("run_command", "command", "echo Plums > c.txt"),
			assistanttest.Tool("send_file", "path", "c.txt"),
			scripted.Say("Over.")))
		s.Send(post{
			From: s.Server.Owner, Text: s.Site + "/typed\n> " + s.Site + "/quoted", Forward: s.Site + "/forwarded",
			Files: map[string]string{"a.txt": "Apples", "b.txt": "Pears"},
		})
		s.Contains(s.see("Approval needed").Text, "/quoted", "/forwarded")
		s.Answer(event.Deny)
		s.see("Over.")
		s.Equal("fetches", s.Visits.Load(), 1)
		s.Contains(s.Model.Requests()[0].Prompt(), "Apples", "Pears")
		jailtest.Need(s.T) // without commands there is no scratch folder
		s.see("c.txt: Plums")
	})
}

func TestANoticeGoesWhereItsJobWasMade(t *testing.T) {
	slack := chatservice.StartSlack()
	t.Cleanup(slack.Close)
	s := newRig(assistanttest.New(t), chatservice.StartDiscord)
	s.settings = slack.Config(s.Write)
	s.start()
	s.Model.Play(scripted.InOrder(assistanttest.Tool("set_reminder", "text", "Tea", "when", "5m"),
		scripted.Say("Set.")))
	s.Say("Remind me")
	s.see("Set.")
	job, err := store.Read(s.Store, func(tx *store.Tx) (store.Job, error) { return tx.Job(1) })
	s.Check(err)
	s.Equal("made on", job.MadeOn, "discord")
	notify := func(text, madeOn string) { s.Check(s.Notify(store.Notice{Text: text, MadeOn: madeOn}, nil)) }
	notify("For Discord", "discord")
	notify("For Slack", "slack")
	notify("For both", "web")
	s.see("For both")
	slack.Await("For both")
	s.Lacks(s.Shown(), "For Slack")
	s.Contains(fmt.Sprint(slack.State()), "For Slack", "For both")
	s.Lacks(fmt.Sprint(slack.State()), "For Discord")
}

func TestAVoiceNoteIsAMessage(t *testing.T) {
	onEach(t, func(s *rig) {
		s.Model.Mux.HandleFunc("POST /v1/audio/transcriptions", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"text":"spoken words"}`)
		})
		s.settings = fmt.Sprintf("[transcription]\nbase_url = %q\nname = 'whisper'\n", s.Model.URL)
		s.start().Send(post{From: s.Server.Owner, Files: map[string]string{"voice-message.ogg": "OggS"}})
		s.see("Re: spoken words")
	})
}

type wizard struct {
	connector.Wizard
	said func(string)
}

func (w wizard) Say(format string, args ...any) { w.said(fmt.Sprintf(format, args...)) }

func TestPairingFindsTheOwnerAndDoctorChecksTheTokens(t *testing.T) {
	onEach(t, func(s *rig) {
		var step *connector.SetUpStep
		for _, part := range parts.All() {
			if found := part.SetUp(); found != nil && found.Name == s.Name {
				step = found
			}
		}
		for _, flag := range step.Flags {
			*flag.Value = s.URL
			if token := s.Tokens[strings.ReplaceAll(flag.Name, "-", "_")]; token != "" {
				*flag.Value = s.Write(flag.Name, token)
			}
		}
		section, err := step.Run(s.Context(), wizard{said: func(text string) {
			if code := regexp.MustCompile(`end (\w{12}) to`).FindStringSubmatch(text); code != nil {
				s.Send(post{From: s.Stranger, Text: "AAAAAAAAAAAA"})
				s.Send(post{From: s.Stranger, In: chatservice.Place{Channel: s.Group}, Text: code[1]})
				s.Say(strings.ToLower(code[1]))
			}
		}})
		s.Check(err)
		s.Contains(fmt.Sprint(section), "["+s.Server.Owner+"]")
		s.see("Paired.")

		s.Open(s.Config(s.Write))
		_, err = s.Doctor(s.Name)
		s.Check(err)
		s.Open(s.Config(func(name, _ string) string { return s.Write(name, "a-wrong-token-0123456789") }))
		_, err = s.Doctor(s.Name)
		s.Contains(fmt.Sprint(err), "token")
	})
}

func TestAMessageWaitsForThePressBeforeIt(t *testing.T) {
	onEach(t, func(s *rig) {
		s.start()
		s.Model.Play(scripted.InOrder(assistanttest.Tool("remember", "text", "Likes tea"),
			assistanttest.Tool("remember", "text", "Has a dog"), scripted.Say("Noted.")))
		s.Say("Hello")
		s.Press(s.Server.Owner, s.see("Remembered: Has a dog"), 0)
		s.Say("/undo")
		s.see("Undone. Remembered: Likes tea")
		left, err := s.Memory.All()
		s.Check(err)
		s.Equal("memories", len(left), 0)
	})
}
