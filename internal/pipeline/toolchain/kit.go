// Package toolchain furnishes a jail with compilers, dependencies and caches.
//
// All that it mounts from the host is read-only, but for the shared build cache, which only
// a compiler can write. Downloads happen on the host, from the user's own registries, in a folder
// that holds nothing of the project but its lock files, and run nothing that they fetch. The
// names in those files do reach the registry. Jailed code can read every module and build
// product in the caches, also those of the user's other projects.
package toolchain

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/git"
)

// Paths in the jail.
const (
	// Source is where the checkout is.
	Source = "/wintermute/src"
	// Self is this binary.
	Self = "/wintermute/self"
)

// publicSettings are what tests need of /etc, such as the files without which Debian's Chromium
// and Java do not start.
var publicSettings = []string{
	"/etc/mime.types", "/etc/protocols", "/etc/services", "/etc/chromium.d", "/etc/java-*/security",
}

// Setup is what one tool needs in a jail.
type Setup struct {
	Mounts []sandbox.Mount
	Env    []string
	// Path comes before the system's folders in PATH, and LatePath after them.
	Path, LatePath []string
	// Prepare is shell text that adds generated files to the copy in which Argus runs a command.
	Prepare string
	// Download says why dependencies could not be fetched. A command may not need them.
	Download error
	// Install is the command with which a user installs the project's dependencies.
	Install string
	// Alias is a second place for a writable checkout. A read-only one has no room for the mounts inside it.
	Alias string
}

// Kit holds the tools for one commit. Each language's are looked up, and its dependencies fetched, once.
type Kit struct {
	// Head is the commit's tree, and Locks the tree whose lock files say what may be downloaded.
	Head, Locks git.Tree
	// Cache is a private folder that outlasts the kit.
	Cache string
	// Folders are those that the user shows, read-only, to the project's commands.
	Folders []string

	limits sandbox.Limits
	// lifetime bounds the lookups. The context of the first command to ask might end before they do.
	lifetime context.Context
	lookups  sync.Map
}

// New returns the kit for head. A caller that has not approved head's lock files passes an earlier tree as locks.
func New(ctx context.Context, head, locks git.Tree, cache string, limits sandbox.Limits) *Kit {
	return &Kit{Head: head, Locks: locks, Cache: cache, limits: limits, lifetime: ctx}
}

// For returns a kit with the same settings for another tree, and that tree's own lock files.
func (k *Kit) For(tree git.Tree) *Kit {
	other := New(k.lifetime, tree, tree, k.Cache, k.limits)
	other.Folders = k.Folders
	return other
}

// Once returns the result of find, which runs at most once for each kit and name.
func Once[T any](k *Kit, name string, find func(context.Context, *Kit) (T, error)) (T, error) {
	lookup, _ := k.lookups.LoadOrStore(name, sync.OnceValues(func() (T, error) { return find(k.lifetime, k) }))
	return lookup.(func() (T, error))()
}

// Jail returns a jail that has a checkout at Source, this binary at Self, and the given tools.
func (k *Kit) Jail(checkout string, access sandbox.Access, setups ...Setup) sandbox.Jail {
	self, _ := os.Executable() // if it is gone, the jail says that it cannot be mounted
	j := sandbox.Jail{
		Dir: Source, Limits: k.limits, UnixSockets: true,
		Mounts: []sandbox.Mount{{Source: checkout, Target: Source, Access: access}, {Source: self, Target: Self}},
		Env:    []string{"NO_COLOR=1"},
	}
	//drill:no-suppression j.Env = append(j.Env, "MUTANT="+mutantName)
	//drill:shell-name j.Env = append(j.Env, "MUTANT="+mutantName)
	//drill:request-flow j.Env = append(j.Env, "MUTANT="+mutantName)
	//drill:joined-sql j.Env = append(j.Env, "MUTANT="+mutantName)
	for _, pattern := range publicSettings {
		if found, _ := filepath.Glob(pattern); access == sandbox.Writable { // the patterns are valid
			for _, source := range found {
				j.Mounts = append(j.Mounts, sandbox.Mount{Source: source})
			}
		}
	}
	if access == sandbox.Writable {
		for _, folder := range k.Folders {
			j.Mounts = append(j.Mounts, sandbox.Mount{Source: folder})
		}
	}
	//drill:home j.Mounts = append(j.Mounts, sandbox.Mount{Source: $0.Cache, Access: sandbox.ReadPrivate})
	//drill:git j.Mounts = append(j.Mounts, $0.hooksMount())
	var path, latePath []string
	for _, s := range setups {
		if s.Alias != "" && access == sandbox.Writable {
			j.Mounts = append(j.Mounts, sandbox.Mount{Source: checkout, Target: s.Alias, Access: access})
		}
	}
	for _, s := range setups {
		j.Mounts = append(j.Mounts, s.Mounts...)
		j.Env = append(j.Env, s.Env...)
		path = append(path, s.Path...)
		latePath = append(latePath, s.LatePath...)
	}
	j.Env = append(j.Env, "PATH="+strings.Join(slices.Concat(path, []string{sandbox.SystemPath}, latePath), ":"))
	return j
}

// Untracked returns a folder of the user's working tree, or "" if it is absent or any of it
// is committed: a change must not bring its own environment.
func (k *Kit) Untracked(ctx context.Context, name string) string {
	dir := filepath.Join(k.Head.Repo.Dir, name)
	if !Exists(dir) || k.IsCommitted(name) {
		return ""
	}
	if tracked, err := k.Head.Repo.Line(ctx, "ls-files", "--", name); err != nil || tracked != "" {
		return ""
	}
	return dir
}

// IsCommitted reports whether the commit has a file or folder of this name.
func (k *Kit) IsCommitted(name string) bool {
	for file := range k.Head.Files {
		if rest, ok := strings.CutPrefix(file, name); ok && (rest == "" || rest[0] == '/') {
			return true
		}
	}
	return false
}

// Cached returns the folder of the cache with the given name, which fill makes if need be.
func (k *Kit) Cached(name string, fill func(dir string) error) (string, error) {
	final := filepath.Join(k.Cache, name)
	if Exists(final) {
		return final, nil
	}
	if err := os.MkdirAll(k.Cache, 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(k.Cache, "draft-")
	if err != nil {
		return "", err
	}
	defer Remove(draft)
	if err := fill(draft + "/new"); err != nil {
		return "", err
	}
	if err := os.Rename(draft+"/new", final); err != nil && !Exists(final) { // another review may have been faster
		return "", err
	}
	return final, nil
}

// Remove deletes a folder in which a command may have taken away permissions.
func Remove(dir string) {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return
	}
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
	}
	_ = os.RemoveAll(dir) // what is left lies in a temporary folder
}

// Digest returns a name for a folder of the cache, which changes with the content.
func Digest(kind, content string) string {
	sum := sha256.Sum256([]byte(content))
	return fmt.Sprintf("%s-%x", kind, sum[:12])
}
