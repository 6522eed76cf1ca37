package node

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/toolchain"
)

// Setup returns node, the package manager and the project's node_modules.
func (Language) Setup(k *toolchain.Kit) (toolchain.Setup, error) {
	return toolchain.Once(k, facts.Name, findNode)
}

// findNode takes the user's node_modules if they were installed from the same lock file,
// and otherwise installs that.
func findNode(ctx context.Context, k *toolchain.Kit) (toolchain.Setup, error) {
	// This sees through the shims of version managers.
	out, err := sandbox.Host{}.Output(ctx, "node", "--print", "process.execPath")
	if err != nil {
		return toolchain.Setup{}, fmt.Errorf("cannot find Node; install it and put it on PATH (%w)", err)
	}
	s := toolchain.Installation(strings.TrimSpace(string(out)))
	if s.Path == nil {
		s, err = toolchain.Program("node")
		if err != nil {
			return s, err
		}
	}
	s.Path = append([]string{toolchain.Source + "/node_modules/.bin"}, s.Path...)
	// Without this, tools that find node_modules read-only do not look for a cache inside it.
	s.Env = append(s.Env, "CACHE_DIR="+toolchain.Source+"/node_modules/.cache")
	if err := addManager(ctx, k, &s); err != nil {
		return s, err
	}

	modules, own := k.Untracked(ctx, "node_modules"), true
	if k.Locks.Has(npmLock) {
		current, _ := k.Head.Repo.Line(ctx, "hash-object", "--", npmLock)
		if modules == "" || current != k.Locks.Files[npmLock].Blob {
			modules, s.Download = installNode(ctx, k)
			own = false
		}
	}
	for _, name := range k.Head.Paths() {
		// Each workspace can have modules of its own.
		inside := path.Join(path.Dir(name), "node_modules")
		if path.Base(name) != "package.json" || modules == "" || project.Under(name, "node_modules") ||
			k.IsCommitted(inside) {
			continue
		}
		dir := filepath.Join(filepath.Dir(modules), inside)
		if toolchain.Exists(dir) && (inside == "node_modules" || !own || k.Untracked(ctx, inside) != "") {
			mounts, err := moduleMounts(k, dir, path.Join(toolchain.Source, inside))
			if err != nil {
				return s, err
			}
			s.Mounts = append(s.Mounts, mounts...)
		}
	}
	return s, nil
}

func installNode(ctx context.Context, k *toolchain.Kit) (string, error) {
	locks := k.Locks.Only(func(name string) bool {
		return (name == npmLock || path.Base(name) == "package.json") && k.Locks.Files[name].Mode != git.Symlink &&
			!project.Under(name, "node_modules")
	})
	dir, err := k.Cached(toolchain.Digest("node", fmt.Sprint(locks.Files)), func(dir string) error {
		if err := checkNpmTree(ctx, locks); err != nil {
			return err
		}
		if err := locks.Export(ctx, dir); err != nil {
			return err
		}
		// Older versions run a workspace's prepare script despite --ignore-scripts, so they get no shell.
		_, err := sandbox.Host{Dir: dir}.Output(ctx, "npm", "ci", "--prefix", dir, "--ignore-scripts",
			"--script-shell=/bin/true", "--include=dev", "--no-audit", "--no-fund", "--git=false")
		if err != nil {
			return err
		}
		return makeOutline(dir+"/node_modules", runnerCaches, nil, nil)
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "node_modules"), nil
}
