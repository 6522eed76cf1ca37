package rust_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"wintermute/internal/pipeline/checks"
	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/pipeline/lang/langtest"
	"wintermute/internal/pipeline/lang/rust"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/toolchain"
	"wintermute/internal/testkit/jailtest"
	"wintermute/internal/testkit/testenv"
)

// uuid stands for a token.
const uuid = "0f8fad5b-d9cb-469f-a165-70867728950e"

// startMirror serves a sparse index with the crate "left" under any path. Its downloads have the token in theirs.
func startMirror(t *testing.T) string {
	var crate bytes.Buffer
	zipped := gzip.NewWriter(&crate)
	archive := tar.NewWriter(zipped)
	err := archive.AddFS(fstest.MapFS{
		"left-1.0.0/Cargo.toml": {Mode: 0o644, Data: []byte("[package]\nname = 'left'\nversion = '1.0.0'\n")},
		"left-1.0.0/src/lib.rs": {Mode: 0o644},
		"left-1.0.0":            {Mode: os.ModeDir | 0o755},
		"left-1.0.0/src":        {Mode: os.ModeDir | 0o755},
	})
	if err := errors.Join(err, archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(nil)
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "config.json":
			fmt.Fprintf(w, `{"dl": "http://%s/%s"}`, server.Listener.Addr(), uuid)
		case "left":
			fmt.Fprintf(w, `{"name":"left","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`,
				sha256.Sum256(crate.Bytes()))
		default:
			_, _ = w.Write(crate.Bytes())
		}
	})
	server.Start()
	t.Cleanup(server.Close)
	return "sparse+" + server.URL
}

func TestAMirrorsTokenStaysOutOfTheJail(t *testing.T) {
	jailtest.Need(t)
	cargo := testenv.Need(t, "cargo")
	const manifest = "[package]\nname = 'a'\nedition = '2021'\n"
	for name, test := range map[string]struct {
		path, dependency      string
		isCommitted, isMissed bool
	}{
		"only its downloads have one":     {path: "ContosoEngineering", dependency: "left = '1'"},
		"its address has one":             {path: uuid, dependency: "left = '1'", isMissed: true},
		"the project needs nothing of it": {path: uuid},
		"the project has the same address": {
			path: "crates-io-mirror-2027", dependency: "left = '1'", isCommitted: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			t.Setenv("CARGO_HOME", home)
			settings := "source.crates-io.replace-with = 'mirror'\n" +
				"source.mirror.registry = '" + startMirror(t) + "/" + test.path + "/'\n"
			if err := os.WriteFile(home+"/config.toml", []byte(settings), 0o600); err != nil {
				t.Fatal(err)
			}
			base := gittest.Files{"Cargo.toml": manifest + "[dependencies]\n" + test.dependency, "src/lib.rs": ""}
			if test.isCommitted {
				base[".cargo/config.toml"] = settings
			}
			repo := gittest.New(t, base)
			repo.Commit(gittest.Files{"src/lib.rs": "#[test]\nfn a() {}\n"})
			fetch := exec.CommandContext(t.Context(), cargo, "fetch", "--config", "http.proxy=''")
			fetch.Dir = repo.Dir
			if out, err := fetch.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}

			change := langtest.Must(project.Load(t.Context(), repo.Repo, "", ""))
			kit := langtest.Kit(t, change.After, change.After)
			outcome := langtest.Must(checks.TestAgainstBase(t.Context(), checks.Job{
				Change: change, Kit: kit, Scratch: t.TempDir(),
				Begin: func(string) func(string, bool) { return func(string, bool) {} },
			}))
			missing := fmt.Sprint(checks.SetUpError(outcome.Missing))
			if len(outcome.Findings) > 0 || (outcome.Passed == 0) != test.isMissed ||
				strings.Contains(missing, "source.mirror") != test.isMissed || strings.Contains(missing, uuid) {
				t.Errorf("%+v", outcome)
			}
			setup := toolchain.Setup{Mounts: langtest.Must(rust.Language{}.Setup(kit)).Mounts}
			if found := langtest.Shell(t, kit, setup, "grep -rl "+uuid+" /wintermute/cargo"); found != "" {
				t.Errorf("the token is in %s", found)
			}
		})
	}
}
