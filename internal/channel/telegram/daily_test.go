package telegram_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"wintermute/internal/app/config"
	"wintermute/internal/channel/telegram"
	"wintermute/internal/connector/schedule"
	"wintermute/internal/core/store"
	"wintermute/internal/testkit/assistanttest"
	"wintermute/internal/testkit/botapi"
	"wintermute/internal/testkit/scripted"
)

// runJobNow has the daemon's own runner make a run of the first job.
func (r *rig) runJobNow() {
	r.Check(r.Store.Update(func(tx *store.Tx) error { return schedule.RunNow(tx, 1) }))
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Background(ctx) })
	r.Cleanup(func() {
		stop()
		running.Wait()
	})
}

func TestAReminderRingsOnceAlsoAfterARestart(t *testing.T) {
	r := newRig(t).start()
	r.Model.Play(scripted.InOrder(
		assistanttest.Tool("set_reminder", "text", "Water the ferns", "when", "0 9 * * *"), scripted.Say("Will do.")))
	r.Say("Remind me daily")
	_, before := r.see("Reminder: ")
	r.Restart(func() { r.Model.Play(assistanttest.Echo) })
	r.runJobNow()
	r.until("the reminder", func(s botapi.State) bool { return len(s.Messages) > len(before) })
	r.Say("Which ones?")
	_, all := r.see("Re: Which ones?")
	r.Equal("messages", len(all), len(before)+2)
	reminder := all[len(before)]
	r.Contains(reminder.Text, "Reminder", "Water the ferns")
	r.Equal("silent", reminder.Silent, false)
	r.Contains(string(r.LastRequest().Body), "automatic notice")
}

func TestATasksReportArrivesWithItsUndo(t *testing.T) {
	r := newRig(t).start()
	r.Model.Play(scripted.InOrder(
		assistanttest.Tool("schedule_task", "text", "Report the tides", "when", "0 7 * * *",
			"connectors", []string{"memory"}),
		scripted.Say("Scheduled.")))
	r.Say("Report the tides daily")
	card, _ := r.see("Approval needed")
	r.Lacks(fmt.Sprint(card.Buttons), "Yes, once")
	r.api.Press(owner, card, 0)
	r.see("Scheduled.")
	r.Model.Play(scripted.InOrder(
		assistanttest.Tool("remember", "text", "Low water is at six."), scripted.Say("Go at **six**.")))
	r.runJobNow()
	report, _ := r.see("Go at six.")
	r.Contains(report.Text, "Job 1: Report the tides")
	change, _ := r.see("Remembered: Low water")
	r.api.Press(owner, change, 0)
	r.Say("/undo")
	r.see("There is nothing to undo.")
	left, err := r.Memory.All()
	r.Check(err)
	r.Equal("memories", len(left), 0)
}

func TestAPressComesBeforeTheMessageAfterIt(t *testing.T) {
	gone := []gotgbot.InlineKeyboardButton{{CallbackData: "undo:memory:99"}}
	r := newRig(t).start()
	r.Model.Play(scripted.InOrder(assistanttest.Tool("remember", "text", "Likes tea"),
		assistanttest.Tool("remember", "text", "Has a dog"), scripted.Say("Noted.")))
	r.Say("Hello")
	change, _ := r.see("Remembered: Has a dog")
	r.Restart(func() { // so that one poll brings all
		for range 50 { // these take long enough for a message to overtake the last
			r.api.Press(owner, botapi.Message{Chat: owner, Buttons: gone}, 0)
		}
		r.api.Press(owner, change, 0)
		r.Say("/undo")
	})
	r.see("Undone. Remembered: Likes tea")
	left, err := r.Memory.All()
	r.Check(err)
	r.Equal("memories", len(left), 0)
}

func TestDoctorNamesALocalServer(t *testing.T) {
	for local, want := range map[bool]string{true: "runs with --local", false: "no webhook<nil>"} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t)
			r.api.Local = local
			r.start()
			check := config.SectionsOf[*telegram.Declaration](r.Config)[0].Checks(r.Host)[0]
			r.Contains(fmt.Sprint(check.Run(t.Context())), "attachments were not tried")
			r.api.AddFile(fmt.Sprint("photo of ", owner), []byte("photo"))
			r.Contains(fmt.Sprint(check.Run(t.Context())), want)
		})
	}
}

func TestAGroupCannotResumeAPrivateConversation(t *testing.T) {
	r := newRig(t).start()
	r.Say("My diagnosis")
	r.see("Re: My diagnosis")
	for _, text := range []string{"/ban bob", "/resume diagnosis"} {
		r.push(func(m *gotgbot.Message) {
			m.Text = text
			m.Chat = gotgbot.Chat{Id: group, Type: "supergroup"}
		})
	}
	_, all := r.see("works only in private")
	r.Equal("messages", len(all), 2)
}
