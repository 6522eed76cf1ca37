package telegram

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"
)

const pairingTime = 10 * time.Minute

// Pair finds the owner: the person who sends the bot a one-time code in a private chat.
// show is given the bot's name and the code.
func Pair(ctx context.Context, api *gotgbot.Bot, show func(bot, code string)) (*gotgbot.User, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, pairingTime, errors.New("the code did not arrive in time; run it again for a new one"))
	defer cancel()
	me, err := api.GetMeWithContext(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", explain(err), err)
	}
	code := rand.Text()[:12]
	show(me.Username, code)
	for offset := int64(0); ; {
		updates, err := getUpdates(ctx, api, offset, pollSeconds)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", explain(err), err)
		}
		for _, u := range updates {
			offset = u.UpdateId + 1
			m := u.Message
			if m == nil || m.From == nil || m.Chat.Type != gotgbot.ChatTypePrivate || !slices.Contains(strings.Fields(strings.ToUpper(m.Text)), code) {
				continue
			}
			// Acknowledge it, so that the daemon does not take the code for a question.
			if _, err = getUpdates(ctx, api, offset, 0); err == nil {
				_, err = (&chat{Bot: &Bot{api: api}, place: place{chat: m.Chat.Id}}).send(ctx, note("Paired. I will answer here while \"wintermute serve\" runs."))
			}
			return m.From, err
		}
	}
}
