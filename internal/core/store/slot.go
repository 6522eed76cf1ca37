package store

import (
	"encoding/json"
	"fmt"
	"time"
)

// Slot is one small stored value. A string is stored as it is, an UpdateOffset as two numbers,
// and anything else as JSON.
//
// All slots are named in this file, so that no two can meet. A name is part of the store's
// format: after a rollback, the release before looks for the same one.
type Slot[T any] struct{ key string }

// The slots that a store has once.
var (
	// AuditHead is the sealed head of the audit log.
	AuditHead = Slot[string]{"audit_head"}
	// JailWorks describes the machine on which the jail last worked.
	JailWorks = Slot[string]{"jail_works"}
	// UpdateTold is the id of the last update whose outcome the owner was told.
	UpdateTold = Slot[string]{"update:told"}
	// MessagesIndexed is the id of the last message that a search can find.
	MessagesIndexed = Slot[int64]{"messages_indexed"}
	// EmbeddingModel names the model and the size of the stored vectors.
	EmbeddingModel = Slot[string]{"embedding_model"}
	// QdrantSuffix ends the name of this store's collection, and QdrantFilled says what that holds.
	QdrantSuffix = Slot[string]{"qdrant_suffix"}
	QdrantFilled = Slot[string]{"qdrant_collection"}
	// ModelEditedFiles are the absolute paths of the owner's files in which the model may have composed a link.
	ModelEditedFiles = Slot[[]string]{"model_edited_files"}
	// MailsSent holds when each recent mail, named by a hash of its content, was handed to the server.
	MailsSent = Slot[map[string]time.Time]{"mails_sent"}

	// NoticesRead is the id of the last notice that the owner has seen on the web page.
	NoticesRead = Slot[int64]{"notices_read"}

	oldestReaderSlot = Slot[int]{"oldest_reader"}
	// These are the highest ids at the last deletion. nextMessageID and nextConversationID read them.
	usedMessageIDs      = Slot[int64]{"used_message_ids"}
	usedConversationIDs = Slot[int64]{"used_conversation_ids"}
	// purgeDue is the id of the conversation that was deleted last, while the files may hold its bytes.
	purgeDue = Slot[int64]{"purge_due"}
)

// UndoRecord holds what a connector needs to take back the change with this kind and id.
func UndoRecord[T any](kind, id string) Slot[T] { return Slot[T]{kind + ":" + id} }

// MailDraft holds what the assistant wrote in the draft with this id.
func MailDraft[T any](id string) Slot[T] { return Slot[T]{"mail_draft:" + id} }

// MailMoves holds where the mails that the assistant moved last have gone.
func MailMoves[T any]() Slot[T] { return Slot[T]{"mail_moves"} }

// changeState holds what the owner has done about a change.
func changeState(ref string) Slot[ChangeState] { return Slot[ChangeState]{"change:" + ref} }

// UntoldUndos holds the undone changes that the model of a conversation has yet to learn of.
func UntoldUndos(conversation int64) Slot[[]string] {
	return Slot[[]string]{fmt.Sprint("untold_undos:", conversation)}
}

// ShownChanges holds the changes that a chat has shown.
func ShownChanges[T any](chat string) Slot[T] { return Slot[T]{"shown_changes:" + chat} }

// PartialReply holds the reply that is being written in a conversation.
func PartialReply(conversation int64) Slot[string] {
	return Slot[string]{fmt.Sprint("partial_reply:", conversation)}
}

// LastRunOf holds what a task knows of its earlier runs.
func LastRunOf(job int64) Slot[LastRun] { return Slot[LastRun]{fmt.Sprint("last_run:", job)} }

// MCPPins holds the accepted tools of an MCP server.
func MCPPins[T any](server string) Slot[T] { return Slot[T]{"mcp:" + server} }

// ChatConversation holds the name of the current conversation at a chat's place.
func ChatConversation(place string) Slot[string] { return Slot[string]{place} }

// SharedConversation is set for a conversation that others than the owners read.
func SharedConversation(name string) Slot[bool] { return Slot[bool]{"shared:" + name} }

// ChosenModel holds the key of the model that the owner chose for a conversation.
func ChosenModel(name string) Slot[string] { return Slot[string]{"model:" + name} }

// NestedConversations holds the names of the conversations that were started on behalf of one.
func NestedConversations(name string) Slot[[]string] { return Slot[[]string]{"nested:" + name} }

// WebReceipts holds the ids of the last messages that the web page has sent.
func WebReceipts[T any]() Slot[T] { return Slot[T]{"web_receipts"} }

// ChatReceipts holds which messages of a chat service have been stored.
func ChatReceipts[T any](service string) Slot[T] { return Slot[T]{"chat_receipts:" + service} }

// TelegramOffset holds how far a bot's updates have been read.
func TelegramOffset(bot int64) Slot[UpdateOffset] {
	return Slot[UpdateOffset]{fmt.Sprint("telegram_offset:", bot)}
}

// UpdateOffset is the id of the next update, and when that was noted.
type UpdateOffset struct {
	Next  int64
	Noted time.Time
}

func (o UpdateOffset) storedText() string { return fmt.Sprint(o.Next, o.Noted.Unix()) }

func (o *UpdateOffset) parseStored(text string) error {
	var seconds int64
	_, err := fmt.Sscan(text, &o.Next, &seconds)
	o.Noted = time.Unix(seconds, 0)
	return err
}

// noticesPassed holds the id of the last notice that a reader has passed.
func noticesPassed(reader string) Slot[int64] { return Slot[int64]{"notices:" + reader} }

// Get returns the value, which is the zero T if there is none.
func (s Slot[T]) Get(tx *Tx) (T, error) {
	var value T
	text, err := first(tx, column[string], "SELECT value FROM meta WHERE key = ?", s.key)
	if err != nil || text == "" {
		return value, err
	}
	switch target := any(&value).(type) {
	case *string:
		*target = text
	case *UpdateOffset:
		err = target.parseStored(text)
	default:
		err = json.Unmarshal([]byte(text), target)
	}
	if err != nil {
		return value, fmt.Errorf("the stored value %s is damaged: %w", s.key, err)
	}
	return value, nil
}

// Set stores the value.
func (s Slot[T]) Set(tx *Tx, value T) error {
	var text string
	switch value := any(value).(type) {
	case string:
		text = value
	case UpdateOffset:
		text = value.storedText()
	default:
		encoded, err := json.Marshal(value)
		if err != nil {
			return err
		}
		text = string(encoded)
	}
	return tx.exec("INSERT OR REPLACE INTO meta VALUES (?, ?)", s.key, text)
}

// Clear removes the value.
func (s Slot[T]) Clear(tx *Tx) error { return tx.exec("DELETE FROM meta WHERE key = ?", s.key) }
