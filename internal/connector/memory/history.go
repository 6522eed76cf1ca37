package memory

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"wintermute/internal/core/plain"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/retry"
	"wintermute/internal/core/store"
)

const (
	// excerptBytes is how much of a message a search shows.
	excerptBytes = 500
	indexBatch   = 250
)

// searchable returns all the text of a message, with its attachments. The results of a search of
// the store are left out, since they only repeat it.
func searchable(m protocol.Message) string {
	if m.Tool == recallTool || m.Tool == protocol.ReopenTool || m.ErrorCode != "" {
		return ""
	}
	var text strings.Builder
	for _, part := range m.Parts {
		text.WriteString(part.Name + "\n" + part.Text + "\n")
	}
	return strings.TrimSpace(text.String())
}

// conversationTerm is what all messages of a conversation are filed under.
func conversationTerm(id int64) string { return fmt.Sprint("conversation", id) }

// IndexConversations files the messages that are new. Turns do not wait for that; a search does.
func (m *Memory) IndexConversations(ctx context.Context) error {
	for ctx.Err() == nil {
		more := false
		err := m.Store.Update(func(tx *store.Tx) (err error) {
			more, err = m.indexBatch(tx)
			return err
		})
		if err != nil || !more {
			return err
		}
	}
	return ctx.Err()
}

// keepIndexing files new messages each hour until ctx ends, so that no search has months to catch up on.
func (m *Memory) keepIndexing(ctx context.Context) {
	retry.Every(ctx, time.Hour, "cannot index the conversations", m.IndexConversations)
}

func (m *Memory) indexBatch(tx *store.Tx) (worked bool, err error) {
	after, err := store.MessagesIndexed.Get(tx)
	if err != nil {
		return false, err
	}
	said, err := tx.SaidAfter(m.Agent, after, indexBatch)
	if err != nil || len(said) == 0 {
		return false, err
	}
	if after == 0 { // a migration may have asked for a new index
		if err := tx.ClearIndex(store.MessageIndex); err != nil {
			return false, err
		}
	}
	for _, s := range said {
		text := searchable(s.Message)
		if text == "" {
			continue
		}
		filedUnder := append(terms(text), conversationTerm(s.Conversation))
		if err := tx.IndexMessage(s.Message.ID, strings.Join(filedUnder, " ")); err != nil {
			return false, err
		}
	}
	return true, store.MessagesIndexed.Set(tx, said[len(said)-1].Message.ID)
}

// Excerpt is a passage of a past conversation.
type Excerpt struct {
	store.Said
	Text string
}

// HistoryQuery is a search of past conversations.
type HistoryQuery struct {
	Text  string
	Limit int
	// Only, if not zero, is the one conversation to search.
	Only int64
	// Skip, if set, rejects messages.
	Skip func(store.Said) bool
}

// SearchConversations returns the best passages for a query.
func (m *Memory) SearchConversations(ctx context.Context, wanted HistoryQuery) ([]Excerpt, error) {
	if err := m.IndexConversations(ctx); err != nil {
		return nil, err
	}
	var q query
	said, err := store.Read(m.Store, func(tx *store.Tx) (_ []store.Said, err error) {
		within := ""
		if wanted.Only != 0 {
			within = conversationTerm(wanted.Only)
		}
		var ids []int64
		q, ids, err = find(tx, store.MessageIndex, wanted.Text, within)
		if err != nil {
			return nil, err
		}
		return tx.Said(ids...)
	})
	said = slices.DeleteFunc(said, func(s store.Said) bool {
		return wanted.Only != 0 && s.Conversation != wanted.Only || wanted.Skip != nil && wanted.Skip(s)
	})
	scores := map[int64]float64{}
	byID := map[int64]Excerpt{}
	for _, s := range said {
		passage, score := q.bestPassage(searchable(s.Message))
		if score > 0 {
			scores[s.Message.ID] = score
			byID[s.Message.ID] = Excerpt{Said: s, Text: plain.Line(passage, excerptBytes)}
		}
	}
	var found []Excerpt
	for _, id := range best(scores, wanted.Limit) {
		found = append(found, byID[id])
	}
	return found, err
}

// bestPassage returns the passage with the most of the query. Passages overlap by half, so that
// none of them has to cut a sentence off from what it is about.
func (q query) bestPassage(text string) (passage string, score float64) {
	halves := plain.Pages(text, excerptBytes/2)
	for i := range max(1, len(halves)-1) {
		candidate := strings.Join(halves[i:min(i+2, len(halves))], "")
		// Among equals the later wins, as what is asked for tends to follow its keywords.
		if s := q.weigh(terms(candidate)); s >= score {
			passage, score = candidate, s
		}
	}
	return passage, score / (1 + float64(len(passage))/10_000)
}
