package telegram

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"wintermute/internal/channel/chat"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/retry"
	"wintermute/internal/core/store"
)

const (
	// After a week without updates, Telegram numbers the next one at random, perhaps below our offset.
	offsetLifetime = 6 * 24 * time.Hour
	// maxToast is within the 200 characters that the answer to a button may have.
	maxToast = 190
)

// bot is the transport.
type bot struct {
	engine   *chat.Engine
	settings *Settings
	api      *gotgbot.Bot
	channel  *chat.Channel
	// username tells which messages in a group are for this bot. Only the polling uses it.
	username string
	// courtesies are the calls that nothing depends on.
	courtesies sync.WaitGroup
}

// Connect implements chat.Declaration.
func (d *Declaration) Connect(engine *chat.Engine) (func(context.Context), error) {
	if d.Settings == nil {
		return nil, nil
	}
	api, err := d.Settings.client()
	if err != nil {
		return nil, err
	}
	d.Settings.groups().Warn(engine.Assistant.Host)
	b := &bot{engine: engine, settings: d.Settings, api: api}
	var owners []chat.Place
	for _, id := range d.Settings.Owners {
		owners = append(owners, b.place(id, 0))
	}
	b.channel = engine.Open(chat.Transport{
		Name:       name,
		Find:       b.find,
		Owners:     owners,
		MaxWaiting: chat.MaxBacklog,
		Sender:     b,
		Editor:     b,
		Download:   b.download,
	})
	return b.receive, nil
}

// receive polls until ctx ends.
func (b *bot) receive(ctx context.Context) {
	defer b.courtesies.Wait()
	b.courtesies.Go(func() { b.setMenu(ctx) })
	pauses := retry.Pauses(time.Second)
	for ctx.Err() == nil {
		err := b.poll(ctx)
		if err == nil || ctx.Err() != nil {
			pauses.Reset()
			continue
		}
		pause := max(pauses.NextBackOff(), retryAfter(err))
		slog.Error(explain(err), "retry_in", pause.Round(time.Second), "error", err)
		_ = retry.Sleep(ctx, pause) // the loop ends with ctx
	}
}

func (b *bot) setMenu(ctx context.Context) {
	var menu []gotgbot.BotCommand
	for _, command := range chat.Commands() {
		menu = append(menu, gotgbot.BotCommand{Command: command.Name, Description: command.Help})
	}
	if _, err := b.api.SetMyCommandsWithContext(ctx, menu, nil); err != nil && ctx.Err() == nil {
		slog.Warn("cannot set the bot's command menu", "error", err)
	}
}

// poll fetches updates, and stores their messages together with the offset that will acknowledge them.
func (b *bot) poll(ctx context.Context) error {
	if b.username == "" && len(b.settings.Groups) > 0 {
		me, err := b.api.GetMeWithContext(ctx, nil)
		if err != nil {
			return err
		}
		b.username = me.Username
	}
	slot := store.TelegramOffset(b.api.Id)
	offset, err := store.Read(b.engine.Assistant.Store, slot.Get)
	if err != nil {
		return err
	}
	if time.Since(offset.Noted) > offsetLifetime {
		offset.Next = 0
	}
	updates, err := getUpdates(ctx, b.api, offset.Next, pollSeconds)
	if err != nil || len(updates) == 0 {
		return err
	}
	for len(updates) > 0 {
		// A press is carried out before the messages that follow it are taken.
		count := len(updates)
		if i := slices.IndexFunc(updates, func(u gotgbot.Update) bool { return u.CallbackQuery != nil }); i >= 0 {
			count = i + 1
		}
		last := updates[count-1]
		next := store.UpdateOffset{Next: last.UpdateId + 1, Noted: time.Now()}
		err = b.channel.ReceiveAll(b.arrivals(updates[:count]), func(tx *store.Tx) error { return slot.Set(tx, next) })
		if err != nil {
			return err
		}
		if last.CallbackQuery != nil {
			b.press(ctx, last.CallbackQuery)
		}
		updates = updates[count:]
	}
	if err := b.engine.Assistant.Store.Sync(); err != nil { // Telegram forgets them at the next poll
		return fmt.Errorf("cannot write the updates to the disk: %w", err)
	}
	return nil
}

// arrivals returns the messages that are to be answered.
func (b *bot) arrivals(updates []gotgbot.Update) []chat.Arrival {
	var arrivals []chat.Arrival
	for _, update := range updates {
		m := update.Message
		if m == nil || !b.isOwner(m.From) {
			continue
		}
		if !b.serves(m.Chat.Id) {
			slog.Warn("an owner wrote in a group that is not in telegram.groups", "group", m.Chat.Id)
			continue
		}
		place := b.placeOf(m)
		if place.Shared && b.isForAnotherBot(m) {
			continue
		}
		// It is empty if a member joined, a topic was renamed, and the like.
		if in := b.read(m); !in.IsEmpty() {
			arrivals = append(arrivals, chat.Arrival{Place: place, Message: in})
		}
	}
	return arrivals
}

// press passes on a button press, if it is an owner's.
func (b *bot) press(ctx context.Context, query *gotgbot.CallbackQuery) {
	if query.Message == nil || !b.isOwner(&query.From) || !b.serves(query.Message.GetChat().Id) {
		return
	}
	toast := plain.Line(b.channel.Press(b.place(query.Message.GetChat().Id, 0), query.Data), maxToast)
	b.courtesies.Go(func() { // without an answer the button spins for a while, and no more
		_, _ = b.api.AnswerCallbackQueryWithContext(ctx, query.Id, &gotgbot.AnswerCallbackQueryOpts{Text: toast})
	})
}
