package pinned

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"
)

// packageOf returns an npm or a conda package whose bin/tool holds "program".
func packageOf(t *testing.T, name string) []byte {
	var content bytes.Buffer
	outer := zip.NewWriter(&content)
	var compressed io.WriteCloser = gzip.NewWriter(&content)
	stem, isConda := strings.CutSuffix(name, ".conda")
	if isConda {
		inner, _ := outer.Create("pkg-" + stem + ".tar.zst")
		compressed, _ = zstd.NewWriter(inner)
	}
	files := tar.NewWriter(compressed)
	err := errors.Join(files.AddFS(fstest.MapFS{"bin/tool": {Data: []byte("program")}}), files.Close(),
		compressed.Close())
	if isConda {
		err = errors.Join(err, outer.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}

func TestInstallTakesOnlyThePinnedPackage(t *testing.T) {
	for _, name := range []string{"tool-1.tgz", "tool-1.conda"} {
		served := packageOf(t, name)
		registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(served)
		}))
		t.Cleanup(registry.Close)
		cache := t.TempDir()
		p := Program{Name: "no-such-tool", Version: "1", registry: registry.URL, member: "bin/tool"}
		if err := p.Install(t.Context(), cache); !errors.Is(err, ErrNoBuild) {
			t.Errorf("without a build: %v", err)
		}

		p.Builds = map[string]Build{platform: {"/" + name, strings.Repeat("0", 64)}}
		if err := p.Install(t.Context(), cache); err == nil || p.IsInstalled(cache) {
			t.Errorf("%s is installed under another digest", name)
		}
		if _, err := p.Find(cache); err == nil {
			t.Error("a missing program is found")
		}

		p.Builds[platform] = Build{"/" + name, fmt.Sprintf("%x", sha256.Sum256(served))}
		if err := p.Install(t.Context(), cache); err != nil {
			t.Fatal(err)
		}
		setup, err := p.Find(cache)
		if err != nil {
			t.Fatal(err)
		}
		if program, _ := os.ReadFile(setup.Mounts[0].Source); string(program) != "program" {
			t.Errorf("%s gave %q", name, program)
		}
	}
}
