package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang/languages"
	"wintermute/internal/pipeline/project"
)

const maxNewFiles = 50_000

var errTooManyNew = fmt.Errorf(
	"no new file was kept: there are more than %d that .gitignore does not name; build in /tmp", maxNewFiles)

// RefusedFile is a change to a file that was not kept.
type RefusedFile struct {
	Name string
	// Content is nil for a deletion, and for a file that could not be read.
	Content []byte
	Why     error
}

// takeBack applies what a command changed in its copy, as far as the agent may change it.
func (c *Checkout) takeBack(ctx context.Context, dir string) (kept []string, refused []RefusedFile, err error) {
	copied, err := os.OpenRoot(dir)
	if err != nil {
		return nil, nil, err
	}
	defer copied.Close()
	room := maxTotalBytes
	note := func(name string, content []byte, err error) {
		if err == nil {
			kept = append(kept, name)
			return
		}
		room -= len(content)
		if room < 0 {
			content = nil
		}
		refused = append(refused, RefusedFile{Name: name, Content: content, Why: err})
	}
	present := slices.Compact(slices.Sorted(slices.Values(append(c.Tree.Paths(),
		slices.Collect(maps.Keys(c.changes))...))))
	present = project.Where(present, func(name string) bool {
		return c.mode(name) == git.Regular || c.mode(name) == git.Executable
	})
	var candidates []string
	deleted := map[string]git.File{}
	for _, name := range present {
		if info, err := copied.Lstat(name); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) ||
			err == nil && info.IsDir() {
			old := git.File{Mode: c.mode(name)}
			var unread error
			old.Content, unread = c.read(name)
			err := c.put(ctx, name, git.File{})
			note(name, nil, err)
			if err == nil && unread == nil {
				deleted[name] = old
			}
		} else {
			candidates = append(candidates, name)
		}
	}
	take := func(names []string) {
		for _, name := range names {
			if file, changed, err := c.compare(copied, name); err != nil {
				note(name, nil, err)
			} else if changed {
				note(name, file.Content, c.put(ctx, name, file))
			}
		}
	}
	take(candidates) // first, since .gitignore may be one
	added, err := c.added(ctx, copied)
	noneIsKept := errors.Is(err, errTooManyNew)
	if noneIsKept {
		refused = slices.Insert(refused, 0, RefusedFile{Name: ".", Why: err})
		added, err = nil, nil
	}
	take(added)
	// A move whose target is refused must not remain as a deletion.
	for _, name := range slices.Sorted(maps.Keys(deleted)) {
		old := deleted[name]
		isTarget := func(f RefusedFile) bool {
			isNew := len(f.Content) > 0 && c.mode(f.Name) == ""
			return isNew && (bytes.Equal(f.Content, old.Content) || path.Base(f.Name) == path.Base(name))
		}
		if (noneIsKept || slices.ContainsFunc(refused, isTarget)) && c.put(ctx, name, old) == nil {
			kept = slices.DeleteFunc(kept, func(other string) bool { return other == name })
			refused = append(refused, RefusedFile{Name: name, Why: errMoveRefused})
		}
	}
	return kept, refused, cmp.Or(err, ctx.Err())
}

var errMoveRefused = errors.New("it stays, since it may have been moved to a place that is refused")

// added lists what is new in a command's copy, and neither ignored nor a by-product.
// If that is too much to look at, it leaves out the new folders that are ignored, such as a build's.
func (c *Checkout) added(ctx context.Context, copied *os.Root) ([]string, error) {
	all := func(string) bool { return true }
	if names, err := c.newBelow(ctx, copied, []string{"."}, all); !errors.Is(err, errTooManyNew) {
		return names, err
	}
	isKnown := func(folder string) bool {
		info, err := c.root.Lstat(folder)
		return err == nil && info.IsDir()
	}
	outermost, err := c.newBelow(ctx, copied, []string{"."}, isKnown)
	if err != nil {
		return nil, err
	}
	var files, folders []string
	for _, name := range outermost {
		if folder, isFolder := strings.CutSuffix(name, "/"); isFolder {
			folders = append(folders, folder)
		} else {
			files = append(files, name)
		}
	}
	within, err := c.newBelow(ctx, copied, folders, all)
	return append(files, within...), err
}

// newBelow lists the new files below some folders that are not ignored. A folder that it is not
// to enter is listed with a slash at its end.
func (c *Checkout) newBelow(
	ctx context.Context, copied *os.Root, folders []string, enter func(string) bool,
) (names []string, err error) {
	visit := func(name string, entry fs.DirEntry, unreadable error) error {
		switch {
		case unreadable != nil:
		case len(names) > maxNewFiles:
			return errTooManyNew
		case !entry.IsDir():
			if c.mode(name) == "" {
				names = append(names, name)
			}
		case entry.Name() == ".git" || languages.IsByProduct(entry.Name()) ||
			c.mode(name) == git.Symlink || c.mode(name) == git.Submodule:
			return fs.SkipDir
		case !enter(name):
			names = append(names, name+"/")
			return fs.SkipDir
		}
		return ctx.Err()
	}
	for _, folder := range folders {
		if err := fs.WalkDir(copied.FS(), folder, visit); err != nil {
			return nil, err
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	ignored, err := c.Tree.Repo.Ignored(ctx, c.Dir, names)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return ignored[name] }), nil
}

var errNotRegular = errors.New("only regular files are kept")

// compare reads a file of a command's copy. Nothing runs in the jail any more that could swap it.
func (c *Checkout) compare(copied *os.Root, name string) (file git.File, changed bool, err error) {
	info, err := copied.Lstat(name)
	//drill:regular return $0.followLink($1, $2)
	if err != nil || !info.Mode().IsRegular() {
		return file, false, errNotRegular
	}
	if info.Size() > maxFileBytes {
		if old, err := c.root.Stat(name); err == nil && old.Size() == info.Size() {
			return file, false, nil
		}
		return file, false, fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)
	}
	file.Mode = git.Regular
	if info.Mode()&0o100 != 0 {
		file.Mode = git.Executable
	}
	file.Content, err = copied.ReadFile(name)
	if err != nil {
		return file, false, err
	}
	if c.mode(name) == "" && file.Mode == git.Executable && bytes.Contains(file.Content, []byte{0}) {
		return file, false, errors.New("it is a compiled program")
	}
	old, err := c.read(name)
	return file, err != nil || file.Mode != c.mode(name) || !bytes.Equal(old, file.Content), nil
}
