package node

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/toolchain"
)

// runnerCaches are the folders of node_modules that test runners must be able to write in.
var runnerCaches = []string{".cache", ".tmp", ".vite", ".vite-temp"}

// maxMounts keeps a jail within what bubblewrap takes, and its start within a few seconds.
const maxMounts = 1500

// moduleMounts shows a node_modules folder read-only, but for the places where test runners write.
// It changes nothing in the folder.
func moduleMounts(k *toolchain.Kit, dir, target string) ([]sandbox.Mount, error) {
	mounts, err := withCaches(k, dir, target)
	return append(mounts, vitestMounts(dir, target)...), err
}

// withCaches adds runnerCaches to a folder. The jail can cover only a folder that exists, so it gets an outline that
// has them, and the real entries are mounted on that one by one.
func withCaches(k *toolchain.Kit, dir, target string) ([]sandbox.Mount, error) {
	entries, err := os.ReadDir(dir)
	isAbsent := func(name string) bool { return !toolchain.Exists(filepath.Join(dir, name)) }
	if err != nil || len(entries) > maxMounts || !slices.ContainsFunc(runnerCaches, isAbsent) {
		return []sandbox.Mount{{Source: dir, Target: target, Scratch: runnerCaches}}, err
	}
	folders, files, links := slices.Clone(runnerCaches), []string{}, map[string]string{}
	var mounts []sandbox.Mount
	for _, entry := range entries {
		name := entry.Name()
		if slices.Contains(runnerCaches, name) {
			continue
		}
		// A link is copied, since mounting it would show what it leads to on the host.
		if link, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			links[name] = link
			continue
		}
		if entry.IsDir() {
			folders = append(folders, name)
		} else {
			files = append(files, name)
		}
		mounts = append(mounts, sandbox.Mount{Source: filepath.Join(dir, name), Target: path.Join(target, name)})
	}
	name := toolchain.Digest("node-outline", fmt.Sprintf("%q %q %q", folders, files, links))
	outline, err := k.Cached(name, func(outline string) error { return makeOutline(outline, folders, files, links) })
	return append([]sandbox.Mount{{Source: outline, Target: target, Scratch: runnerCaches}}, mounts...), err
}

// makeOutline makes a folder that holds empty folders, empty files and links.
//
//nolint:gosec // a jail's user reads it; the parent is private
func makeOutline(dir string, folders, files []string, links map[string]string) error {
	for _, name := range folders {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o755); err != nil {
			return err
		}
	}
	for _, name := range files {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o644); err != nil {
			return err
		}
	}
	for name, link := range links {
		if err := os.Symlink(link, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// vitestMounts lets Vitest's check of types write beside Vitest's code, in a folder that varies with the version.
func vitestMounts(dir, target string) (mounts []sandbox.Mount) {
	root, _ := filepath.EvalSymlinks(dir) // if this fails, so does the next
	vitest, _ := filepath.EvalSymlinks(filepath.Join(dir, "vitest"))
	inside, isInside := strings.CutPrefix(vitest, root+"/")
	if !isInside { // a link could lead anywhere on the host
		return nil
	}
	mount := func(name string, scratch ...string) {
		source := filepath.Join(root, name)
		mounts = append(mounts, sandbox.Mount{Source: source, Target: path.Join(target, name), Scratch: scratch})
	}
	// A scratch folder starts empty, so its entries are put back one by one.
	refill := func(folder string) {
		entries, _ := os.ReadDir(filepath.Join(root, folder)) // it was found just before
		for _, entry := range entries {
			if entry.Type() != os.ModeSymlink && !strings.HasSuffix(entry.Name(), ".tsbuildinfo") {
				mount(path.Join(folder, entry.Name()))
			}
		}
	}
	dist := path.Join(inside, "dist")
	if !isFolder(filepath.Join(root, dist)) {
		return nil
	}
	mount(inside, "dist")
	refill(dist)
	for _, name := range []string{"vendor", "chunks"} {
		if folder := path.Join(dist, name); isFolder(filepath.Join(root, folder)) {
			// Left without its own mount, it is made in the scratch folder, and so is writable too.
			isOwnMount := func(m sandbox.Mount) bool { return m.Target == path.Join(target, folder) }
			mounts = slices.DeleteFunc(mounts, isOwnMount)
			refill(folder)
		}
	}
	return mounts
}

// isFolder reports whether a path is a folder, and no link to one.
func isFolder(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir()
}
