// Package pinned installs the scanners that are programs of their own, each at one version and digest.
//
// A package is checked against its digest before it is opened, one file is taken out of it, and that runs only in
// the jail.
package pinned

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"wintermute/internal/core/egress"
	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/toolchain"
)

// ErrNoBuild is returned for a system for which no package is pinned.
var ErrNoBuild = errors.New("no build is pinned for " + platform)

const platform = runtime.GOOS + "/" + runtime.GOARCH

// Program is one version of a scanner.
type Program struct {
	Name, Version string
	// registry is a base URL, and mirrorVariable the environment variable that replaces it.
	registry, mirrorVariable string
	// member is the program's path in a package.
	member string
	// Builds are by platform, such as "linux/amd64".
	Builds map[string]Build
}

// Build is a package: its path in the registry, and its SHA-256.
type Build struct{ Path, Digest string }

// AstGrep parses JavaScript, TypeScript and Python. The packages are its makers'.
var AstGrep = Program{
	Name: "ast-grep", Version: "0.51.4", member: "package/ast-grep",
	registry: "https://registry.npmjs.org", mirrorVariable: "NPM_CONFIG_REGISTRY",
	Builds: map[string]Build{
		"linux/amd64": {
			"/@ast-grep/cli-linux-x64-gnu/-/cli-linux-x64-gnu-0.51.4.tgz",
			"a2030b4b2751ae86be87c8943ae8d136c0ca4756b5ebf47e9fd23f5a5f386826",
		},
		"linux/arm64": {
			"/@ast-grep/cli-linux-arm64-gnu/-/cli-linux-arm64-gnu-0.51.4.tgz",
			"51cc8733302461990b4297230da01dd29757d5d7bf4ded10581fd65b6eac0156",
		},
	},
}

// Ruff has Bandit's rules for Python.
var Ruff = Program{
	Name: "ruff", Version: "0.16.9", member: "python-scripts/ruff",
	registry: "https://conda.anaconda.org", mirrorVariable: "CONDA_CHANNEL_ALIAS",
	Builds: map[string]Build{
		"linux/amd64": {
			"/conda-forge/linux-64/ruff-0.16.9-hbcb56a7_0.conda",
			"edf8861e530fae1a98c988fbf5eceed582e10732c1270bd602366e8b94886d54",
		},
	},
}

// All lists what the setup command installs.
var All = []Program{AstGrep, Ruff}

// Registry returns the base URL that Install asks.
func (p Program) Registry() string { return cmp.Or(os.Getenv(p.mirrorVariable), p.registry) }

func (p Program) path(cache string) string {
	return filepath.Join(cache, "scanners", p.Name+"-"+p.Version)
}

// IsInstalled reports whether the cache holds this version.
func (p Program) IsInstalled(cache string) bool { return toolchain.Exists(p.path(cache)) }

// Find returns the installed program for a jail, or else any of its name on PATH.
func (p Program) Find(cache string) (toolchain.Setup, error) {
	if !p.IsInstalled(cache) {
		return toolchain.Program(p.Name)
	}
	const folder = "/wintermute/scanners"
	mount := sandbox.Mount{Source: p.path(cache), Target: folder + "/" + p.Name}
	return toolchain.Setup{Mounts: []sandbox.Mount{mount}, Path: []string{folder}}, nil
}

// Install downloads the program into the cache.
func (p Program) Install(ctx context.Context, cache string) error {
	b, ok := p.Builds[platform]
	if !ok {
		return ErrNoBuild
	}
	answer, err := egress.NewService(p.Registry(), egress.Credential{}).Exchange(ctx, egress.Request{Path: b.Path})
	if err == nil && answer.Status != 200 {
		err = fmt.Errorf("the registry answered %d", answer.Status)
	}
	if err != nil {
		return fmt.Errorf("%w. To use a mirror, set %s", err, p.mirrorVariable)
	}
	if digest := fmt.Sprintf("%x", sha256.Sum256(answer.Body)); digest != b.Digest {
		return fmt.Errorf("the download has the SHA-256 %s, not the pinned %s; nothing was installed", digest, b.Digest)
	}
	program, err := unpack(b.Path, answer.Body, p.member)
	if err != nil {
		return err
	}
	return writeProgram(p.path(cache), program)
}

// writeProgram never leaves a part of the program under its name.
func writeProgram(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	// The jail of a review that root starts runs as another user.
	if err := errors.Join(err, draft.Chmod(0o755), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
