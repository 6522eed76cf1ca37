package rust

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/toolchain"
)

const cargoHome = "/wintermute/cargo"

// rustTools is one toolchain.
type rustTools struct {
	toolchain.Setup
	sysroot string
}

// Setup returns the toolchain, and the crates that the user's Cargo has downloaded. It downloads nothing.
func (Language) Setup(k *toolchain.Kit) (toolchain.Setup, error) {
	tools, err := toolchain.Once(k, facts.Name, findRust)
	return tools.Setup, err
}

// need says how to get a component that the toolchain lacks.
func (t rustTools) need(component string) error {
	if toolchain.Exists(t.sysroot + "/bin/cargo-" + strings.TrimPrefix(component, "rust")) {
		return nil
	}
	return fmt.Errorf("%s is not installed; run: rustup component add %s", component, component)
}

func findRust(ctx context.Context, k *toolchain.Kit) (rustTools, error) {
	name, err := installedToolchain(ctx, k.Head)
	if err != nil {
		return rustTools{}, err
	}
	host := sandbox.Host{Env: []string{"RUSTUP_AUTO_INSTALL=0"}}
	if name != "" {
		host.Env = append(host.Env, "RUSTUP_TOOLCHAIN="+name)
	}
	// This sees through rustup's proxies.
	out, err := host.Output(ctx, "rustc", "--print", "sysroot")
	if err != nil {
		return rustTools{}, fmt.Errorf("cannot find Rust; install it with rustup, and put it on PATH (%w)", err)
	}
	t := rustTools{sysroot: strings.TrimSpace(string(out))}
	t.Path = []string{t.sysroot + "/bin"}
	t.Install = "cargo fetch"
	t.Env = []string{
		"CARGO_HOME=" + cargoHome, "CARGO_NET_OFFLINE=true", "CARGO_TERM_COLOR=never", "CARGO_INCREMENTAL=0",
		// Outside the checkout, so that nothing of it is taken for an agent's work.
		"CARGO_TARGET_DIR=/tmp/target",
	}
	for _, part := range []string{"bin", "lib", "libexec"} {
		if dir := filepath.Join(t.sysroot, part); toolchain.Exists(dir) && !toolchain.IsSystemPath(dir) {
			t.Mounts = append(t.Mounts, sandbox.Mount{Source: dir})
		}
	}
	// The rest of Cargo's home holds tokens.
	home, _ := os.UserHomeDir()
	home = cmp.Or(os.Getenv("CARGO_HOME"), home+"/.cargo")
	crates, err := crateSetup(ctx, k, home)
	t.Mounts = append(t.Mounts, crates.Mounts...)
	t.Download = crates.Download
	return t, err
}

// installedToolchain returns rustup's name for the toolchain that a tree asks for, or "" for the default.
// A tree chooses only among those that are installed: its file could also name a program of its own.
func installedToolchain(ctx context.Context, tree git.Tree) (string, error) {
	texts, err := tree.Texts(ctx, "rust-toolchain", "rust-toolchain.toml")
	text := strings.TrimSpace(cmp.Or(texts["rust-toolchain"], texts["rust-toolchain.toml"]))
	var file struct{ Toolchain struct{ Channel string } }
	if toml.Unmarshal([]byte(text), &file) != nil {
		file.Toolchain.Channel = text // the older form is the name alone
	}
	channel := file.Toolchain.Channel
	if _, missing := sandbox.LookPath("rustup"); err != nil || channel == "" || missing != nil {
		return "", err
	}
	out, err := sandbox.Host{}.Output(ctx, "rustup", "toolchain", "list")
	for line := range strings.Lines(string(out)) {
		name, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		// What follows is the machine's architecture, and not the date of a nightly.
		if rest, ok := strings.CutPrefix(name+"-", channel+"-"); ok && !strings.HasPrefix(rest, "20") {
			return name, nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("the toolchain %q is not installed; run: rustup toolchain install", channel))
}
