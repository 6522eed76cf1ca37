package mail

import (
	"context"
	"os"
	"strings"

	"wintermute/internal/app/config"
	"wintermute/internal/connector"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/textfile"
)

// SetUp implements connector.Part. For an account with OAuth that is set up already, it signs in again.
func (d *Declaration) SetUp() *connector.SetUpStep {
	var given Settings
	return &connector.SetUpStep{
		Name:       "mail",
		Short:      "Connect your mailbox",
		Configured: d.Settings != nil && d.Settings.ClientID == "",
		Flags: []connector.Flag{
			{Name: "provider", Usage: "one of " + strings.Join(presetIDs(), ", "), Value: &given.Provider},
			{Name: "imap", Usage: "the IMAP server's `HOST:PORT`", Value: &given.IMAP},
			{Name: "smtp", Usage: "the SMTP server's `HOST:PORT`, or none for drafts only", Value: &given.SMTP},
			{Name: "user", Usage: "the `NAME` that you sign in with, usually your address", Value: &given.User},
			{Name: "from", Usage: "your name and `ADDRESS`, if the user is not that", Value: &given.From},
			{Name: "password-file", Usage: "a `FILE` with the password", Value: &given.PasswordFile},
			{Name: "client-id", Usage: "the `ID` of your app at Microsoft", Value: &given.ClientID},
			{Name: "login-url", Usage: "the `URL` of your tenant's OAuth endpoints", Value: &given.LoginURL},
			{Name: "certificate-file", Usage: "a `FILE` with the server's certificate", Value: &given.CertificateFile},
		},
		Run: func(ctx context.Context, w connector.Wizard) (any, error) {
			if existing := config.SectionsOf[*Declaration](w.Config())[0].Settings; existing != nil {
				return nil, existing.signInAndTry(ctx, w)
			}
			if w.Guided() && given == (Settings{}) {
				return guide(ctx, w)
			}
			return fromFlags(ctx, w, given)
		},
	}
}

func fromFlags(ctx context.Context, w connector.Wizard, s Settings) (Settings, error) {
	if s.imapAddress() == "" || s.User == "" || (s.PasswordFile == "") == (s.ClientID == "") {
		return s, config.Errorf("give --provider (%s) or --imap, --user, and --password-file or --client-id",
			strings.Join(presetIDs(), ", "))
	}
	if strings.Contains(s.IMAP+s.SMTP, "/") {
		return s, config.Errorf("give --imap and --smtp as a host and a port, such as mail.example.org:993")
	}
	for _, path := range []*string{&s.PasswordFile, &s.CertificateFile} {
		if *path == "" {
			continue
		}
		expanded, err := config.Expand(*path, ".")
		if err != nil {
			return s, err
		}
		*path = expanded
	}
	return s, s.signInAndTry(ctx, w)
}

func (s *Settings) signInAndTry(ctx context.Context, w connector.Wizard) error {
	if s.ClientID != "" {
		err := s.login(w.Config().Home).SignIn(ctx, func(page, code string) {
			w.Say("Open %s on any device, and type the code %s", plain.Visible(page), plain.Visible(code))
		})
		if err != nil {
			return err
		}
	}
	seen, err := s.try(ctx, w.Config())
	if err == nil {
		w.Say("%s.", seen)
	}
	return err
}

// guide asks until signing in works, or the owner gives up.
func guide(ctx context.Context, w connector.Wizard) (Settings, error) {
	return connector.AskUntilItWorks(ctx, w, "mailbox", ask, func(s *Settings) error { return s.signInAndTry(ctx, w) })
}

func ask(ctx context.Context, w connector.Wizard) (Settings, error) {
	var s Settings
	var titles []string
	for _, p := range presets {
		titles = append(titles, p.title)
	}
	position, err := w.Choose(ctx, "Who keeps your mail?", append(titles, "Another IMAP server"))
	if err != nil {
		return s, err
	}
	type question struct {
		title, usual string
		answer       *string
	}
	questions := []question{{"Your mail address", "", &s.User}}
	if position < len(presets) {
		s.Provider = presets[position].id
	} else {
		questions = append(questions,
			question{"The IMAP server, such as imap.example.org:993", "", &s.IMAP},
			question{"The SMTP server, such as smtp.example.org:465, or none for drafts only", noSMTP, &s.SMTP})
	}
	if s.preset().needsOAuth() {
		w.Say("Microsoft takes no password. docs/mail.md says how to register an app, which is free.")
		questions = append(questions, question{"The app's client ID", "", &s.ClientID})
	}
	for _, q := range questions {
		*q.answer, err = w.AskText(ctx, q.title, q.usual)
		if err != nil {
			return s, err
		}
	}
	if !s.preset().needsOAuth() {
		s.PasswordFile, err = askPassword(ctx, w, s.preset())
	}
	return s, err
}

func askPassword(ctx context.Context, w connector.Wizard, p preset) (string, error) {
	if p.issuedAt == "" {
		return w.AskSecret(ctx, "Your password", "mail.password")
	}
	path, err := w.AskSecret(ctx, "An app password, from "+p.issuedAt, "mail.password")
	if err != nil {
		return "", err
	}
	typed, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	// An app password is shown in groups, and the spaces are no part of it.
	return path, textfile.Replace(path, []byte(strings.Join(strings.Fields(string(typed)), "")+"\n"), 0o600)
}
