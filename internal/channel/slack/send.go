package slack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	api "github.com/slack-go/slack"

	"wintermute/internal/channel/chat"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/reply"
)

const (
	// Slack allows a message a second in a channel, and about fifty edits a minute.
	editPause = 1500 * time.Millisecond
	maxLabel  = 75
)

func render(text *reply.Chat) (messages []chat.Message) {
	for _, part := range text.Slack() {
		messages = append(messages, chat.Message{Markup: part.Elements, Plain: part.Preview})
	}
	return messages
}

// richText is a block with the elements that package reply has written. Its id is the message's nonce.
type richText struct {
	Type     api.MessageBlockType `json:"type"`
	BlockID  string               `json:"block_id,omitempty"`
	Elements json.RawMessage      `json:"elements"`
}

func (r richText) BlockType() api.MessageBlockType { return r.Type }
func (r richText) ID() string                      { return r.BlockID }

// optionsOf returns all of a message, for sending or editing.
func optionsOf(m chat.Message) []api.MsgOption {
	blocks := []api.Block{richText{api.MBTRichText, m.Nonce, json.RawMessage(m.Markup)}}
	var buttons []api.BlockElement
	for i, button := range m.Buttons {
		label := api.NewTextBlockObject(api.PlainTextType, plain.Line(button.Label, maxLabel-1), false, false)
		buttons = append(buttons, api.NewButtonBlockElement(fmt.Sprint("button", i), button.Data, label))
	}
	if len(buttons) > 0 {
		blocks = append(blocks, api.NewActionBlock("", buttons...))
	}
	options := []api.MsgOption{
		api.MsgOptionBlocks(blocks...), api.MsgOptionText(m.Plain, false),
		api.MsgOptionDisableMarkdown(), api.MsgOptionParse(false),
	}
	//drill:slack-unfurl skip
	options = append(options, api.MsgOptionDisableLinkUnfurl(), api.MsgOptionDisableMediaUnfurl())
	return options
}

// Draw implements chat.Sender.
func (b *bot) Draw(post chat.Post) []chat.Message { return chat.Compose(post, render) }

// Send implements chat.Sender.
func (b *bot) Send(ctx context.Context, place chat.Place, m chat.Message) (chat.MessageID, error) {
	address := chat.AddressOf(place)
	channel, err := b.channelOf(ctx, address)
	if err != nil {
		return "", err
	}
	if m.File == "" {
		return b.sendOnce(ctx, channel, place, m)
	}
	fileName, data, err := b.engine.FileToSend(m.File)
	if err != nil {
		return b.sendText(ctx, channel, address.Thread, note(chat.FileIsGone))
	}
	if len(data) == 0 { // Slack takes no such file
		return b.sendText(ctx, channel, address.Thread, note("A file was to go here, but it is empty."))
	}
	_, err = b.web.UploadFileContext(ctx, api.UploadFileParameters{
		Channel: channel, ThreadTimestamp: address.Thread,
		Filename: fileName, FileSize: len(data), Reader: bytes.NewReader(data),
	})
	return "", classify(err)
}

// sendOnce sends a text, unless an earlier attempt has arrived. Slack does not check that itself, so after a start
// or a failure the history is asked. The app may read only that of direct messages.
func (b *bot) sendOnce(ctx context.Context, channel string, place chat.Place, m chat.Message) (chat.MessageID, error) {
	if _, isConfirmed := b.confirmed.LoadAndDelete(place.ID); !isConfirmed && isDirect(channel) && m.Nonce != "" {
		history, _ := b.history(ctx, channel, time.Now().Add(-time.Hour)) // twice is better than never
		for _, sent := range history {
			if blocks := sent.Blocks.BlockSet; len(blocks) > 0 && blocks[0].ID() == m.Nonce {
				return chat.MessageID(sent.Timestamp), nil
			}
		}
	}
	id, err := b.sendText(ctx, channel, chat.AddressOf(place).Thread, m)
	if err == nil || errors.As(err, new(chat.RateLimited)) {
		b.confirmed.Store(place.ID, true)
	}
	return id, err
}

func note(text string) chat.Message { return chat.Compose(chat.Note{Text: text}, render)[0] }

func (c *client) sendText(ctx context.Context, channel, thread string, m chat.Message) (chat.MessageID, error) {
	options := optionsOf(m)
	if thread != "" {
		options = append(options, api.MsgOptionTS(thread))
	}
	_, id, err := c.web.PostMessageContext(ctx, channel, options...)
	return chat.MessageID(id), classify(err)
}

// Edit implements chat.Editor.
func (b *bot) Edit(ctx context.Context, place chat.Place, id chat.MessageID, m chat.Message) error {
	channel, err := b.channelOf(ctx, chat.AddressOf(place))
	if err != nil {
		return err
	}
	_, _, _, err = b.web.UpdateMessageContext(ctx, channel, string(id), optionsOf(m)...)
	return classify(err)
}

// Delete implements chat.Editor.
func (b *bot) Delete(ctx context.Context, place chat.Place, id chat.MessageID) error {
	channel, err := b.channelOf(ctx, chat.AddressOf(place))
	if err != nil {
		return err
	}
	_, _, err = b.web.DeleteMessageContext(ctx, channel, string(id))
	return classify(err)
}

// ShowTyping implements chat.Editor. Slack has no such sign for an app like this.
func (b *bot) ShowTyping(context.Context, chat.Place) {}

// EditPause implements chat.Editor.
func (b *bot) EditPause(chat.Place) time.Duration { return editPause }
