package mail

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"

	"wintermute/internal/core/plain"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/secret"
	"wintermute/internal/core/store"
	"wintermute/internal/core/tool"
	"wintermute/internal/document"
)

const (
	maxAttachments = 20
	// maxAttachedBytes fits, once encoded, in the 25 MB that most servers take.
	maxAttachedBytes = 18 << 20
	sendTimeout      = 5 * time.Minute
	// maxEarlierMails is how many sent mails are read to learn whether the owner has written to an address.
	maxEarlierMails = 50
)

type sendArguments struct {
	writingArguments
	Attach []string `json:"attach,omitempty"`
	Draft  string   `json:"draft,omitempty"`
}

// planSend puts the whole mail together in a first step, so that the second sends just what its card shows.
func (a *account) planSend(turn *tool.Turn, args sendArguments) (tool.Step, error) {
	switch {
	case args.Draft != "" && args.writingArguments != (writingArguments{}):
		return tool.Step{}, refusal.New(refusal.InvalidArguments, "Give either a draft or the mail, not both.")
	case len(args.Attach) > maxAttachments:
		return tool.Step{}, refusal.New(refusal.LimitReached, "A mail may have up to %d attachments.", maxAttachments)
	}
	prepare := func(ctx context.Context, s *session) (tool.Result, error) {
		next, err := s.prepareToSend(ctx, turn, args)
		return tool.Result{Next: next}, err
	}
	return tool.Step{
		Action:  policy.Action{Kind: policy.Query},
		Summary: "prepare: " + cmp.Or(args.To, args.ReplyTo, args.Draft),
		Run:     a.inSession(prepare),
	}, nil
}

func (s *session) prepareToSend(ctx context.Context, turn *tool.Turn, args sendArguments) (*tool.Step, error) {
	var d draft
	var err error
	if args.Draft != "" {
		d, err = s.ownDraft(args.Draft)
	} else {
		d.Mail, err = s.compose(ctx, args.writingArguments)
	}
	if err != nil {
		return nil, err
	}
	o := d.Mail
	if len(o.To) == 0 || strings.TrimSpace(o.Subject+o.Text) == "" {
		return nil, refusal.New(refusal.InvalidArguments, "A mail needs someone in to, and a subject or a text.")
	}
	o.Attachments, err = s.collect(ctx, turn, args.Attach)
	if err != nil {
		return nil, err
	}
	if err := s.refuseIfSent(o); err != nil {
		return nil, err
	}
	strangers, err := s.neverWrittenTo(ctx, o.recipients())
	if err != nil {
		return nil, err
	}
	a := s.account
	step := &tool.Step{
		Action:  policy.Action{Kind: policy.Change},
		Summary: strings.Join(o.recipients(), ", ") + ": " + o.Subject,
		Details: o.details(args, strangers),
		Timeout: sendTimeout,
		Run:     a.inSession(func(ctx context.Context, s *session) (tool.Result, error) { return s.send(ctx, d) }),
	}
	if len(strangers) > 0 {
		step.Warning = "You have never written to " + strings.Join(strangers, ", ") + "."
	}
	return step, nil
}

// details returns what the card needs besides the arguments.
func (o *outgoing) details(args sendArguments, strangers []string) []tool.Detail {
	var recipients, files []string
	for _, address := range o.recipients() {
		line := address
		if slices.Contains(o.Cc, address) {
			line += " (cc)"
		}
		if slices.Contains(strangers, address) {
			line += " (never written to)"
		}
		recipients = append(recipients, line)
	}
	var details []tool.Detail
	//drill:mail-recipients skip
	details = append(details, tool.Detail{Label: "Recipients", Text: strings.Join(recipients, "\n")})
	if o.Subject != args.Subject {
		details = append(details, tool.Detail{Label: "Subject as sent", Text: o.Subject})
	}
	if o.Text != args.Text {
		details = append(details, tool.Detail{Label: "Text as sent", Text: o.Text})
	}
	for _, file := range o.Attachments {
		files = append(files, describeFile(file.Name, len(file.Data)))
	}
	return append(details, tool.Detail{Label: "Attachments", Text: cmp.Or(strings.Join(files, "\n"), "none")})
}

// collect reads the files to attach, each named by a path or by the id of another mail's attachment.
func (s *session) collect(ctx context.Context, turn *tool.Turn, names []string) ([]document.Attachment, error) {
	var files []document.Attachment
	room := maxAttachedBytes
	for _, name := range names {
		file := document.Attachment{Name: plain.Line(path.Base(name), 200)}
		id, err := parseID(name)
		if err == nil && id.attachment > 0 {
			file, _, err = s.attachment(ctx, id)
		} else {
			file.Data, err = s.host.ReadFile(ctx, turn, name)
		}
		if err != nil {
			return nil, err
		}
		file.Name = literal(file.Name)
		room -= len(file.Data)
		if room < 0 {
			return nil, refusal.New(refusal.LimitReached, "Attachments may have %d MiB in all.", maxAttachedBytes>>20)
		}
		//drill:mail-secret never
		if secret.Redact(file.Name) != file.Name || document.HoldsSecret(file.Data) {
			return nil, refusal.New(refusal.SecretFound, "%s holds a credential, so it is not sent.", file.Name)
		}
		files = append(files, file)
	}
	return files, nil
}

// neverWrittenTo returns the addresses that no mail under Sent went to.
func (s *session) neverWrittenTo(ctx context.Context, addresses []string) ([]string, error) {
	sent := s.folderFor(imap.MailboxAttrSent)
	var strangers []string
	for _, address := range addresses {
		if strings.EqualFold(address, s.sender.Address) {
			continue
		}
		var candidates []*stored
		if sent != "" {
			found, _, err := s.find(sent, anyHeader([]string{"To", "Cc", "Bcc"}, []string{address}))
			if err != nil {
				return nil, err
			}
			candidates = found[max(0, len(found)-maxEarlierMails):]
		}
		if err := s.load(ctx, candidates, 0); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(candidates, func(m *stored) bool { return m.wentTo(address) }) {
			strangers = append(strangers, address)
		}
	}
	return strangers, nil
}

// wentTo compares whole addresses. A server's search also finds bob@example.co in bob@example.com.
func (m *stored) wentTo(address string) bool {
	//drill:mail-stranger return true
	return slices.ContainsFunc(slices.Concat(m.To, m.Cc, m.Bcc), func(a document.Address) bool {
		return strings.EqualFold(a.Address, address)
	})
}

// send delivers a mail. Nothing that fails after that is an error, lest the model try again.
func (s *session) send(ctx context.Context, d draft) (tool.Result, error) {
	if d.Location.Folder != "" {
		if err := s.checkStillThere(d.Location); err != nil {
			return tool.Result{}, err
		}
	}
	source, err := s.encode(d.Mail)
	if err != nil {
		return tool.Result{}, err
	}
	if err := s.deliverOnce(ctx, d.Mail, source); err != nil {
		return tool.Result{}, err
	}
	answer := "Sent to " + strings.Join(d.Mail.recipients(), ", ") + "."
	failure := ""
	if err := s.fileAsSent(d, source); err != nil {
		failure = "sent, but not filed: " + err.Error()
		answer += " Do not send it again. It could not be filed: " + err.Error()
	}
	result := tool.Text(protocol.Model, answer)
	result.Changed = resource
	result.Failure = failure
	return result, nil
}

// fileAsSent keeps a copy, marks the mail that was answered, and discards the draft.
func (s *session) fileAsSent(d draft, source []byte) error {
	if !s.serverFilesSent {
		if _, err := s.add(imap.MailboxAttrSent, source, imap.FlagSeen); err != nil {
			return err
		}
	}
	if d.Mail.Answered.Folder != "" {
		// The owner may have moved that mail meanwhile.
		_, _ = s.apply(operation{selection: d.Mail.Answered, Flag: imap.FlagAnswered, Set: true})
	}
	if d.Location.Folder == "" {
		return nil
	}
	discard := operation{selection: d.Location, MoveTo: s.folderOrNewFor(imap.MailboxAttrTrash)}
	if _, err := s.apply(discard); err != nil {
		return fmt.Errorf("the draft stays: %w", err)
	}
	id := mailID{folder: d.Location.Folder, uid: d.Location.UIDs[0]}
	return s.host.Store.Update(store.MailDraft[draft](id.String()).Clear)
}
