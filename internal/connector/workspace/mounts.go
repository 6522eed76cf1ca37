package workspace

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"wintermute/internal/refusal"
	"wintermute/internal/sandbox"
)

const (
	// Each hidden path is a mount, and the kernel's work grows with the square of their number.
	maxHidden = 1000
	// maxKeyBytes is more than a key file holds.
	maxKeyBytes = 16 << 10
)

// Mount shows a folder in the jail, read-only, and hides what read_file would refuse: hidden
// and credential files, other links to them, named pipes, and small files that hold a private
// key. A file that appears after the walk is not hidden.
func (o Options) Mount(ctx context.Context, folder, target string) (sandbox.Mount, error) {
	v := newView(ctx, o)
	mount := sandbox.Mount{Target: target, Access: sandbox.ReadPrivate}
	top, err := v.open(location{path.Base(target), folder, "."})
	if err != nil {
		return mount, err
	}
	_ = top.file.Close()
	mount.Source = top.real
	err = filepath.WalkDir(top.real, func(name string, entry fs.DirEntry, err error) error {
		if name == top.real || err == nil && entry.Type() == fs.ModeSymlink { // a link is followed inside the jail
			return err
		}
		var st unix.Stat_t
		if err == nil && unix.Lstat(name, &st) == nil && (isFolder(&st) || isRegular(&st)) &&
			!IsCredential(name) && !v.conceals(&st) && !isKeyFile(name, &st) {
			return ctx.Err()
		}
		if _, err := os.Lstat(name); err == nil {
			mount.Hide = append(mount.Hide, strings.TrimPrefix(name[len(top.real):], "/"))
		}
		switch {
		case len(mount.Hide) > maxHidden:
			return refusal.New(refusal.LimitReached, "%s holds more than %d credential files, so commands cannot be shown it.", path.Base(target), maxHidden)
		case entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
	return mount, err
}

// isKeyFile reads only the files whose size and name allow for a key, since all would take too long.
func isKeyFile(name string, st *unix.Stat_t) bool {
	if !isRegular(st) || st.Size > maxKeyBytes || strings.Contains(name, "/.git/") ||
		!slices.Contains([]string{"", ".pem", ".asc", ".json", ".txt", ".p8", ".priv", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name))) {
		return false
	}
	data, err := os.ReadFile(name)
	return err != nil || holdsPrivateKey(data)
}
