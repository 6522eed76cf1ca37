package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"wintermute/internal/app/assistant"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/store"
	"wintermute/internal/testkit/scripted"
)

// serving measures the daemons side by side.
func serving(b *bench) {
	b.model.Play(scripted.InOrder(scripted.Say(answer)))
	b.report("daemon ready", "ms", b.sample(func(s *subject) float64 {
		d := b.serve(s)
		defer d.stop()
		return d.ready
	})...)

	daemons := map[*subject]*daemon{}
	for _, s := range b.subjects {
		daemons[s] = b.serve(s)
		defer daemons[s].stop()
	}
	idle := func(wait time.Duration, since string) {
		time.Sleep(wait)
		b.report(fmt.Sprintf("private memory, idle %v after %s", wait, since), "MiB",
			b.sample(func(s *subject) float64 {
				return memory(daemons[s].cmd.Process.Pid)
			})...)
	}
	idle(10*time.Second, "the start")
	ours := daemons[b.subjects[0]]
	for _, channel := range []struct {
		name string
		chat chat
	}{{"API", ours.apiChat()}, {"web page", b.pageChat(ours, "bench")}} {
		chats := map[*subject]chat{ours.subject: channel.chat}
		for _, peer := range b.subjects[1:] {
			chats[peer] = daemons[peer].socketChat(strings.Fields(channel.name)[0])
		}
		b.report("warm turn, "+channel.name, "ms", b.sample(func(s *subject) float64 {
			time.Sleep(200 * time.Millisecond) // the peer paces its replies, and that is not its cost
			return millis(func() { chats[s]("Hello") })
		})...)
	}
	idle(75*time.Second, "those turns") // an agent process waits a minute for its next turn
}

// load measures a daemon with a long history, with many conversations, and over many turns.
func load(b *bench) {
	b.model.Play(scripted.InOrder(scripted.Say(answer)))
	var daemons []*daemon
	for _, n := range []int{10_000, 100} {
		s := b.wintermute(fmt.Sprint("history-", n), "")
		s.seed(func(tx *store.Tx, _ *assistant.Assistant) error {
			id, m := must(tx.UseConversation("long", assistant.Name, "Long")), protocol.Message{}
			for i := range n {
				m = protocol.Message{
					Role:  []protocol.Role{protocol.User, protocol.Assistant}[i%2],
					Parts: []protocol.Part{{Origin: protocol.Model, Text: sentence(i)}},
				}
				check(tx.Append(id, &m))
			}
			return tx.SetSummary(id, "They talked.", m.ID-20) // both prompts hold the last 20 messages
		})
		daemons = append(daemons, b.serve(s))
		defer daemons[len(daemons)-1].stop()
	}
	chats := map[*subject]chat{}
	for _, d := range daemons {
		chats[d.subject] = b.pageChat(d, "long")
	}
	b.report("turn after 10,000 messages, against 100", "ms",
		b.among([]*subject{daemons[0].subject, daemons[1].subject}, func(s *subject) float64 {
			return millis(func() { chats[s]("Hello") })
		})...)

	d := daemons[1]
	together := func(conversations, turns int) float64 {
		return millis(func() {
			var all sync.WaitGroup
			for i := range conversations {
				all.Go(func() {
					say := d.apiChat()
					for range turns {
						say(sentence(i))
					}
				})
			}
			all.Wait()
		})
	}
	b.report("100 conversations at once", "ms", together(100, 1))
	held := func(turns int) []float64 {
		for range turns / 100 {
			together(4, 25)
		}
		client.CloseIdleConnections()
		time.Sleep(time.Second)
		pid := d.cmd.Process.Pid
		return []float64{
			memory(pid), float64(len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))))), float64(len(family(pid))),
		}
	}
	before, after := held(500), held(5000)
	for i, what := range [][2]string{{"memory", "MiB"}, {"descriptors", ""}, {"processes", ""}} {
		b.report(what[0]+" after 5,000 more turns, against before", what[1], after[i], before[i])
	}
}
