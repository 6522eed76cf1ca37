package main

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"wintermute/internal/app/assistant"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/store"
	"wintermute/internal/testkit/scripted"
)

// manyTurns holds one real chat of 2,000 turns on the web page, and compares its end with its start.
func manyTurns(b *bench) {
	const turns, window = 2000, 200
	s := b.wintermute("turns", "")
	d := b.serve(s)
	defer d.stop()
	say := b.pageChat(d, "long")
	times := make([]float64, turns)
	for turn := range times {
		b.model.Play(scripted.InOrder(scripted.Say(prose(turn, replyWords) + " " + answer)))
		times[turn] = millis(func() { say(fmt.Sprintf("Turn %d: %s", turn, prose(-turn, messageWords))) })
	}
	b.report("the last 200 of 2,000 turns, against the first", "ms",
		median(times[turns-window:]), median(times[:window]))
	b.report("  one more from the command line", "ms", b.few(func(int) float64 {
		return b.run(s, answer, "ask", "--conversation", "long", "Hello")
	}))
	b.report("  opening it on the web page", "ms", b.few(func(int) float64 {
		return millis(func() { expect(string(d.call("/ui/conversations/long", d.session, nil, nil)), answer) })
	}))
	b.report("  export", "ms", b.few(func(int) float64 {
		return b.run(s, "Turn 1999", "conversations", "export", "long")
	}))
}

// manyConversations times what finds and deletes one among many conversations, each of five exchanges.
func manyConversations(b *bench) {
	for _, n := range []int{2000, 20_000} {
		s := b.wintermute(fmt.Sprint("conversations-", n), "")
		s.seed(func(tx *store.Tx, _ *assistant.Assistant) error {
			for i := range n {
				seedConversation(tx, i)
			}
			return nil
		})
		b.report(fmt.Sprintf("list %d conversations", n), "ms", b.few(func(int) float64 {
			return b.run(s, fmt.Sprint("chat-", n-1), "conversations")
		}))
		search := func(run int) float64 {
			return b.run(s, fmt.Sprint("chat-", 1770+run), "conversations", "search", fmt.Sprint("ticket", 1770+run))
		}
		b.report("  the first search, which indexes them all", "ms", search(0))
		b.report("  a later search", "ms", b.few(search))
		b.report("  turn that recalls", "ms", b.few(func(int) float64 {
			return b.toolTurn(s, "Recall", "recall", `{"query":"ticket1777"}`, "ticket1777")
		}))
		b.timeConversationsOnThePage(s)
	}
}

func (b *bench) timeConversationsOnThePage(s *subject) {
	d := b.serve(s)
	defer d.stop()
	b.signIn(d)
	for _, query := range []string{"", "ticket1777", strings.Fields(sentence(1))[0][:2]} {
		b.report(fmt.Sprintf("  the web page's list for %q", query), "ms", b.few(func(int) float64 {
			return millis(func() {
				expect(string(d.call("/ui/conversations?q="+url.QueryEscape(query), d.session, nil, nil)), "chat-")
			})
		}))
	}
	b.model.Play(scripted.InOrder(scripted.Say(answer)))
	say := b.pageChat(d, "new")
	b.report("  warm turn on the web page", "ms", b.repeat(func(int) float64 {
		return millis(func() { say("Hello") })
	}))
	b.report("  delete one", "ms", b.few(func(run int) float64 {
		return millis(func() {
			d.request(http.MethodDelete, fmt.Sprint("/ui/conversations/chat-", run), d.session, nil, nil)
		})
	}))
}

func seedConversation(tx *store.Tx, n int) {
	id := must(tx.UseConversation(fmt.Sprint("chat-", n), assistant.Name, sentence(n)))
	for exchange := range 5 {
		seed := (n*5 + exchange) * 10
		var reply strings.Builder
		for i := range 6 {
			reply.WriteString(sentence(seed+1+i) + " ")
		}
		question := protocol.Part{Origin: protocol.Owner, Text: fmt.Sprint(sentence(seed), " ticket", n)}
		check(tx.Append(id, &protocol.Message{Role: protocol.User, Parts: []protocol.Part{question}}))
		said := protocol.Part{Origin: protocol.Model, Text: reply.String()}
		check(tx.Append(id, &protocol.Message{Role: protocol.Assistant, Parts: []protocol.Part{said}}))
	}
}
