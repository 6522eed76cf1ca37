package store

import (
	"encoding/json"
	"errors"
	"time"

	"wintermute/internal/core/protocol"
	"wintermute/internal/core/secret"
)

// Standing says whether a memory may load into every conversation, and on whose word.
type Standing int

// The standings.
const (
	// Waiting is a memory that only a search finds.
	Waiting Standing = iota
	// Automatic is one that loads because nothing from outside can have worded it.
	Automatic
	// Confirmed is one that the owner confirmed or wrote.
	Confirmed
)

// Memory is one remembered thing.
type Memory struct {
	ID       int64     `json:"id"`
	Text     string    `json:"text"`
	Standing Standing  `json:"-"`
	Created  time.Time `json:"created"`
}

const selectMemory = "SELECT id, text, iif(standing = text, iif(automatic, 1, 2), 0), created FROM memories "

func (m *Memory) fields() []any { return []any{&m.ID, &m.Text, &m.Standing, millis(&m.Created)} }

// SaveMemory stores a memory with the terms that find it, and returns its id. It replaces
// the one with m's id, if that is not zero.
func (tx *Tx) SaveMemory(m Memory, terms string) (id int64, err error) {
	text := secret.Redact(m.Text)
	loaded := text
	if m.Standing == Waiting {
		loaded = ""
	}
	id = m.ID
	if id == 0 {
		id, err = tx.insert("INSERT INTO memories (text, standing, automatic, created) VALUES (?, ?, ?, ?)",
			text, loaded, m.Standing == Automatic, time.Now().UnixMilli())
	} else {
		const update = `UPDATE memories SET embedded = iif(text = ?1, embedded, 0), indexed = 1,
			text = ?1, standing = ?2, automatic = ?3 WHERE id = ?4`
		err = errors.Join(
			tx.exec("DELETE FROM memory_terms WHERE rowid = ?", id),
			tx.exec(update, text, loaded, m.Standing == Automatic, id))
	}
	if err != nil {
		return 0, err
	}
	return id, tx.exec("INSERT INTO memory_terms (rowid, terms) VALUES (?, ?)", id, terms)
}

// Memories returns those with these ids that are not forgotten.
func (tx *Tx) Memories(ids ...int64) ([]Memory, error) {
	return all(tx, (*Memory).fields,
		selectMemory+"WHERE id IN (SELECT value FROM json_each(?)) AND +forgotten = 0", idList(ids))
}

// MemoriesBefore returns, newest first, memories with lower ids.
func (tx *Tx) MemoriesBefore(id int64, limit int) ([]Memory, error) {
	return all(tx, (*Memory).fields, selectMemory+"WHERE id < ? AND +forgotten = 0 ORDER BY id DESC LIMIT ?", id, limit)
}

// MatchingMemories is MemoriesBefore for those that an FTS5 expression matches.
func (tx *Tx) MatchingMemories(expression string, id int64, limit int) ([]Memory, error) {
	return all(tx, (*Memory).fields, selectMemory+`WHERE +forgotten = 0 AND id IN (
		SELECT rowid FROM memory_terms(?) WHERE rowid < ? ORDER BY rowid DESC LIMIT ?) ORDER BY id DESC`,
		expression, id, limit)
}

// StandingMemories returns those that may load: first those that the owner confirmed, each kind newest first.
func (tx *Tx) StandingMemories(limit int) ([]Memory, error) {
	return all(tx, (*Memory).fields,
		selectMemory+"WHERE standing = text AND forgotten = 0 ORDER BY automatic, id DESC LIMIT ?", limit)
}

// UnindexedMemories returns those that a migration added. They must be saved again to be found.
func (tx *Tx) UnindexedMemories() ([]Memory, error) {
	return all(tx, (*Memory).fields, selectMemory+"WHERE indexed = 0 AND +forgotten = 0")
}

// Forget hides a memory from everything but Unforget, and reports whether there was one.
func (tx *Tx) Forget(id int64) (bool, error) {
	if err := tx.exec("DELETE FROM memory_terms WHERE rowid = ?", id); err != nil {
		return false, err
	}
	return tx.changed("UPDATE memories SET forgotten = ? WHERE id = ? AND forgotten = 0", time.Now().UnixMilli(), id)
}

// Unforget brings a memory back, and reports whether it was still there. It must be saved again to be found.
func (tx *Tx) Unforget(id int64) (bool, error) {
	return tx.changed("UPDATE memories SET forgotten = 0, embedded = 0 WHERE id = ? AND forgotten != 0", id)
}

// PurgeMemories deletes those that were forgotten before a time.
func (tx *Tx) PurgeMemories(before time.Time) error {
	const old = "SELECT id FROM memories WHERE forgotten != 0 AND forgotten < ?"
	return errors.Join(tx.exec("DELETE FROM vectors WHERE memory IN ("+old+")", before.UnixMilli()),
		tx.exec("DELETE FROM memories WHERE id IN ("+old+")", before.UnixMilli()))
}

// Index is a full-text index.
type Index struct{ table string }

// The indexes.
var (
	MemoryIndex  = Index{"memory_terms"}
	MessageIndex = Index{"message_terms"}
)

// Match returns, newest first, the ids that an FTS5 expression matches.
func (tx *Tx) Match(index Index, expression string, limit int) ([]int64, error) {
	return first(tx, func(ids *[]int64) []any { return []any{document(ids)} },
		"SELECT json_group_array(rowid) FROM (SELECT rowid FROM "+index.table+"(?) ORDER BY rowid DESC LIMIT ?)",
		expression, limit)
}

// Said is a message of one of an agent's conversations.
type Said struct {
	Conversation int64
	Agent        string
	Message      protocol.Message
}

func (s *Said) fields() []any { return append(messageFields(&s.Message), &s.Conversation, &s.Agent) }

const selectSaid = "SELECT m.id, m.time, m.body, m.conversation, c.agent " +
	"FROM messages m CROSS JOIN conversations c ON c.id = m.conversation "

// SaidAfter returns, oldest first, messages with higher ids from an agent's conversations.
func (tx *Tx) SaidAfter(agent string, id int64, limit int) ([]Said, error) {
	return all(tx, (*Said).fields, selectSaid+"WHERE m.id > ? AND c.agent = ? ORDER BY m.id LIMIT ?", id, agent, limit)
}

// SaidBetween returns, oldest first, the messages of an agent's conversations from one time until before another.
func (tx *Tx) SaidBetween(agent string, from, until time.Time, limit int) ([]Said, error) {
	return all(tx, (*Said).fields,
		selectSaid+"WHERE m.time >= ? AND m.time < ? AND c.agent = ? ORDER BY m.time, m.id LIMIT ?",
		from.UnixMilli(), until.UnixMilli(), agent, limit)
}

// Said returns the messages with these ids.
func (tx *Tx) Said(ids ...int64) ([]Said, error) {
	return all(tx, (*Said).fields, selectSaid+"WHERE m.id IN (SELECT value FROM json_each(?))", idList(ids))
}

// ClearIndex empties an index.
func (tx *Tx) ClearIndex(index Index) error {
	return tx.exec("INSERT INTO " + index.table + " (" + index.table + ") VALUES ('delete-all')")
}

// IndexMessage files a message under its terms, for the first time. Replacing would flush the index for each one.
func (tx *Tx) IndexMessage(id int64, terms string) error {
	return tx.exec("INSERT INTO message_terms (rowid, terms) VALUES (?, ?)", id, terms)
}

func idList(ids []int64) string {
	text, _ := json.Marshal(ids)
	return string(text)
}

// Compact merges an index into one piece, which is the quickest to search.
func (tx *Tx) Compact(index Index) error {
	return tx.exec("INSERT INTO " + index.table + " (" + index.table + ") VALUES ('optimize')")
}
