package mail

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"

	"wintermute/internal/connector"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/tool"
	"wintermute/internal/document"
)

const (
	maxMailsPerPage = 30
	// entryBytes is about the most that a mail takes in a list.
	entryBytes = 450
	// previewBytes of a body are fetched for the start of its text.
	previewBytes = 8 << 10
	timeLayout   = "Mon 2006-01-02 15:04"
)

type searchArguments struct {
	Query  string `json:"query,omitempty"`
	From   string `json:"from,omitempty"`
	Since  string `json:"since,omitempty"`
	Before string `json:"before,omitempty"`
	Unread bool   `json:"unread,omitempty"`
	Folder string `json:"folder,omitempty"`
	Page   int    `json:"page,omitempty"`
}

// search is a call of search_mail. A zero time is no bound.
type search struct {
	searchArguments
	since, before time.Time
}

func (a *account) planSearch(turn *tool.Turn, args searchArguments) (tool.Step, error) {
	q := search{searchArguments: args}
	var err error
	q.since, _, err = connector.ParseTime("since", args.Since, a.zone)
	if err != nil {
		return tool.Step{}, err
	}
	q.before, _, err = connector.ParseTime("before", args.Before, a.zone)
	if err != nil {
		return tool.Step{}, err
	}
	if len(args.Query)+len(args.From) > 500 {
		return tool.Step{}, refusal.New(refusal.InvalidArguments, "A search may have up to 500 bytes.")
	}
	perPage := min(maxMailsPerPage, max(1, turn.ResultBytes/entryBytes))
	run := func(ctx context.Context, s *session) (tool.Result, error) { return s.search(ctx, q, perPage) }
	return tool.Step{
		Action: policy.Action{Kind: policy.Query}, Summary: q.summary(), Reads: resource, Run: a.inSession(run),
	}, nil
}

func (q search) summary() string {
	var words []string
	if q.Unread {
		words = append(words, "unread")
	}
	for _, term := range [][2]string{
		{"", q.Query}, {"from ", q.From}, {"since ", q.Since}, {"before ", q.Before}, {"in ", q.Folder},
	} {
		if term[1] != "" {
			words = append(words, term[0]+term[1])
		}
	}
	return cmp.Or(strings.Join(words, ", "), "the inbox")
}

// criteria takes in more days than were asked for, since a server knows only dates, in a zone of its own.
func (q search) criteria() imap.SearchCriteria {
	var c imap.SearchCriteria
	for i, piece := range strings.Split(plain.Line(q.Query, 500), `"`) {
		if isQuoted := i%2 == 1; isQuoted && piece != "" {
			c.Text = append(c.Text, piece)
		} else {
			c.Text = append(c.Text, strings.Fields(piece)...)
		}
	}
	// Each word counts by itself, since a name may be written as "Lee, Ann".
	for word := range strings.FieldsSeq(plain.Line(q.From, 500)) {
		c.Header = append(c.Header, imap.SearchCriteriaHeaderField{Key: "From", Value: strings.Trim(word, `",<>`)})
	}
	if q.Unread {
		c.NotFlag = []imap.Flag{imap.FlagSeen}
	}
	if !q.since.IsZero() {
		c.Since = q.since.UTC().AddDate(0, 0, -1)
	}
	if !q.before.IsZero() {
		c.Before = q.before.UTC().AddDate(0, 0, 2)
	}
	return c
}

func (s *session) foldersToSearch(q search) ([]string, error) {
	switch {
	case q.Folder != "":
		folder, err := s.folderNamed(q.Folder)
		return []string{folder}, err
	case q.Query == "" && q.From == "":
		return []string{inbox}, nil
	}
	return s.mainFolders(), nil
}

func (s *session) search(ctx context.Context, q search, perPage int) (tool.Result, error) {
	folders, err := s.foldersToSearch(q)
	if err != nil {
		return tool.Result{}, err
	}
	mails, more, err := s.findIn(folders, q.criteria())
	if err != nil {
		return tool.Result{}, err
	}
	mails = slices.DeleteFunc(mails, func(m *stored) bool {
		return m.arrived.Before(q.since) || !q.before.IsZero() && !m.arrived.Before(q.before)
	})
	slices.SortFunc(mails, func(a, b *stored) int { return oldestFirst(b, a) })
	page := min(max(q.Page, 1), maxMatches)
	//drill:mail-search never
	if q.Query != "" {
		var moreWords bool
		mails, moreWords, err = s.withoutSecrets(ctx, mails, q.criteria().Text, (page+1)*perPage)
		if err != nil {
			return tool.Result{}, err
		}
		more = more || moreWords
	}
	where := strings.Join(folders, ", ")
	if len(mails) == 0 && !more {
		return tool.Text(protocol.Model, fmt.Sprintf("No such mail in %s. Folders: %s.", where, s.folderNames())), nil
	}
	pages := slices.Collect(slices.Chunk(mails, perPage))
	if page > len(pages) {
		return tool.Result{}, refusal.New(refusal.NotFound, "There are only %d pages.", len(pages))
	}
	heading := fmt.Sprintf("%d in %s, newest first; page %d of %d.", len(mails), where, page, len(pages))
	if more {
		heading = "More than " + heading + " Later pages and dates reach the rest."
	}
	if err := s.load(ctx, pages[page-1], previewBytes); err != nil {
		return tool.Result{}, err
	}
	result := tool.Text(protocol.Model, heading)
	for _, m := range pages[page-1] {
		result.Parts = append(result.Parts, protocol.Part{Origin: m.origin(), Text: s.entry(m)})
	}
	return result, nil
}

// withoutSecrets returns the first mails that hold no secret, and whether more do not. The server
// searches what the model is not shown, so whether such a mail is found could spell its secret out.
func (s *session) withoutSecrets(
	ctx context.Context, mails []*stored, words []string, most int,
) ([]*stored, bool, error) {
	var kept []*stored
	for len(mails) > 0 {
		// The parser's answer has a limit, and can be many times as large as the mails.
		n := 0
		for size := int64(0); n < len(mails) && n <= maxMailsPerPage && size < 2*threadMailBytes; n++ {
			size += min(mails[n].size, threadMailBytes)
		}
		batch := mails[:n]
		mails = mails[n:]
		if err := s.loadWith(ctx, batch, threadMailBytes, document.MailRequest{WithSearched: true}); err != nil {
			return nil, false, err
		}
		for _, m := range batch {
			if !m.holdsSecret && !s.mayHideSecret(ctx, m, words) {
				kept = append(kept, m)
			}
			m.Message = document.Message{}
		}
		if len(kept) > most {
			return kept[:most], true, nil
		}
	}
	return kept, false, nil
}

// mayHideSecret reports whether a mail that was found may owe that to a secret past its start, which is loaded.
// The rest is fetched only if the start lacks one of the words.
func (s *session) mayHideSecret(ctx context.Context, m *stored, words []string) bool {
	if m.size <= threadMailBytes {
		return false
	}
	start := strings.ToLower(m.Subject + "\n" + m.Searched)
	if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(start, strings.ToLower(word)) }) {
		return false
	}
	return m.size > maxMailBytes ||
		s.loadWith(ctx, []*stored{m}, maxMailBytes, document.MailRequest{WithSearched: true}) != nil || m.holdsSecret
}

func oldestFirst(a, b *stored) int {
	return cmp.Or(a.arrived.Compare(b.arrived), cmp.Compare(a.id.uid, b.id.uid))
}

// entry describes a mail in a list.
func (a *account) entry(m *stored) string {
	who := "From " + people(m.From, 100)
	if m.isDraft || a.isOwner(m.From) {
		who = "To " + people(m.To, 100)
	}
	text := fmt.Sprintf("%s\n%s: %s", m.heading(), who, plain.Line(m.Subject, 120))
	start, _, _ := strings.Cut(m.Text, "\n[The rest of ") // only the start was fetched
	start, _ = m.split(start)
	if preview := plain.Line(start, 140); preview != "" && !strings.HasPrefix(preview, "[The rest of ") {
		text += "\n" + withoutCutWord(preview)
	}
	return text
}

// withoutCutWord drops a last word that was cut, since half a link leads nowhere.
func withoutCutWord(line string) string {
	if before, _, found := strings.CutLast(line, " "); found && strings.HasSuffix(line, "…") {
		return before + " …"
	}
	return line
}

// heading gives what the server says of a mail, as opposed to its sender.
func (m *stored) heading() string {
	words := []string{m.id.String(), m.arrived.Format(timeLayout)}
	if !m.has(imap.FlagSeen) {
		words = append(words, "unread")
	}
	if m.has(imap.FlagFlagged) {
		words = append(words, "flagged")
	}
	if m.has(imap.FlagAnswered) {
		words = append(words, "answered")
	}
	if m.isDraft {
		words = append(words, "draft")
	}
	return "[" + strings.Join(words, ", ") + "]"
}

func (a *account) isOwner(from []document.Address) bool {
	return len(from) == 1 && strings.EqualFold(from[0].Address, a.sender.Address)
}

// people lists addresses in at most limit characters. A long name cannot push its address out of sight.
func people(addresses []document.Address, limit int) string {
	var each []string
	for _, a := range addresses {
		if a.Name == "" || a.Address == "" {
			each = append(each, a.Name+a.Address)
		} else {
			each = append(each, fmt.Sprintf("%q <%s>", plain.Line(a.Name, 40), a.Address))
		}
	}
	return plain.Line(strings.Join(each, ", "), limit)
}
