package main

import (
	"fmt"
	"log"
	"strings"
)

// signIn gives the daemon a session of the web page, unless it has one.
func (b *bench) signIn(d *daemon) {
	if d.session != "" {
		return
	}
	_, code, _ := strings.Cut(string(must(b.command(d.subject, "signin").Output())), "#signin/")
	var in struct{ Session string }
	d.call("/ui/session", "", map[string]string{"code": strings.TrimSpace(code)}, &in)
	d.session = in.Session
}

// tab makes the requests that the web page makes for one conversation.
type tab struct {
	*daemon
	conversation string
	// stamp is that of the last poll, and last the id of the last message that was drawn.
	stamp string
	last  int64
}

func (b *bench) openTab(d *daemon, conversation string) *tab {
	b.signIn(d)
	return &tab{daemon: d, conversation: conversation}
}

// pageChat is a chat in a new tab.
func (b *bench) pageChat(d *daemon, conversation string) chat {
	t := b.openTab(d, conversation)
	return func(text string) { t.send(text) }
}

// send takes one turn, and approves each of its cards at once. attachments are the ids of uploads.
func (t *tab) send(text string, attachments ...string) {
	message := map[string]any{"conversation": t.conversation, "text": text, "attachments": attachments}
	t.call("/ui/messages", t.session, message, nil)
	t.awaitReply()
	var page struct{ Items []struct{ ID int64 } }
	expect(string(t.call(fmt.Sprint("/ui/conversations/", t.conversation, "?after=", t.last), t.session, nil, &page)),
		answer)
	t.last = page.Items[len(page.Items)-1].ID
}

func (t *tab) awaitReply() {
	answered := ""
	for {
		var pulse struct {
			Stamp string
			Live  struct {
				Queued   int64
				Problem  string
				Question struct{ ID string }
			}
		}
		t.call("/ui/pulse?conversation="+t.conversation+"&seen="+t.stamp, t.session, nil, &pulse)
		t.stamp = pulse.Stamp
		switch live := pulse.Live; {
		case live.Queued == 0 && live.Problem != "":
			log.Panic(live.Problem)
		case live.Queued == 0:
			return
		case live.Question.ID != "" && live.Question.ID != answered:
			answered = live.Question.ID
			t.call("/ui/questions/"+answered, t.session, map[string]string{"answer": "once"}, nil)
		}
	}
}
