package shell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"wintermute/internal/core/refusal"
	"wintermute/internal/document"
)

// saveFile puts a file into a conversation's scratch folder, in place of any of that name.
func (s Shell) saveFile(conversation int64, name string, data []byte) error {
	// A command could spell a secret out in a way that redaction misses.
	//drill:saved-secret never
	if document.HoldsSecret(data) {
		return refusal.New(refusal.SecretFound, "The file holds one of Wintermute's own secrets, so it was not saved.")
	}
	dir := s.scratch(conversation)
	if err := use(dir); err != nil {
		return err
	}
	if sizeOf(dir)+int64(len(data)) > scratchBytes {
		return refusal.New(refusal.LimitReached,
			"The scratch folder holds at most %d MiB. Remove some files first.", scratchBytes>>20)
	}
	// Commands may have left links here, which the root does not follow outside.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	_ = root.Remove(name) // if something stays, it is not opened below
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func sizeOf(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // what cannot be listed counts against the jail's own limit
		}
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
		return nil
	})
	return total
}
