package setup

import (
	"cmp"
	"context"
	"os"

	"charm.land/huh/v2"
	"github.com/pelletier/go-toml/v2"

	"wintermute/internal/channel/telegram"
	"wintermute/internal/cli"
	"wintermute/internal/config"
	"wintermute/internal/egress"
	"wintermute/internal/textfile"
)

// offerExtras runs the steps that can be skipped. A failure in one does not undo the set-up.
func (o *Options) offerExtras(ctx context.Context) error {
	for _, extra := range []struct {
		question, command string
		run               func() error
	}{
		{"Talk to it on Telegram too?", "telegram", func() error { return o.Telegram(ctx, config.Telegram{}) }},
	} {
		var wanted bool
		if err := o.ask(ctx, huh.NewConfirm().Title(extra.question).Affirmative("Set it up").Negative("Skip").Value(&wanted)); err != nil {
			return err
		}
		if !wanted {
			continue
		}
		if err := extra.run(); err != nil {
			o.say("%v\nTo try again: wintermute init %s", err, extra.command)
		}
	}
	return nil
}

// add appends a section to the configuration, and leaves the rest as the owner wrote it.
func (o *Options) add(name string, section any) error {
	old, err := textfile.Read(o.Home.File(), config.MaxFileSize)
	if err != nil {
		return err
	}
	info, err := os.Stat(o.Home.File())
	if err != nil {
		return err
	}
	text, err := toml.Marshal(map[string]any{name: section})
	if err != nil {
		return err
	}
	text = append([]byte(old+"\n"), text...)
	if _, err := config.Parse(o.Home, string(text)); err != nil {
		return err
	}
	if err = textfile.Replace(o.Home.File(), text, info.Mode().Perm()); err == nil {
		o.say("Added [%s] to %s", name, o.Home.File())
	}
	return err
}

// Telegram pairs the owner with a bot, and adds the [telegram] section.
func (o *Options) Telegram(ctx context.Context, section config.Telegram) error {
	c, err := config.Load(o.Home)
	switch {
	case err != nil:
		return err
	case c.Telegram != nil:
		return cli.Usagef("%s has a [telegram] section; remove it to pair again", o.Home.File())
	case section.TokenFile != "":
		section.TokenFile, err = config.Expand(section.TokenFile, ".")
	case o.Guided:
		section.TokenFile, err = o.askSecret(ctx, "The bot's token (send /newbot to @BotFather to get one)", "telegram.token", true)
	default:
		err = cli.Usagef("give the bot's token with --token-file")
	}
	if err != nil {
		return err
	}
	token, err := config.Secret(section.TokenFile)
	if err != nil {
		return err
	}
	api, err := telegram.Connect(egress.Service(), cmp.Or(section.BaseURL, config.TelegramURL), token)
	if err != nil {
		return err
	}
	owner, err := telegram.Pair(ctx, api, func(bot, code string) {
		o.say("Open https://t.me/%s?start=%s, or send %[2]s to @%[1]s. Waiting …", bot, code)
	})
	if err != nil {
		return err
	}
	o.say("Paired with %s (%d). Run \"wintermute serve\" to be answered there.", owner.FirstName, owner.Id)
	section.Owners = []int64{owner.Id}
	return o.add("telegram", section)
}
