package main

import (
	"fmt"
	"log"
	"strings"
	"time"

	"wintermute/internal/testkit/botapi"
	"wintermute/internal/testkit/chatservice"
	"wintermute/internal/testkit/scripted"
)

// chatServices measures from the moment that a service has a message to the moment that it has the whole reply.
func chatServices(b *bench) {
	api := botapi.Start(1, 1)
	defer api.Close()
	s := b.wintermute("telegram",
		fmt.Sprintf("[telegram]\nowners = [7]\ntoken_file = 'bot.token'\nbase_url = %q\n", api.URL))
	write(s.home+"/state/bot.token", api.Token)
	b.timeReplies("telegram", s, func(end string) {
		api.Say(7, "Hello")
		state, _ := api.Wait(time.Minute, func(s botapi.State) bool {
			return len(s.Messages) > 0 && strings.Contains(s.Messages[len(s.Messages)-1].Text, end)
		})
		expect(state.Messages[len(state.Messages)-1].Text, end)
	})

	for _, service := range []*chatservice.Server{chatservice.StartDiscord(), chatservice.StartSlack()} {
		defer service.Close()
		s := b.wintermute(service.Name, service.Config(func(name, token string) string {
			write(b.dir+"/"+name, token)
			return b.dir + "/" + name
		}))
		b.timeReplies(service.Name, s, func(end string) {
			await("a connection", service.IsConnected)
			service.Say("Hello")
			await(end, func() bool {
				messages := service.State().Messages
				return len(messages) > 0 && strings.Contains(messages[len(messages)-1].Text, end)
			})
		})
	}
}

// timeReplies times turns with replies of three sizes. turn returns once the service has the given last words.
func (b *bench) timeReplies(service string, s *subject, turn func(end string)) {
	defer b.serve(s).stop()
	const paragraph = "Some **words** with `code`, and more of them, in a paragraph.\n\n"
	for _, size := range []int{0, 4000, 40_000} {
		title := fmt.Sprintf("warm turn on %s, reply of %d KB", service, size/1000)
		b.report(title, "ms", b.repeat(func(run int) float64 {
			end := fmt.Sprintf("End of %d %d.", size, run)
			b.model.Play(scripted.InOrder(scripted.Say(strings.Repeat(paragraph, size/len(paragraph)) + end)))
			return millis(func() { turn(end) })
		}))
	}
}

func await(what string, done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); pause() {
		if time.Now().After(deadline) {
			log.Panicf("still waiting for %s", what)
		}
	}
}
