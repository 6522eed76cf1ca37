package mail

import (
	"cmp"
	"slices"

	"github.com/emersion/go-imap/v2"

	"wintermute/internal/core/store"
)

// maxRelocations is how many of the latest moves an operation can follow.
const maxRelocations = 100

// relocation is a move that we made, which gave its mails new UIDs. The two lists of UIDs correspond.
// Its JSON names are part of the store's format.
type relocation struct {
	From selection `json:"from"`
	To   selection `json:"to"`
}

// noteRelocation notes that mails are now at to.
func (s *session) noteRelocation(mails []*stored, to selection) error {
	if len(to.UIDs) != len(mails) { // the server has not said where they are
		return nil
	}
	arrived, _, err := s.find(to.Folder, withUIDs(to.UIDs...))
	if err != nil || len(arrived) != len(mails) {
		return err
	}
	from := mails[0].selection()
	from.UIDs = uidsInLastingOrder(mails)
	to.UIDs = uidsInLastingOrder(arrived)
	return s.host.Store.Update(func(tx *store.Tx) error {
		all, err := store.MailMoves[[]relocation]().Get(tx)
		if err != nil {
			return err
		}
		all = append(all, relocation{From: from, To: to})
		return store.MailMoves[[]relocation]().Set(tx, all[max(0, len(all)-maxRelocations):])
	})
}

// uidsInLastingOrder sorts by what a move keeps, since a server may hand out the new UIDs in any order.
func uidsInLastingOrder(mails []*stored) []imap.UID {
	return uidsOf(slices.SortedFunc(slices.Values(mails), func(a, b *stored) int {
		return cmp.Or(cmp.Compare(a.size, b.size), oldestFirst(a, b))
	}))
}

// follow returns operations on the same mails, where our later moves have put them.
func (a *account) follow(operations []operation) ([]operation, error) {
	relocations, err := store.Read(a.host.Store, store.MailMoves[[]relocation]().Get)
	for _, r := range relocations {
		var followed []operation
		for _, op := range operations {
			followed = append(followed, r.split(op)...)
		}
		operations = followed
	}
	return slices.DeleteFunc(operations, func(op operation) bool { return op.Folder == op.MoveTo }), err
}

// split returns an operation for the mails that stayed and one for those that moved, where there are any.
func (r relocation) split(op operation) []operation {
	if op.Folder != r.From.Folder || op.Validity != r.From.Validity {
		return []operation{op}
	}
	stayed, moved := op, op
	stayed.UIDs = nil
	moved.selection = selection{Folder: r.To.Folder, Validity: r.To.Validity}
	for _, uid := range op.UIDs {
		if i := slices.Index(r.From.UIDs, uid); i >= 0 {
			moved.UIDs = append(moved.UIDs, r.To.UIDs[i])
		} else {
			stayed.UIDs = append(stayed.UIDs, uid)
		}
	}
	return slices.DeleteFunc([]operation{stayed, moved}, func(op operation) bool { return len(op.UIDs) == 0 })
}
