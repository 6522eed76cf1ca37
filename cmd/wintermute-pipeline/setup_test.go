package main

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
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/pipeline/scan/pinned"
	"wintermute/internal/testkit/jailtest"
)

// serveScanner pins one scanner, which a registry on loopback has. It returns the count of downloads.
func serveScanner(t *testing.T) *atomic.Int32 {
	var content bytes.Buffer
	compressed := gzip.NewWriter(&content)
	archive := tar.NewWriter(compressed)
	must(0, errors.Join(archive.AddFS(fstest.MapFS{"package/ast-grep": {Data: []byte("program")}}), archive.Close(),
		compressed.Close()))
	var downloads atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_, _ = w.Write(content.Bytes())
	}))
	t.Cleanup(registry.Close)
	t.Setenv("NPM_CONFIG_REGISTRY", registry.URL)

	scanner, all := pinned.AstGrep, pinned.All
	digest := fmt.Sprintf("%x", sha256.Sum256(content.Bytes()))
	scanner.Builds = map[string]pinned.Build{runtime.GOOS + "/" + runtime.GOARCH: {Path: "/a.tgz", Digest: digest}}
	pinned.All = []pinned.Program{scanner}
	t.Cleanup(func() { pinned.All = all })
	return &downloads
}

func TestReviewInstallsTheScannersOnlyOnARunner(t *testing.T) {
	jailtest.Need(t)
	downloads := serveScanner(t)
	repo := gittest.New(t, files{"README.md": "Old\n"})
	repo.Commit(files{"README.md": "New\n"})
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "XDG_") || name == "WINTERMUTE_HOME" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	for _, step := range []struct {
		onRunner  string
		downloads int32
	}{{"", 0}, {"true", 1}, {"true", 1}} {
		t.Setenv("GITHUB_ACTIONS", step.onRunner)
		var out bytes.Buffer
		cmd := reviewCommand()
		cmd.SetOut(&out)
		cmd.SetArgs([]string{"--repo", repo.Dir, "--base", "HEAD~1", "--no-model", "--json"})
		must(0, cmd.ExecuteContext(t.Context()))
		if !bytes.HasPrefix(out.Bytes(), []byte("{")) {
			t.Errorf("more than JSON is printed: %s", &out)
		}
		isInstalled := pinned.AstGrep.IsInstalled(must(cacheDir()))
		if downloads.Load() != step.downloads || isInstalled != (step.downloads > 0) {
			t.Errorf("with %+v: %d downloads, installed %v", step, downloads.Load(), isInstalled)
		}
	}
}
