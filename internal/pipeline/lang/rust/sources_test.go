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
	setup := toolchain.Setup{Mounts: langtest.Must(crateSetup(t.Context(), k, home)).Mounts}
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
	for path, want := range map[string]bool{
		"repository/crates.io-index-mirror":           false,
		"QKzmvRTxwbLPhgtd/acme/repo/cargo":            true,
		"ContosoEngineering/_packaging/f/Cargo/index": false,
		"artifactory/api/cargo/cargo-virtual-v2":      false,
		strings.Repeat("aB3", 6) + "/acme/cargo":      true,
		strings.Repeat("aB3_", 4) + "/acme/cargo":     true,
		"0f8fad5b-d9cb-469f-a165-70867728950e/cargo":  true,
	} {
		if mayHoldSecret("sparse+https://example.org/"+path+"/") != want {
			t.Errorf("%s: got the opposite", path)
		}
	}
}
