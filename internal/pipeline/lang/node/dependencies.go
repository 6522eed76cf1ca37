package node

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
)

var (
	npmName    = regexp.MustCompile(`^(?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*$`)
	npmVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(?:-[\w.-]+)?$`)
)

// ReadLock parses package.json. Other lock files cannot be edited.
func (Language) ReadLock(name, text string) (lock lang.Lock, err error) {
	if path.Base(name) != manifest {
		return lang.OpaqueLock(text), nil
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		return lock, err
	}
	for key, value := range fields {
		var group map[string]string
		switch lower := strings.ToLower(key); {
		case strings.HasSuffix(lower, "dependencies") && json.Unmarshal(value, &group) == nil:
			for dependency, version := range group {
				lock.Requirements = append(lock.Requirements, dependency+"@"+version)
			}
		case strings.HasSuffix(lower, "dependencies") ||
			slices.Contains([]string{"overrides", "resolutions", "pnpm", "workspaces", "packagemanager"}, lower):
			lock.Settings = append(lock.Settings, key+strings.Join(strings.Fields(string(value)), ""))
		}
	}
	return lock, nil
}

// Claims takes any name, unless it could as well be meant for pip.
func (Language) Claims(_ lang.Dependency, tree git.Tree) bool {
	return tree.Has(manifest) && !tree.Has("pyproject.toml", "requirements.txt", "setup.py")
}

// CheckDependency admits a package's name and one version, in a project that uses npm.
func (Language) CheckDependency(d lang.Dependency, tree git.Tree) error {
	if !npmName.MatchString(d.Name) || !npmVersion.MatchString(d.Version) || !tree.Has(manifest) {
		return errors.New("an npm dependency needs a package.json, the name of a package, " +
			"and an exact version such as 1.2.3")
	}
	return lang.RefuseIfKept(tree, foreignLocks...)
}

// AddDependency has npm update the lock files, and install nothing.
func (Language) AddDependency(ctx context.Context, d lang.Dependency, tree git.Tree) (map[string]git.File, error) {
	return lang.LockEdit{
		Writes: []string{manifest, npmLock},
		Run:    func(locks git.Tree, dir string) error { return addNpm(ctx, locks, dir, d) },
	}.Apply(ctx, tree)
}

func addNpm(ctx context.Context, locks git.Tree, dir string, d lang.Dependency) error {
	if err := checkNpmTree(ctx, locks); err != nil {
		return err
	}
	// What this resolves to is checked in turn, before anything is installed. Without allow-remote, npm would
	// fetch a URL that the package names.
	_, err := sandbox.Host{Dir: dir}.Output(ctx, "npm", "install", "--prefix", dir, "--package-lock-only",
		"--save-exact", "--ignore-scripts", "--no-audit", "--no-fund", "--git=false", "--allow-remote=none",
		"--", d.Name+"@"+d.Version)
	return err
}
