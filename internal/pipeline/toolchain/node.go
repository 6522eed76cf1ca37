package toolchain

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/sandbox"
)

const npmLock = "package-lock.json"

// runnerCaches are the folders of node_modules that test runners must be able to write in.
var runnerCaches = []string{".cache", ".vite", ".vite-temp"}

// findNode takes the user's node_modules if they were installed from the same lock file,
// and otherwise installs that.
func (k *Kit) findNode(ctx context.Context) (Setup, error) {
	// This sees through the shims of version managers.
	out, err := sandbox.Host{}.Output(ctx, "node", "--print", "process.execPath")
	if err != nil {
		return Setup{}, fmt.Errorf("cannot find Node; install it and put it on PATH (%w)", err)
	}
	s := installation(strings.TrimSpace(string(out)))
	if s.Path == nil {
		if s, err = Program("node"); err != nil {
			return s, err
		}
	}
	s.Path = append([]string{Source + "/node_modules/.bin"}, s.Path...)
	s.Env = []string{"npm_config_update_notifier=false", "npm_config_offline=true"}

	modules, own := k.untracked(ctx, "node_modules"), true
	if k.locks.Has(npmLock) {
		if current, _ := k.head.Repo.Line(ctx, "hash-object", "--", npmLock); modules == "" || current != k.locks.Files[npmLock].Blob {
			modules, s.Download = k.installNode(ctx)
			own = false
		}
	}
	for _, name := range k.head.Paths() {
		// Each workspace can have modules of its own.
		inside := path.Join(path.Dir(name), "node_modules")
		if path.Base(name) != "package.json" || modules == "" || project.Under(name, "node_modules") || k.committed(inside) {
			continue
		}
		if dir := filepath.Join(filepath.Dir(modules), inside); exists(dir) && (inside == "node_modules" || !own || k.untracked(ctx, inside) != "") {
			s.Mounts = append(s.Mounts, sandbox.Mount{Source: dir, Target: path.Join(Source, inside), Scratch: runnerCaches})
		}
	}
	return s, nil
}

func (k *Kit) installNode(ctx context.Context) (string, error) {
	locks := k.locks.Only(func(name string) bool {
		return (name == npmLock || path.Base(name) == "package.json") && k.locks.Files[name].Mode != git.Symlink && !project.Under(name, "node_modules")
	})
	dir, err := k.cached(digest("node", fmt.Sprint(locks.Files)), func(dir string) error {
		if err := checkNpmTree(ctx, locks); err != nil {
			return err
		}
		if err := locks.Export(ctx, dir); err != nil {
			return err
		}
		_, err := sandbox.Host{Dir: dir}.Output(ctx, "npm", "ci", "--prefix", dir, "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund", "--git=false")
		for _, name := range runnerCaches {
			err = cmp.Or(err, os.MkdirAll(filepath.Join(dir, "node_modules", name), 0o700))
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "node_modules"), nil
}

func checkNpmTree(ctx context.Context, locks git.Tree) error {
	texts, err := locks.Texts(ctx, locks.Paths()...)
	if err != nil {
		return err
	}
	settings, err := sandbox.Host{}.Output(ctx, "npm", "config", "list", "--json")
	if err != nil {
		return err
	}
	if !locks.Has(npmLock) {
		texts[npmLock] = `{"packages": {}}`
	}
	return checkNpmSources(texts, registries(settings))
}

// registries lists the user's registries, and the one that npm takes to stand for the main one.
func registries(settings []byte) []string {
	var all map[string]json.RawMessage
	_ = json.Unmarshal(settings, &all) // with none, only the default is admitted
	found := []string{"https://registry.npmjs.org/"}
	for key, value := range all {
		var url string
		if (key == "registry" || strings.HasSuffix(key, ":registry")) && json.Unmarshal(value, &url) == nil && url != "" {
			found = append(found, strings.TrimSuffix(url, "/")+"/")
		}
	}
	return found
}

type npmPackage struct {
	Version, Resolved string
	Link              bool
	Workspaces        json.RawMessage
	Overrides         json.RawMessage

	Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string
}

// checkNpmSources refuses manifests that would send npm anywhere but to a registry.
func checkNpmSources(texts map[string]string, registries []string) error {
	var lock struct{ Packages map[string]npmPackage }
	if err := json.Unmarshal([]byte(texts[npmLock]), &lock); err != nil || lock.Packages == nil {
		return errors.Join(fmt.Errorf("%s is not a lock file of npm 7 or later", npmLock), err)
	}
	packages := map[string]npmPackage{}
	for dir, p := range lock.Packages {
		if packages[dir] = p; dir != "" && !filepath.IsLocal(dir) {
			return fmt.Errorf("%s names %s, outside the repository", npmLock, dir)
		}
	}
	for name, text := range texts {
		var p npmPackage
		if name != npmLock && json.Unmarshal([]byte(text), &p) == nil {
			packages[name] = p
		} else if name == "package.json" {
			return errors.New("package.json cannot be read")
		}
	}
	for name, p := range packages {
		known := p.Resolved == "" || p.Link && filepath.IsLocal(p.Resolved)
		for _, registry := range registries {
			known = known || strings.HasPrefix(p.Resolved, registry)
		}
		specs := []string{p.Version}
		for _, group := range []map[string]string{p.Dependencies, p.DevDependencies, p.OptionalDependencies, p.PeerDependencies} {
			for _, spec := range group {
				specs = append(specs, spec)
			}
		}
		for _, spec := range append(specs, leaves(p.Overrides)...) {
			if alias, ok := strings.CutPrefix(spec, "npm:"); ok {
				spec = alias[strings.LastIndexByte(alias, '@')+1:]
			}
			if known && (strings.ContainsAny(spec, ":/") || strings.HasPrefix(spec, ".")) {
				known, p.Resolved = false, spec
			}
		}
		if !known || strings.Contains(string(p.Workspaces), "..") {
			return fmt.Errorf("%s needs %s, which is not from a configured registry; run npm ci yourself if you trust it", cmp.Or(name, npmLock), cmp.Or(p.Resolved, string(p.Workspaces)))
		}
	}
	return nil
}

// leaves returns the strings in nested objects.
func leaves(value json.RawMessage) (found []string) {
	var text string
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &text) == nil {
		return []string{text}
	}
	_ = json.Unmarshal(value, &object) // anything else names no package
	for _, inner := range object {
		found = append(found, leaves(inner)...)
	}
	return found
}
