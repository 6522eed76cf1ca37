package discord

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/bwmarrin/discordgo"

	"wintermute/internal/channel/chat"
	"wintermute/internal/core/egress"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/reply"
)

const (
	// Discord allows about five messages or edits in five seconds in a channel.
	editPause = 1200 * time.Millisecond
	maxLabel  = 80
	tooLarge  = "A file was to go here, but Discord takes none so large. It is on the web page."
)

// body is a new message, or all of an edited one.
type body struct {
	Content    string                            `json:"content"`
	Flags      discordgo.MessageFlags            `json:"flags"`
	Mentions   *discordgo.MessageAllowedMentions `json:"allowed_mentions,omitempty"`
	Components []discordgo.ActionsRow            `json:"components"`
	// With EnforceNonce, Discord takes a new message only once within a few minutes.
	Nonce        string `json:"nonce,omitempty"`
	EnforceNonce bool   `json:"enforce_nonce,omitempty"`
}

// newBodyOf is bodyOf for a message that is to be created.
func newBodyOf(m chat.Message) body {
	b := bodyOf(m)
	b.Nonce = m.Nonce
	b.EnforceNonce = m.Nonce != ""
	if m.Silent {
		b.Flags |= discordgo.MessageFlagsSuppressNotifications
	}
	return b
}

func bodyOf(m chat.Message) body {
	b := body{Content: m.Markup, Components: []discordgo.ActionsRow{}}
	//drill:discord-embeds skip
	b.Flags = discordgo.MessageFlagsSuppressEmbeds
	//drill:discord-mentions skip
	b.Mentions = &discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}}
	for _, button := range m.Buttons {
		// Each has a row of its own, so that no label is cut.
		drawn := discordgo.Button{
			Label: plain.Line(button.Label, maxLabel-1), CustomID: button.Data, Style: discordgo.SecondaryButton,
		}
		b.Components = append(b.Components, discordgo.ActionsRow{Components: []discordgo.MessageComponent{drawn}})
	}
	return b
}

func render(text *reply.Chat) (messages []chat.Message) {
	for _, markup := range text.Discord() {
		messages = append(messages, chat.Message{Markup: markup})
	}
	return messages
}

// Draw implements chat.Sender.
func (b *bot) Draw(post chat.Post) []chat.Message { return chat.Compose(post, render) }

// Send implements chat.Sender.
func (b *bot) Send(ctx context.Context, place chat.Place, m chat.Message) (chat.MessageID, error) {
	channel, err := b.channelOf(ctx, chat.AddressOf(place))
	if err != nil {
		return "", err
	}
	if m.File != "" {
		return b.sendFile(ctx, channel, m)
	}
	return b.sendText(ctx, channel, m)
}

func (c *client) sendText(ctx context.Context, channel string, m chat.Message) (chat.MessageID, error) {
	var sent message
	err := c.call(ctx, http.MethodPost, "/channels/"+channel+"/messages", newBodyOf(m), &sent)
	return chat.MessageID(sent.ID), err
}

func (b *bot) sendFile(ctx context.Context, channel string, m chat.Message) (chat.MessageID, error) {
	fileName, data, err := b.engine.FileToSend(m.File)
	if err != nil {
		return b.sendText(ctx, channel, chat.Message{Markup: chat.FileIsGone})
	}
	files := []*discordgo.File{{Name: fileName, Reader: bytes.NewReader(data)}}
	contentType, form, err := discordgo.MultipartBodyWithJSON(newBodyOf(m), files)
	if err != nil {
		return "", err
	}
	var sent message
	err = b.send(ctx, http.MethodPost, "/channels/"+channel+"/messages", contentType, form, &sent)
	refused, _ := errors.AsType[chat.Undeliverable](err)
	if egress.HasStatus(refused.Cause, http.StatusRequestEntityTooLarge) {
		return b.sendText(ctx, channel, chat.Message{Markup: tooLarge})
	}
	return chat.MessageID(sent.ID), err
}

// inChannel makes a call below the channel of a place.
func (b *bot) inChannel(ctx context.Context, place chat.Place, method, path string, body any) error {
	channel, err := b.channelOf(ctx, chat.AddressOf(place))
	if err != nil {
		return err
	}
	return b.call(ctx, method, "/channels/"+channel+path, body, nil)
}

// Edit implements chat.Editor.
func (b *bot) Edit(ctx context.Context, place chat.Place, id chat.MessageID, m chat.Message) error {
	return b.inChannel(ctx, place, http.MethodPatch, "/messages/"+string(id), bodyOf(m))
}

// Delete implements chat.Editor.
func (b *bot) Delete(ctx context.Context, place chat.Place, id chat.MessageID) error {
	return b.inChannel(ctx, place, http.MethodDelete, "/messages/"+string(id), nil)
}

// ShowTyping implements chat.Editor.
func (b *bot) ShowTyping(ctx context.Context, place chat.Place) {
	_ = b.inChannel(ctx, place, http.MethodPost, "/typing", nil) // it is a courtesy
}

// EditPause implements chat.Editor.
func (b *bot) EditPause(chat.Place) time.Duration { return editPause }
