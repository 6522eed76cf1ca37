package rust

import (
	"os"
	"strings"
	"testing"

	"wintermute/internal/pipeline/lang/langtest"
	"wintermute/internal/pipeline/toolchain"
)

func TestCargoLearnsOfSourcesButNotOfTokens(t *testing.T) {
	home, crates := t.TempDir(), t.TempDir()
	settings := `
		source.crates-io.replace-with = "mirror"
		source.mirror.registry = "sparse+https://mirror.example/"
		source.folder.directory = "` + crates + `"
		source.login.registry = "sparse+https://me:secret@login.example/"
		registry.token = "secret"
		registries.work = {index = "sparse+https://work.example/", token = "secret"}
		env.KEY = "secret"`
	if err := os.WriteFile(home+"/config.toml", []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	tree := langtest.Tree(t, nil)
	k := langtest.Kit(t, tree, tree)
	setup := toolchain.Setup{Mounts: langtest.Must(sourceMounts(k, home))}
	got := langtest.Shell(t, k, setup, "cd "+crates+" && cat "+cargoHome+"/config.toml")
	for _, want := range []string{"replace-with", "mirror.example", "work.example", crates} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is missing in:\n%s", want, got)
		}
	}
	if strings.Contains(got, "secret") {
		t.Errorf("a secret is in:\n%s", got)
	}
}

func TestAnIndexWithATokenInItsPathStaysOutOfTheJail(t *testing.T) {
	const plain = "sparse+https://example.org/repository/crates.io-index-mirror/"
	for address, want := range map[string]string{
		plain: plain, "sparse+https://example.org/" + strings.Repeat("aB3", 6) + "/acme/cargo/": "",
	} {
		if got := withoutSecret(address); got != want {
			t.Errorf("%s: got %q", address, got)
		}
	}
}
