package workspace

import (
	"context"
	"hash/maphash"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"wintermute/internal/refusal"
	"wintermute/internal/sandbox"
	"wintermute/internal/secret"
)

const (
	// Each hidden path is a mount, and the kernel's work grows with the square of their number.
	maxHidden = 1000
	// maxCheckedBytes is more than a file of keys or settings holds.
	maxCheckedBytes = 256 << 10
)

// Mount shows a folder in the jail, read-only, and hides what read_file would refuse: hidden
// and credential files, other links to them, named pipes, and small files that hold a private
// key or a known secret. A file that appears after the walk is not hidden.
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
			!IsCredential(name) && !v.conceals(&st) && !holdsSecret(name, &st) {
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

// clean remembers the files that were read and held no secret, until they change.
var clean struct {
	sync.Mutex
	files map[uint64]bool
}

var cleanSeed = maphash.MakeSeed()

// holdsSecret looks into a file. Redaction is not enough for a command, which can print a secret in any form.
func holdsSecret(name string, st *unix.Stat_t) bool {
	if !isRegular(st) || st.Size > maxCheckedBytes || strings.Contains(name, "/.git/objects/") {
		return false
	}
	version := maphash.Comparable(cleanSeed, [...]any{st.Dev, st.Ino, st.Size, st.Ctim})
	clean.Lock()
	defer clean.Unlock()
	if clean.files[version] {
		return false
	}
	data, err := os.ReadFile(name)
	if text := string(data); err != nil || holdsPrivateKey(data) || secret.Redact(text) != text {
		return true
	}
	if clean.files == nil || len(clean.files) > 1<<20 {
		clean.files = map[uint64]bool{}
	}
	// A change in the same tick of the clock would not show in the time.
	clean.files[version] = time.Since(time.Unix(st.Ctim.Unix())) > 2*time.Second
	return false
}
