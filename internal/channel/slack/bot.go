package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	api "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"wintermute/internal/channel/chat"
	"wintermute/internal/core/reply"
)

const pageSize = 200

// bot is the transport.
type bot struct {
	*client
	roster  chat.Roster
	engine  *chat.Engine
	channel *chat.Channel
	// id is that of the app's own user. Only the socket's goroutine uses it.
	id string
	// confirmed holds the ids of the places whose last message is known to have arrived.
	confirmed sync.Map
}

// Connect implements chat.Declaration.
func (d *Declaration) Connect(engine *chat.Engine) (func(context.Context), error) {
	if d.Settings == nil {
		return nil, nil
	}
	c, err := d.Settings.client()
	if err != nil {
		return nil, err
	}
	b := &bot{client: c, roster: d.Settings.Roster, engine: engine}
	b.channel, err = b.roster.Open(engine, chat.Transport{
		Name: name, Sender: b, Editor: b,
		Keys: "Slack keeps the slash for itself, so type a command as !new.",
		Download: func(ctx context.Context, file chat.File) (io.ReadCloser, error) {
			return b.files.Download(ctx, file.ID)
		},
	})
	return func(ctx context.Context) {
		b.channel.StayConnected(ctx, func(ctx context.Context) error { return b.connect(ctx, b.handle) })
	}, err
}

func (b *bot) handle(ctx context.Context, request socketmode.Request) error {
	switch request.Type {
	case socketmode.RequestTypeHello:
		me, err := b.web.AuthTestContext(ctx)
		if err != nil {
			return classify(err)
		}
		b.id = me.UserID
		return b.catchUp(ctx)
	case socketmode.RequestTypeInteractive:
		// Slack wants its acknowledgement within three seconds, and an undo can take longer.
		b.channel.PressInBackground(func() { b.press(ctx, request.Payload) })
	}
	m, isMessage := messageIn(request)
	if !isMessage || !b.roster.IsOwner(m.User) {
		return nil
	}
	if !b.roster.Serves(addressOf(m)) {
		slog.Warn("an owner wrote in a channel that is not in slack.groups", "channel", m.Channel)
		return nil
	}
	return b.channel.ReceiveOnce(b.read(m))
}

// addressOf returns where a message is answered. In a group that is always a thread.
func addressOf(m api.Msg) chat.Address {
	if !isDirect(m.Channel) {
		return chat.Address{Group: m.Channel, Thread: cmp.Or(m.ThreadTimestamp, m.Timestamp)}
	}
	if m.ThreadTimestamp == m.Timestamp { // it has been given replies since
		return chat.Address{Owner: m.User}
	}
	return chat.Address{Owner: m.User, Thread: m.ThreadTimestamp}
}

func (b *bot) catchUp(ctx context.Context) error {
	return b.channel.CatchUp(func(address chat.Address, since time.Time) (missed []chat.Pushed, err error) {
		channel, err := b.channelOf(ctx, address)
		if err != nil {
			return nil, err
		}
		history, err := b.history(ctx, channel, since)
		for _, m := range history {
			m.Channel = channel
			if m.User == address.Owner && isFromAPerson(m.Msg) && timeOf(m.Timestamp).After(since) {
				missed = append(missed, b.read(m.Msg))
			}
		}
		return missed, err
	})
}

// history returns a channel's messages back to a time, and the new replies in the threads among them.
// It reads a whole page at least, since an old message can have new replies.
func (b *bot) history(ctx context.Context, channel string, since time.Time) (all []api.Message, err error) {
	query := &api.GetConversationHistoryParameters{ChannelID: channel, Limit: pageSize}
	for more := true; more; {
		page, err := b.web.GetConversationHistoryContext(ctx, query)
		if err != nil {
			return nil, classify(err)
		}
		all = append(all, page.Messages...)
		query.Cursor = page.ResponseMetaData.NextCursor
		more = query.Cursor != "" && len(all) > 0 && timeOf(all[len(all)-1].Timestamp).After(since)
	}
	for _, parent := range all {
		query := &api.GetConversationRepliesParameters{
			ChannelID: channel, Timestamp: parent.Timestamp, Oldest: fmt.Sprint(since.Unix()), Limit: pageSize,
		}
		for more := timeOf(parent.LatestReply).After(since); more; {
			var replies []api.Message
			replies, more, query.Cursor, err = b.web.GetConversationRepliesContext(ctx, query)
			if err != nil {
				return nil, classify(err)
			}
			all = append(all, replies...)
		}
	}
	return all, nil
}

// press passes on a button press, if it is an owner's.
func (b *bot) press(ctx context.Context, payload json.RawMessage) {
	var press api.InteractionCallback
	if json.Unmarshal(payload, &press) != nil || len(press.ActionCallback.BlockActions) != 1 {
		return
	}
	address := addressOf(api.Msg{User: press.User.ID, Channel: press.Channel.ID,
		Timestamp: press.Message.Timestamp, ThreadTimestamp: press.Message.ThreadTimestamp})
	if !b.roster.IsOwner(press.User.ID) || !b.roster.Serves(address) {
		return
	}
	var toast reply.Chat
	toast.Words(b.channel.Press(b.roster.Place(name, address), press.ActionCallback.BlockActions[0].Value))
	for _, m := range render(&toast) {
		options := append(optionsOf(m), api.MsgOptionTS(address.Thread))
		_, _ = b.web.PostEphemeralContext(ctx, press.Channel.ID, press.User.ID, options...) // it is a courtesy
	}
}
