package rust

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/core/secret"
	"wintermute/internal/core/textfile"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/toolchain"
)

// sourceSettings are the part of Cargo's settings that says where crates come from. No token is among them.
type sourceSettings struct {
	Source     map[string]source   `toml:"source,omitempty"`
	Registries map[string]registry `toml:"registries,omitempty"`
}

type source struct {
	ReplaceWith   string `toml:"replace-with,omitempty"`
	Registry      string `toml:"registry,omitempty"`
	Directory     string `toml:"directory,omitempty"`
	LocalRegistry string `toml:"local-registry,omitempty"`
}

type registry struct {
	Index string `toml:"index,omitempty"`
}

// crateSetup shows the jail the crates in Cargo's home, and tells its Cargo of the user's mirrors, private registries
// and folders of crates. Without that it would not find what it has downloaded from them.
//
// Cargo names an index's folders by a hash of its address, so the jail needs the real one. An address that may hold a
// token is withheld, which the setup's Download reports if a crate is then missing.
func crateSetup(ctx context.Context, k *toolchain.Kit, home string) (toolchain.Setup, error) {
	text, _ := textfile.Read(filepath.Join(home, "config.toml"), git.MaxText) // most people have none
	var settings sourceSettings
	_ = toml.Unmarshal([]byte(text), &settings)                 // the user's own Cargo reports what is not valid
	own, _ := k.Head.Texts(ctx, lockFile, ".cargo/config.toml") // what cannot be read lets no address in
	withheld := settings.withholdSecrets(own[lockFile] + own[".cargo/config.toml"])
	folders := settings.resolveFolders(home)

	public, err := toml.Marshal(settings)
	if err != nil {
		return toolchain.Setup{}, err
	}
	config, err := fileMount(k, "config.toml", string(public))
	if err != nil {
		return toolchain.Setup{}, err
	}
	downloads, err := downloadMounts(k, home, slices.Collect(maps.Values(withheld)))
	setup := toolchain.Setup{Mounts: slices.Concat(downloads, folders, []sandbox.Mount{config})}
	manifest, _ := k.Head.Texts(ctx, "Cargo.toml") // without it, only a mirror counts
	maps.DeleteFunc(withheld, func(setting, _ string) bool {
		return settings.isUnused(setting, manifest["Cargo.toml"])
	})
	if len(withheld) > 0 {
		setup.Download = fmt.Errorf("the address of %s in Cargo's config.toml may hold a token, so the jail does "+
			"not get it. Move the token to credentials.toml or, if there is none, commit the setting in "+
			".cargo/config.toml", strings.Join(slices.Sorted(maps.Keys(withheld)), " and "))
	}
	return setup, err
}

// isUnused reports whether a setting is a registry that neither a manifest nor a mirror names.
func (s sourceSettings) isUnused(setting, manifest string) bool {
	name, isRegistry := strings.CutPrefix(setting, "registries.")
	isMirror := slices.ContainsFunc(slices.Collect(maps.Values(s.Source)), func(entry source) bool {
		return entry.ReplaceWith == name
	})
	return isRegistry && !isMirror && !strings.Contains(manifest, name)
}

// withholdSecrets replaces each address that may hold a credential by one with no crates, so that the settings stay
// valid. It returns their hosts, by the settings' names. An address in the project's own files is no secret from it.
func (s sourceSettings) withholdSecrets(ownFiles string) (hosts map[string]string) {
	hosts = map[string]string{}
	public := func(name, address string) string {
		if !mayHoldSecret(address) || strings.Contains(ownFiles, address) {
			return address
		}
		hosts[name] = hostOf(address)
		return "sparse+https://withheld.invalid/" + url.PathEscape(name) + "/"
	}
	for name, entry := range s.Source {
		entry.Registry = public("source."+name, entry.Registry)
		s.Source[name] = entry
		if entry == (source{}) {
			delete(s.Source, name)
		}
	}
	for name, entry := range s.Registries {
		s.Registries[name] = registry{public("registries."+name, entry.Index)}
	}
	return hosts
}

// mayHoldSecret reports whether the address of an index has a login, a query, or a path with what looks like a token.
func mayHoldSecret(address string) bool {
	parsed, err := url.Parse(address)
	return err != nil || parsed.User != nil || parsed.RawQuery != "" || len(secret.KeysInPath(parsed.Path)) > 0
}

// hostOf returns the host of an address, or "" if it cannot be read. That then stands for every host.
func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Hostname())
}

// resolveFolders makes the paths of the folders of crates absolute, and returns their mounts.
func (s sourceSettings) resolveFolders(home string) (mounts []sandbox.Mount) {
	for name, entry := range s.Source {
		for _, folder := range []*string{&entry.Directory, &entry.LocalRegistry} {
			if *folder != "" && !filepath.IsAbs(*folder) {
				*folder = filepath.Join(filepath.Dir(home), *folder)
			}
			if toolchain.Exists(*folder) && !toolchain.IsSystemPath(*folder) {
				mounts = append(mounts, sandbox.Mount{Source: *folder})
			}
		}
		s.Source[name] = entry
	}
	return mounts
}

// downloadMounts returns what Cargo has downloaded, less all that came from some hosts.
func downloadMounts(k *toolchain.Kit, home string, hiddenHosts []string) (mounts []sandbox.Mount, err error) {
	if dir := filepath.Join(home, "git"); toolchain.Exists(dir) {
		mounts = append(mounts, sandbox.Mount{Source: dir, Target: cargoHome + "/git"})
	}
	all := sandbox.Mount{Source: filepath.Join(home, "registry"), Target: cargoHome + "/registry"}
	if !toolchain.Exists(all.Source) {
		return mounts, nil
	}
	var configs []sandbox.Mount
	folders, _ := fs.Glob(os.DirFS(all.Source), "*/*-*") // such as index/HOST-HASH; the pattern is valid
	for _, folder := range folders {
		isHidden := slices.ContainsFunc(hiddenHosts, func(host string) bool {
			return strings.HasPrefix(filepath.Base(folder), host)
		})
		if isHidden {
			all.Hide = append(all.Hide, folder)
		} else if toolchain.Exists(filepath.Join(all.Source, folder, "config.json")) {
			// The real one says where to download, often with a token. Offline, Cargo only wants one to be there.
			config, failure := fileMount(k, "registry/"+folder+"/config.json", `{"dl": "https://withheld.invalid"}`)
			configs = append(configs, config)
			err = errors.Join(err, failure)
		}
	}
	return slices.Concat(mounts, []sandbox.Mount{all}, configs), err
}

// fileMount returns the mount of a file with a text, at a path in the jail's Cargo home.
func fileMount(k *toolchain.Kit, path, text string) (sandbox.Mount, error) {
	file, err := k.Cached(toolchain.Digest("cargo-sources", text), func(file string) error {
		return os.WriteFile(file, []byte(text), 0o644) //nolint:gosec // a jail's user reads it; the parent is private
	})
	return sandbox.Mount{Source: file, Target: cargoHome + "/" + path}, err
}
