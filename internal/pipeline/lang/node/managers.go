package node

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/toolchain"
)

// manager returns the package manager of a tree, by its lock file.
func manager(tree git.Tree) string {
	switch {
	case tree.Has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		return "pnpm"
	case tree.Has("yarn.lock"):
		return "yarn"
	case tree.Has("bun.lock"):
		return "bun"
	}
	return "npm"
}

// offline keeps package managers from fetching another version of themselves, or installing before a script.
var offline = []string{
	"npm_config_update_notifier=false", "npm_config_offline=true",
	"npm_config_manage_package_manager_versions=false", "npm_config_verify_deps_before_run=false",
	"pnpm_config_pm_on_fail=ignore", "pnpm_config_verify_deps_before_run=false",
	"COREPACK_ENABLE_NETWORK=0", "COREPACK_ENABLE_AUTO_PIN=0", "YARN_ENABLE_TELEMETRY=0",
}

// addManager adds the tree's package manager, which its scripts may call. It never runs on the host.
func addManager(ctx context.Context, k *toolchain.Kit, s *toolchain.Setup) error {
	name := manager(k.Head)
	s.Install = name + " install"
	s.Env = append(s.Env, offline...)
	if name == "npm" {
		return nil // it comes with Node
	}
	if program, err := toolchain.Program(name); err == nil { // if not, a script that calls it says so
		s.Mounts = append(s.Mounts, program.Mounts...)
		s.Path = append(s.Path, program.Path...)
	}
	cache, _ := os.UserCacheDir()
	if corepack := cmp.Or(os.Getenv("COREPACK_HOME"), cache+"/node/corepack"); toolchain.Exists(corepack) {
		s.Mounts = append(s.Mounts, sandbox.Mount{Source: corepack, Target: "/wintermute/corepack"})
		s.Env = append(s.Env, "COREPACK_HOME=/wintermute/corepack")
	}
	if name == "yarn" {
		return addPlugAndPlay(ctx, k, s)
	}
	return nil
}

// Yarn's table of packages is in the first file, or on request in the second.
const (
	pnpTable = ".pnp.cjs"
	pnpData  = ".pnp.data.json"
)

func usesPlugAndPlay(k *toolchain.Kit) bool {
	return k.Head.Has("yarn.lock") && toolchain.Exists(filepath.Join(k.Head.Repo.Dir, pnpTable))
}

// addPlugAndPlay adds what Yarn installs in place of node_modules: a table of packages, and their archives.
func addPlugAndPlay(ctx context.Context, k *toolchain.Kit, s *toolchain.Setup) error {
	if !usesPlugAndPlay(k) {
		return nil
	}
	// The table leads to the shared archives by a relative path.
	home, _ := os.UserHomeDir()
	shared := filepath.Join(cmp.Or(os.Getenv("YARN_GLOBAL_FOLDER"), home+"/.yarn/berry"), "cache")
	var outside, inside string
	if relative, err := filepath.Rel(k.Head.Repo.Dir, shared); err == nil && toolchain.Exists(shared) {
		target := path.Join(toolchain.Source, relative)
		s.Mounts = append(s.Mounts, sandbox.Mount{Source: shared, Target: target})
		s.Env = append(s.Env, "YARN_GLOBAL_FOLDER="+path.Dir(target))
		outside = relative
		inside, _ = filepath.Rel(toolchain.Source, target) // both are absolute
	}
	for _, name := range []string{pnpTable, pnpData, ".pnp.loader.mjs", ".yarn/cache", ".yarn/unplugged"} {
		own := k.Untracked(ctx, name)
		if own == "" {
			continue
		}
		if outside != inside && (name == pnpTable || name == pnpData) {
			var err error
			own, err = relocatedTable(k, own, outside, inside)
			if err != nil {
				return err
			}
		}
		s.Mounts = append(s.Mounts, sandbox.Mount{Source: own, Target: path.Join(toolchain.Source, name)})
	}
	return nil
}

// relocatedTable returns a copy of a table with another path to the shared archives. Yarn knows a file's package
// only by the shortest such path, which differs where the working tree lies deeper than the jail's copy.
func relocatedTable(k *toolchain.Kit, table, old, now string) (string, error) {
	text, err := os.ReadFile(table)
	if err != nil {
		return "", err
	}
	text = bytes.ReplaceAll(text, []byte(`"`+old+"/"), []byte(`"`+now+"/"))
	text = bytes.ReplaceAll(text, []byte(virtualPath(old)), []byte(virtualPath(now)))
	return k.Cached(toolchain.Digest("yarn-table", string(text)), func(file string) error {
		return os.WriteFile(file, text, 0o644) //nolint:gosec // a jail's user reads it; the parent is private
	})
}

// virtualPath spells a folder as it stands in the location of a package with peers: by the steps up from .yarn.
func virtualPath(relative string) string {
	return fmt.Sprintf("/%d/%s/", strings.Count(relative, "../")+1, strings.ReplaceAll(relative, "../", ""))
}
