package mail

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"

	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/store"
)

// undoKind is the kind of reference to a change of the mailbox.
const undoKind = "mail"

// selection is some mails of one folder. Its UIDs hold only while the folder has that validity.
type selection struct {
	Folder   string     `json:"folder"`
	Validity uint32     `json:"validity"`
	UIDs     []imap.UID `json:"uids"`
}

// operation moves mails to another folder, or sets or clears one of their flags.
type operation struct {
	selection
	MoveTo string    `json:"move_to,omitempty"`
	Flag   imap.Flag `json:"flag,omitempty"`
	Set    bool      `json:"set,omitempty"`
}

// apply carries out an operation, and returns the one that takes it back, for just the mails that it changed.
func (s *session) apply(op operation) (operation, error) {
	mails, _, err := s.find(op.Folder, withUIDs(op.UIDs...))
	if err != nil {
		return operation{}, err
	}
	selected, err := s.open(op.Folder, nil)
	if err != nil {
		return operation{}, err
	}
	if len(mails) == 0 || selected.UIDValidity != op.Validity {
		return operation{}, refusal.New(refusal.NotFound, "the mail in %s has been moved or changed since", op.Folder)
	}
	if op.MoveTo != "" {
		moved, err := s.move(op.Folder, imap.UIDSetNum(uidsOf(mails)...), op.MoveTo)
		if err == nil && !s.keepsAll(op.Folder) {
			_ = s.noteRelocation(mails, moved) // without it, an older change to these mails cannot be undone
		}
		return operation{selection: moved, MoveTo: op.Folder}, err
	}
	inverse := op
	inverse.Set = !op.Set
	inverse.UIDs = uidsOf(slices.DeleteFunc(mails, func(m *stored) bool { return m.has(op.Flag) == op.Set }))
	if len(inverse.UIDs) == 0 {
		return inverse, nil
	}
	return inverse, s.setFlag(imap.UIDSetNum(inverse.UIDs...), op.Flag, op.Set)
}

func (s *session) setFlag(uids imap.UIDSet, flag imap.Flag, set bool) error {
	change := &imap.StoreFlags{Op: imap.StoreFlagsDel, Silent: true, Flags: []imap.Flag{flag}}
	if set {
		change.Op = imap.StoreFlagsAdd
	}
	return s.client.Store(uids, change, nil).Close()
}

// keepsAll reports whether a folder shows all mail, also what is put elsewhere.
// Removing a mail from it could delete it.
func (s *session) keepsAll(folder string) bool { return folder == s.folderFor(imap.MailboxAttrAll) }

// move takes mails from the open folder to another, and returns where they are then.
func (s *session) move(from string, uids imap.UIDSet, to string) (selection, error) {
	if err := errors.Join(s.needUIDPlus(), s.ensure(to)); err != nil {
		return selection{}, err
	}
	keepsAll := s.keepsAll(from)
	if s.client.Caps().Has(imap.CapMove) && !keepsAll {
		moved, err := s.client.Move(uids, to).Wait()
		if err != nil {
			return selection{}, err
		}
		arrived, _ := moved.DestUIDs.(imap.UIDSet)
		return selectionOf(to, moved.UIDValidity, arrived), nil
	}
	// The library's own stand-in for MOVE removes the mails without waiting to learn whether the copy worked.
	copied, err := s.client.Copy(uids, to).Wait()
	if err != nil {
		return selection{}, err
	}
	if !keepsAll {
		err = s.setFlag(uids, imap.FlagDeleted, true)
		if err == nil {
			err = s.client.UIDExpunge(uids).Close()
		}
	}
	return selectionOf(to, copied.UIDValidity, copied.DestUIDs), err
}

func selectionOf(folder string, validity uint32, set imap.UIDSet) selection {
	uids, _ := set.Nums() // a server names each one
	return selection{Folder: folder, Validity: validity, UIDs: uids}
}

// keepUndo stores the operations that take a change back, and returns the owner's line for it.
func keepUndo(tx *store.Tx, line string, inverse ...operation) (*protocol.UndoableChange, error) {
	id := strings.ToLower(rand.Text()[:8])
	change := &protocol.UndoableChange{Text: line, Ref: undoKind + ":" + id}
	return change, store.UndoRecord[[]operation](undoKind, id).Set(tx, inverse)
}

// undo takes a change back. What it cannot do now stays on record for another try.
func (a *account) undo(ctx context.Context, id string) error {
	record := store.UndoRecord[[]operation](undoKind, id)
	operations, err := store.Read(a.host.Store, record.Get)
	if err != nil {
		return err
	}
	if len(operations) == 0 {
		return refusal.New(refusal.NotFound, "there is no such change to your mail, or it was undone already")
	}
	operations, err = a.follow(operations)
	if err != nil {
		return err
	}
	s, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	var left []operation
	var failures error
	for _, op := range operations {
		if _, err := s.apply(op); err != nil {
			left = append(left, op)
			failures = errors.Join(failures, err)
		}
	}
	return errors.Join(failures, a.host.Store.Update(func(tx *store.Tx) error {
		if len(left) == 0 {
			return record.Clear(tx)
		}
		return record.Set(tx, left)
	}))
}
