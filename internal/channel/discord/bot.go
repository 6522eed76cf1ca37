package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"wintermute/internal/channel/chat"
	"wintermute/internal/core/reply"
)

const (
	pageSize = 100
	// discordEpoch is the time from which ids count, in milliseconds.
	discordEpoch = 1420070400000
)

// bot is the transport.
type bot struct {
	*client
	roster  chat.Roster
	engine  *chat.Engine
	channel *chat.Channel
	// id is the bot's own. Only the gateway's goroutine uses it.
	id string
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
		Download: func(ctx context.Context, file chat.File) (io.ReadCloser, error) {
			return b.files.Download(ctx, file.ID)
		},
	})
	return func(ctx context.Context) {
		session := &gateway{client: c, handle: b.handle}
		b.channel.StayConnected(ctx, session.connect)
	}, err
}

func (b *bot) handle(ctx context.Context, kind string, data json.RawMessage) error {
	switch kind {
	case "READY":
		var ready struct{ User discordgo.User }
		if err := json.Unmarshal(data, &ready); err != nil {
			return err
		}
		b.id = ready.User.ID
		return b.catchUp(ctx)
	case "MESSAGE_CREATE":
		var m message
		if json.Unmarshal(data, &m) != nil || !b.roster.IsOwner(m.Author.ID) {
			return nil //nolint:nilerr // a message that cannot be read would come again for ever
		}
		if m.Guild != "" && !m.mentions(b.id) {
			if len(m.Roles) > 0 {
				slog.Info("an owner mentioned a role on Discord; to be answered, pick the bot and not its role")
			}
			return nil
		}
		place, served, err := b.placeOf(ctx, m.Author.ID, m.Guild, m.Channel)
		if !served {
			return err
		}
		return b.channel.ReceiveOnce(b.read(m, place))
	case "INTERACTION_CREATE":
		var i interaction
		if json.Unmarshal(data, &i) == nil && i.Type == discordgo.InteractionMessageComponent {
			b.channel.PressInBackground(func() { b.press(ctx, i) })
		}
	}
	return nil
}

// placeOf returns where a user has written or pressed, if that place is served.
func (b *bot) placeOf(ctx context.Context, user, guild, channel string) (_ chat.Place, served bool, err error) {
	address := chat.Address{Owner: user}
	if guild != "" {
		address = chat.Address{Group: channel}
	}
	if guild != "" && !b.roster.Serves(address) {
		address.Thread = channel
		address.Group, err = b.parentOf(ctx, channel)
	}
	if err != nil && !errors.As(err, new(chat.Undeliverable)) {
		return chat.Place{}, false, err
	}
	served = b.roster.Serves(address)
	if !served {
		slog.Warn("an owner wrote in a channel that is not in discord.groups", "channel", channel)
	}
	return b.roster.Place(name, address), served, nil
}

func (b *bot) catchUp(ctx context.Context) error {
	return b.channel.CatchUp(func(address chat.Address, since time.Time) (missed []chat.Pushed, err error) {
		history, err := b.history(ctx, address, since)
		for _, m := range history {
			if m.Author.ID == address.Owner {
				missed = append(missed, b.read(m, b.roster.Place(name, address)))
			}
		}
		return missed, err
	})
}

func (b *bot) history(ctx context.Context, address chat.Address, since time.Time) (all []message, err error) {
	channel, err := b.channelOf(ctx, address)
	after := fmt.Sprint((since.UnixMilli() - discordEpoch) << 22)
	for err == nil {
		var page []message // newest first
		path := fmt.Sprintf("/channels/%s/messages?limit=%d&after=%s", channel, pageSize, after)
		err = b.call(ctx, http.MethodGet, path, nil, &page)
		slices.Reverse(page)
		all = append(all, page...)
		if len(page) < pageSize {
			break
		}
		after = page[len(page)-1].ID
	}
	return all, err
}

// interaction is a press on a button. It has a User in a direct message, and else a Member.
type interaction struct {
	ID          string                    `json:"id"`
	Type        discordgo.InteractionType `json:"type"`
	Token       string                    `json:"token"`
	Application string                    `json:"application_id"`
	Guild       string                    `json:"guild_id"`
	Channel     string                    `json:"channel_id"`
	User        discordgo.User            `json:"user"`
	Member      struct{ User discordgo.User }
	Data        struct {
		Button string `json:"custom_id"`
	}
}

// press passes on a button press, if it is an owner's.
func (b *bot) press(ctx context.Context, i interaction) {
	// Discord wants an answer within three seconds, and an undo can take longer. Without one the press still counts.
	taken := discordgo.InteractionResponse{Type: discordgo.InteractionResponseDeferredMessageUpdate}
	_ = b.call(ctx, http.MethodPost, "/interactions/"+i.ID+"/"+i.Token+"/callback", taken, nil)
	user := cmp.Or(i.Member.User.ID, i.User.ID)
	if !b.roster.IsOwner(user) {
		return
	}
	place, served, _ := b.placeOf(ctx, user, i.Guild, i.Channel) // the owner can press again
	if !served {
		return
	}
	var toast reply.Chat
	toast.Words(b.channel.Press(place, i.Data.Button))
	for _, m := range render(&toast) {
		body := bodyOf(m)
		body.Flags |= discordgo.MessageFlagsEphemeral
		_ = b.call(ctx, http.MethodPost, "/webhooks/"+i.Application+"/"+i.Token, body, nil) // it is a courtesy
	}
}
