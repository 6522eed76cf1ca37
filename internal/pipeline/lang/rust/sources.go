package rust

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"wintermute/internal/core/sandbox"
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

// sourceMounts tells the jail's Cargo of the user's mirrors, private registries and folders of crates. Without that
// it would not find what it has downloaded from them.
func sourceMounts(k *toolchain.Kit, home string) (mounts []sandbox.Mount, err error) {
	text, _ := textfile.Read(filepath.Join(home, "config.toml"), git.MaxText) // most people have none
	var settings sourceSettings
	if toml.Unmarshal([]byte(text), &settings) != nil || len(settings.Source)+len(settings.Registries) == 0 {
		return nil, nil //nolint:nilerr // the user's own Cargo reports settings that are not valid
	}
	for name, s := range settings.Source {
		s.Registry = withoutSecret(s.Registry)
		for _, folder := range []*string{&s.Directory, &s.LocalRegistry} {
			if *folder != "" && !filepath.IsAbs(*folder) {
				*folder = filepath.Join(filepath.Dir(home), *folder)
			}
			if toolchain.Exists(*folder) && !toolchain.IsSystemPath(*folder) {
				mounts = append(mounts, sandbox.Mount{Source: *folder})
			}
		}
		settings.Source[name] = s
		if s == (source{}) {
			delete(settings.Source, name)
		}
	}
	for name, r := range settings.Registries {
		settings.Registries[name] = registry{withoutSecret(r.Index)}
	}
	public, err := toml.Marshal(settings)
	if err != nil {
		return nil, err
	}
	file, err := k.Cached(toolchain.Digest("cargo-sources", string(public)), func(file string) error {
		return os.WriteFile(file, public, 0o644) //nolint:gosec // a jail's user reads it; the parent is private
	})
	return append(mounts, sandbox.Mount{Source: file, Target: cargoHome + "/config.toml"}), err
}

// withoutSecret returns the address of an index, or "" if it may hold a credential.
func withoutSecret(address string) string {
	parsed, err := url.Parse(strings.TrimPrefix(address, "sparse+"))
	if err != nil || parsed.User != nil || parsed.RawQuery != "" || hasToken(parsed.Path) {
		return ""
	}
	return address
}

// hasToken reports whether a path has a segment that looks random. Some registries take their token there.
func hasToken(path string) bool {
	for segment := range strings.SplitSeq(path, "/") {
		isLowerCaseWords := strings.Trim(segment, "abcdefghijklmnopqrstuvwxyz") == ""
		if len(segment) >= 16 && !strings.ContainsAny(segment, "-._") && !isLowerCaseWords {
			return true
		}
	}
	return false
}
