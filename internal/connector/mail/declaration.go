// Package mail reads the owner's mail over IMAP, keeps drafts, and sends over SMTP.
//
// Reading opens folders read-only and loads nothing that a mail names. Mails are parsed in the
// confined parser, headers too. A draft is only ever added. Sending and organising first look up
// all that the card must show, and then do exactly that. No mail is removed without a copy in another folder.
package mail

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	netmail "net/mail"
	"time"

	"wintermute/internal/app/config"
	"wintermute/internal/connector"
	"wintermute/internal/core/egress"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/tool"
)

// resource is what the calls read and change, for the circuit breaker.
const resource = "mail"

// Declaration declares the connector, with its [mail] section.
type Declaration struct {
	Settings *Settings `toml:"mail"`
}

// account is the owner's mailbox.
type account struct {
	host *connector.Host
	// smtp is nil if mail cannot be sent.
	imap, smtp      *egress.MailServer
	sender          *netmail.Address
	serverFilesSent bool
	zone            *time.Location
	// connections bounds those that are open at once, since servers allow a user only a few.
	connections chan struct{}
}

func (s *Settings) open(h *connector.Host) (*account, error) {
	sender, err := s.sender()
	if err != nil {
		return nil, config.Errorf("%q is not a mail address; give yours as from, and put a name with a comma in quotes",
			cmp.Or(s.From, s.User))
	}
	a := &account{
		host:            h,
		sender:          sender,
		serverFilesSent: s.serverFilesSent(),
		zone:            h.Config.Location,
		connections:     make(chan struct{}, 4),
	}
	a.imap, a.smtp, err = s.servers(h.Config.Home)
	return a, err
}

// Check implements config.Section.
func (d *Declaration) Check(k *config.Checker) {
	if d.Settings != nil {
		d.Settings.check(k)
	}
}

// Open implements connector.Declaration.
func (d *Declaration) Open(h *connector.Host) (connector.Opened, error) {
	if d.Settings == nil {
		return connector.Opened{Off: "[mail]"}, nil
	}
	a, err := d.Settings.open(h)
	if err != nil {
		return connector.Opened{}, err
	}
	tools := []tool.Tool{
		tool.New("search_mail", "Dates: YYYY-MM-DD.", a.planSearch),
		tool.New("read_mail", "Read a thread or attachment.", a.planRead),
		tool.New("draft_mail", "reply_to: a mail id.", a.planDraft),
		tool.New("organize_mail", organizeActions, a.planOrganize).Rare(),
	}
	if a.smtp != nil {
		tools = append(tools, tool.New("send_mail", "attach: paths or attachment ids. Or give a draft id.", a.planSend))
	}
	opened := connector.Only(connector.Offer{Connector: tool.Connector{Name: "mail", Tools: tools}, InJobs: true})
	opened.UndoRemotely = map[string]func(context.Context, string) error{undoKind: a.undo}
	return opened, nil
}

// Expose implements connector.Part.
func (d *Declaration) Expose(h *connector.Host) (connector.Exposure, error) {
	s := d.Settings
	if s == nil {
		return connector.Exposure{}, nil
	}
	e := connector.Exposure{
		Read: []connector.Row{connector.Does(policy.Query, "mail", "all mail of "+s.User+", with its attachments")},
		Send: []connector.Row{connector.Does(policy.Query, "mail", s.imapAddress()+": searches and drafts")},
		Change: []connector.Row{
			h.Keeps("mail", "new mail drafts"),
			connector.Does(policy.Change, "mail", "moving and flagging mail, which can be undone"),
		},
	}
	if s.smtpAddress() != "" {
		e.Send = append(e.Send, connector.Does(policy.Change, "mail.smtp", "anyone: mail from "+s.User))
	}
	const thief = "read, delete and send your mail, and reset the passwords of accounts that use it"
	e.Secrets = connector.Issued{
		Name: "mail password", File: s.PasswordFile, RevokeAt: "at your mail provider", Thief: thief,
	}.Secrets()
	if s.ClientID != "" {
		e.Secrets = append(e.Secrets, connector.Secret{
			Name:   "mail login",
			Where:  loginFile(h.Config.Home),
			Thief:  thief,
			Rotate: "remove the app's access in your Microsoft account, then run: wintermute init mail",
		})
	}
	return e, nil
}

// Checks implements connector.Part.
func (d *Declaration) Checks(h *connector.Host) []connector.Check {
	run := func(ctx context.Context) (string, error) {
		if d.Settings == nil {
			return "", connector.NotConfigured
		}
		return d.Settings.try(ctx, h.Config)
	}
	const fix = "check the servers, user and password_file in [mail]; most providers need an app password"
	return []connector.Check{{Name: "mail", Fix: fix, Run: run}}
}

// try signs in to both servers. It sends no mail.
func (s *Settings) try(ctx context.Context, c *config.Config) (string, error) {
	a, err := s.open(&connector.Host{Config: c})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	session, err := a.connect(ctx)
	if _, isUnknown := errors.AsType[x509.UnknownAuthorityError](err); isUnknown {
		return "", fmt.Errorf("%w; for a server of your own, give its certificate as --certificate-file", err)
	}
	if err != nil {
		return "", err
	}
	defer session.close()
	selected, err := session.examine(inbox)
	if err != nil {
		return "", err
	}
	seen := fmt.Sprintf("%s has %d mails in the inbox", s.User, selected.NumMessages)
	if a.smtp == nil {
		return seen + "; drafts only", nil
	}
	client, err := a.smtp.SMTP(ctx)
	if err != nil {
		return "", err
	}
	defer client.Close()
	return seen + ", and can send", client.Quit()
}
