package mail

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"

	"wintermute/internal/core/plain"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/store"
	"wintermute/internal/core/tool"
)

// maxOrganized is how many mails fit on one card.
const maxOrganized = 250

const organizeActions = "action: archive, trash, read, unread, flag, unflag or a folder."

var flagActions = map[string]operation{
	"read":   {Flag: imap.FlagSeen, Set: true},
	"unread": {Flag: imap.FlagSeen},
	"flag":   {Flag: imap.FlagFlagged, Set: true},
	"unflag": {Flag: imap.FlagFlagged},
}

type organizeArguments struct {
	IDs    []string `json:"ids"`
	Action string   `json:"action"`
}

// planOrganize looks the mails up in a first step, so that the card can name them.
func (a *account) planOrganize(_ *tool.Turn, args organizeArguments) (tool.Step, error) {
	if len(args.IDs) == 0 || len(args.IDs) > maxOrganized {
		return tool.Step{}, refusal.New(refusal.InvalidArguments, "Give from 1 to %d ids.", maxOrganized)
	}
	uids := map[string][]imap.UID{}
	for _, text := range args.IDs {
		id, err := parseID(text)
		if err != nil {
			return tool.Step{}, err
		}
		uids[id.folder] = append(uids[id.folder], id.uid)
	}
	prepare := func(ctx context.Context, s *session) (tool.Result, error) {
		next, err := s.prepareToOrganize(ctx, uids, args.Action)
		return tool.Result{Next: next}, err
	}
	return tool.Step{
		Action: policy.Action{Kind: policy.Query}, Summary: "prepare: " + args.Action, Run: a.inSession(prepare),
	}, nil
}

func (s *session) prepareToOrganize(
	ctx context.Context, uids map[string][]imap.UID, action string,
) (*tool.Step, error) {
	template, err := s.operationFor(action)
	if err != nil {
		return nil, err
	}
	var operations []operation
	var all []*stored
	for _, name := range slices.Sorted(maps.Keys(uids)) {
		mails, err := s.locateAll(name, uids[name])
		if err != nil {
			return nil, err
		}
		op := template
		op.selection = mails[0].selection()
		op.UIDs = uidsOf(mails)
		if op.Folder != op.MoveTo {
			operations = append(operations, op)
			all = append(all, mails...)
		}
	}
	if len(all) == 0 {
		return nil, refusal.New(refusal.InvalidArguments, "These mails are in %s already.", template.MoveTo)
	}
	if err := s.load(ctx, all, 0); err != nil {
		return nil, err
	}
	var lines []string
	for _, m := range all {
		lines = append(lines, plain.Cut(people(m.From, 80)+": "+plain.Line(m.Subject, 70), 160))
	}
	run := func(_ context.Context, s *session) (tool.Result, error) { return s.organize(operations) }
	step := &tool.Step{
		Action:  policy.Action{Kind: policy.Change},
		Summary: template.describe(len(all)),
		Details: []tool.Detail{
			{Label: "Change", Text: template.describe(len(all))}, {Label: "Mails", Text: strings.Join(lines, "\n")},
		},
		Run: s.inSession(run),
	}
	discards := []string{s.folderOrNewFor(imap.MailboxAttrTrash), s.folderOrNewFor(imap.MailboxAttrJunk)}
	if slices.Contains(discards, template.MoveTo) {
		step.Warning = "Most providers empty this folder after some weeks."
	}
	return step, nil
}

// locateAll returns the mails with these UIDs, and fails if one is missing.
func (s *session) locateAll(name string, uids []imap.UID) ([]*stored, error) {
	folder, err := s.folderNamed(name)
	if err != nil {
		return nil, err
	}
	mails, _, err := s.find(folder, withUIDs(uids...))
	if err != nil {
		return nil, err
	}
	found := uidsOf(mails)
	for _, uid := range uids {
		if !slices.Contains(found, uid) {
			return nil, mailID{folder: folder, uid: uid}.notFound()
		}
	}
	return mails, nil
}

// operationFor returns an operation without its mails.
func (s *session) operationFor(action string) (operation, error) {
	word := strings.ToLower(strings.TrimSpace(action))
	if op, isFlag := flagActions[word]; isFlag {
		return op, nil
	}
	switch word {
	case "archive":
		return operation{MoveTo: s.folderOrNewFor(imap.MailboxAttrArchive)}, nil
	case "trash", "delete":
		return operation{MoveTo: s.folderOrNewFor(imap.MailboxAttrTrash)}, nil
	}
	folder, err := s.folderNamed(action)
	if err != nil {
		return operation{}, refusal.New(refusal.NotFound, "%s %s", organizeActions, refusal.From(err).Text)
	}
	// What lies under Sent decides whom the owner has written to, and a draft is one tap from being sent.
	if folder == s.folderFor(imap.MailboxAttrSent) || folder == s.folderFor(imap.MailboxAttrDrafts) {
		err = refusal.New(refusal.PolicyRefused, "Mail cannot be moved to %s.", folder)
	}
	return operation{MoveTo: folder}, err
}

// describe says what an operation does to a number of mails.
func (op operation) describe(count int) string {
	mails := fmt.Sprint(count, " mails")
	if count == 1 {
		mails = "1 mail"
	}
	switch {
	case op.MoveTo != "":
		return mails + " moved to " + op.MoveTo
	case op.Flag == imap.FlagSeen && op.Set:
		return mails + " marked as read"
	case op.Flag == imap.FlagSeen:
		return mails + " marked as unread"
	case op.Set:
		return mails + " flagged"
	}
	return mails + " unflagged"
}

// organize applies operations until one fails. What was done by then can be undone.
func (s *session) organize(operations []operation) (tool.Result, error) {
	operations, err := s.follow(operations) // an earlier call on the same card may have moved the mails
	if err != nil {
		return tool.Result{}, err
	}
	var inverses []operation
	var failure error
	count := 0
	for _, op := range operations {
		var inverse operation
		inverse, failure = s.apply(op)
		if len(inverse.UIDs) > 0 {
			inverses = append(inverses, inverse)
			count += len(inverse.UIDs)
		}
		if failure != nil {
			break
		}
	}
	if count == 0 && failure != nil {
		return tool.Result{}, failure
	}
	if count == 0 {
		return tool.Text(protocol.Model, "Done. There is nothing to undo."), nil
	}
	line := operations[0].describe(count)
	result := tool.Text(protocol.Model, line+"."+newIDs(inverses))
	result.Changed = resource
	if failure != nil {
		result.Failure = failure.Error()
		result.Parts[0].Text += " The rest failed: " + failure.Error()
	}
	err = s.host.Store.Update(func(tx *store.Tx) (err error) {
		result.Undoable, err = keepUndo(tx, line, inverses...)
		return err
	})
	return result, err
}

// newIDs names the mails that some operations would move back, unless they are more than a page.
func newIDs(inverses []operation) string {
	var ids []string
	for _, op := range inverses {
		for _, uid := range op.UIDs {
			ids = append(ids, mailID{folder: op.Folder, uid: uid}.String())
		}
	}
	if inverses[0].MoveTo == "" || len(ids) > maxMailsPerPage {
		return ""
	}
	return " New ids: " + strings.Join(ids, ", ") + "."
}
