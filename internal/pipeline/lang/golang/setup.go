package golang

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/toolchain"
)

const (
	sharedCache = "/wintermute/cache/shared"
	usersCache  = "/wintermute/cache/user"
	ownCache    = "/tmp/go-cache"
)

type goTools struct {
	toolchain.Setup
	shared, users string
}

// compilerSetup returns Go for commands that run nothing of the project's: go list, go vet and
// scanners. What they compile is kept for later, and they can draw on the user's own cache.
func compilerSetup(k *toolchain.Kit) (toolchain.Setup, error) {
	g, err := toolchain.Once(k, facts.Name, findGo)
	if toolchain.Exists(g.users + "/ff") {
		g.Mounts = append(slices.Clip(g.Mounts), sandbox.Mount{Source: g.users, Target: usersCache})
	}
	return g.withCache(sandbox.Cache, sharedCache, usersCache), err
}

// Setup returns Go for any other command. It starts from what compilerSetup has compiled,
// and what it compiles itself ends with the jail.
func (Language) Setup(k *toolchain.Kit) (toolchain.Setup, error) {
	g, err := toolchain.Once(k, facts.Name, findGo)
	return g.withCache(sandbox.ReadOnly, ownCache, sharedCache), err
}

func (g goTools) withCache(access sandbox.Access, upper, lower string) toolchain.Setup {
	g.Mounts = append(slices.Clip(g.Mounts), sandbox.Mount{Source: g.shared, Target: sharedCache, Access: access})
	g.Env = append(slices.Clip(g.Env), "GOCACHE="+ownCache,
		"GOCACHEPROG="+strings.Join([]string{toolchain.Self, cacheJob, upper, lower}, " "))
	return g.Setup
}

func findGo(ctx context.Context, k *toolchain.Kit) (goTools, error) {
	var env struct{ GOROOT, GOMODCACHE, GOCACHE, GOPROXY, CGO_ENABLED string } //nolint:revive // go env's names
	out, err := sandbox.Host{Env: []string{"GOTOOLCHAIN=local"}}.Output(ctx, "go", "env", "-json", "GOROOT",
		"GOMODCACHE", "GOCACHE", "GOPROXY", "CGO_ENABLED")
	if err == nil {
		err = json.Unmarshal(out, &env)
	}
	if err != nil {
		return goTools{}, fmt.Errorf("cannot find Go; install it and put it on PATH (%w)", err)
	}
	g := goTools{shared: filepath.Join(k.Cache, "go-build"), users: env.GOCACHE}
	if err := os.MkdirAll(k.Cache, 0o700); err != nil {
		return g, err
	}
	if err := os.MkdirAll(g.shared, 0o755); err != nil { //nolint:gosec // a jail's user reads it; the parent is private
		return g, err
	}
	g.Install = "go mod download"
	g.Download = downloadModules(ctx, k.Locks, env.GOPROXY)
	// Both keep their paths, which are part of the keys of the user's cache.
	g.Path = []string{env.GOROOT + "/bin"}
	if !toolchain.IsSystemPath(env.GOROOT) {
		g.Mounts = append(g.Mounts, sandbox.Mount{Source: env.GOROOT})
	}
	if toolchain.Exists(env.GOMODCACHE) {
		g.Mounts = append(g.Mounts, sandbox.Mount{Source: env.GOMODCACHE, Hide: []string{"cache/vcs"}})
		g.Env = append(g.Env, "GOMODCACHE="+env.GOMODCACHE)
	}
	// Go's cache keys leave out what C and assembly include from other folders, but they hold these flags.
	flags := "GOFLAGS=-buildvcs=false"
	if included := k.Head.Only(isIncludable); len(included.Files) > 0 {
		macro := strings.ReplaceAll(toolchain.Digest("WINTERMUTE", fmt.Sprint(included.Files)), "-", "_")
		g.Env = append(g.Env, "CGO_CPPFLAGS=-D"+macro)
		if slices.ContainsFunc(included.Paths(), func(name string) bool { return path.Ext(name) == ".s" }) {
			flags += " -asmflags=all=-D=" + macro
		}
	}
	g.Env = append(g.Env, "GOPROXY=off", "GOTOOLCHAIN=local", flags, "CGO_ENABLED="+env.CGO_ENABLED)
	return g, nil
}

// isIncludable reports whether a file is C, assembly or a fragment of those. compilerSetup is only for a
// checkout in which all such files are those of the kit's commit.
func isIncludable(name string) bool {
	kind := project.Kind(name, "")
	isFragment := slices.Contains([]string{".inc", ".inl", ".def", ".ipp", ".tcc"}, path.Ext(name))
	return kind == project.C || kind == project.Assembly || isFragment
}

func downloadModules(ctx context.Context, tree git.Tree, proxies string) error {
	locks := tree.Only(func(name string) bool {
		return slices.Contains([]string{"go.mod", "go.sum"}, path.Base(name)) && tree.Files[name].Mode != git.Symlink &&
			!project.Under(name, "testdata", "vendor")
	})
	var modules []string
	for _, name := range locks.Paths() {
		if dir := path.Dir(name); path.Base(name) == "go.sum" && locks.Has(path.Join(dir, "go.mod")) &&
			!tree.Has(path.Join(dir, "vendor/modules.txt")) {
			modules = append(modules, dir)
		}
	}
	if len(modules) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp("", "wintermute-locks-")
	if err != nil {
		return err
	}
	defer toolchain.Remove(dir)
	if err := locks.Export(ctx, dir+"/src"); err != nil {
		return err
	}
	for _, module := range modules {
		_, failed := goHost(filepath.Join(dir, "src", module), proxies).Output(ctx, "go", "mod", "download")
		if failed != nil && err == nil {
			err = failed
		}
	}
	return err
}

// goHost runs go so that it downloads from the proxies alone.
func goHost(dir, proxies string) sandbox.Host {
	return sandbox.Host{Dir: dir, Env: []string{
		"GOPROXY=" + withoutDirect(proxies), "GOVCS=*:off", "GOTOOLCHAIN=local", "GOWORK=off", "GOFLAGS=-mod=mod",
	}}
}

// withoutDirect ends a GOPROXY list where it would turn to the module's own host.
func withoutDirect(proxies string) string {
	start := 0
	for i, r := range proxies + "," {
		if r != ',' && r != '|' {
			continue
		}
		if strings.TrimSpace(proxies[start:i]) == "direct" {
			if start == 0 {
				return "off"
			}
			return proxies[:start-1]
		}
		start = i + 1
	}
	return proxies
}
