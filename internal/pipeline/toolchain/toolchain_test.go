package toolchain

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/sandbox"
	"wintermute/internal/sandbox/jailtest"
	"wintermute/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func zipped(files map[string]string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, text := range files {
		must(fmt.Fprint(must(archive.Create(name)), text))
	}
	must(0, archive.Close())
	return out.String()
}

func tarred(files map[string]string) string {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for name, text := range files {
		must(0, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text)), Mode: 0o644}))
		must(fmt.Fprint(archive, text))
	}
	must(0, errors.Join(archive.Close(), compressed.Close()))
	return out.String()
}

// registry serves files by the last part of their paths, and counts requests.
func registry(t *testing.T, files map[string]string) (string, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); files[path.Base(r.URL.Path)] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, files[path.Base(r.URL.Path)])
	}))
	t.Cleanup(server.Close)
	return server.URL, &requests
}

func tree(t *testing.T, files gittest.Files) git.Tree {
	return must(gittest.New(t, files).Tree(t.Context(), "HEAD"))
}

func kit(t *testing.T, head, locks git.Tree) *Kit {
	return New(t.Context(), head, locks, t.TempDir(), sandbox.Limits{})
}

func jailed(t *testing.T, k *Kit, s Setup, script string) string {
	t.Helper()
	jailtest.Need(t)
	if s.Download != nil {
		t.Fatal(s.Download)
	}
	return must(k.Jail(t.TempDir(), sandbox.Writable, s).Run(t.Context(), nil, "sh", "-c", script)).Text()
}

func TestOnlyApprovedModulesAreAskedFor(t *testing.T) {
	proxy, requests := registry(t, map[string]string{
		"v1.0.0.info": `{"Version": "v1.0.0"}`, "v1.0.0.mod": "module dep.test/x\n",
		"v1.0.0.zip": zipped(map[string]string{"dep.test/x@v1.0.0/x.go": "package x"}),
	})
	modules := t.TempDir() + "/mod"
	t.Cleanup(func() { Remove(modules) })
	t.Setenv("GOPROXY", proxy)
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", modules)
	base := tree(t, gittest.Files{"go.mod": "module demo\ngo 1.24\n", "go.sum": ""})
	head := tree(t, gittest.Files{"go.mod": "module demo\ngo 1.24\ntoolchain go1.999.0\nrequire dep.test/x v1.0.0\n", "go.sum": ""})
	if must(kit(t, head, base).GoRun()); requests.Load() != 0 {
		t.Fatalf("%d requests for a module that was not approved", requests.Load())
	}
	k := kit(t, head, head)
	if got := jailed(t, k, must(k.GoRun()), "cd $GOMODCACHE/dep.test/x@*; cat x.go; touch $GOMODCACHE/new 2>&- && echo writable"); got != "package x" {
		t.Errorf("got %q", got)
	}
}

func TestWithoutDirect(t *testing.T) {
	for list, want := range map[string]string{"a,direct": "a", "a|b|direct,c": "a|b", "direct": "off", "a,off": "a,off"} {
		if got := withoutDirect(list); got != want {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
}

func TestWheelsButNoSourceDistributions(t *testing.T) {
	testenv.Need(t, "pip3")
	ran := t.TempDir() + "/ran"
	index, _ := registry(t, map[string]string{
		"dep": `<html><a href="/dep-1.0-py3-none-any.whl">dep</a>`, "source": `<html><a href="/source-1.0.tar.gz">source</a>`,
		"dep-1.0-py3-none-any.whl": zipped(map[string]string{
			"dep.py": "print('imported')", "dep-1.0.dist-info/RECORD": "", "dep-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n",
			"dep-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		}),
		"source-1.0.tar.gz": tarred(map[string]string{"source-1.0/setup.py": "open('" + ran + "', 'w')"}),
	})
	t.Setenv("PIP_CONFIG_FILE", "/dev/null")
	t.Setenv("PIP_NO_CACHE_DIR", "1")
	t.Setenv("PIP_INDEX_URL", index)
	head := tree(t, gittest.Files{"requirements.txt": "dep==1.0  # why\r\n"})
	k := kit(t, head, head)
	if got := jailed(t, k, must(k.Python()), "python -c 'import dep'"); got != "imported" {
		t.Errorf("got %q", got)
	}
	head = tree(t, gittest.Files{"requirements.txt": "source==1.0\n"})
	if err := must(kit(t, head, head).Python()).Download; err == nil || !strings.Contains(err.Error(), "No matching distribution") || exists(ran) {
		t.Errorf("a source distribution: %v", err)
	}
}

func TestOnlyPinsAreKept(t *testing.T) {
	got := pinned(map[string]string{"requirements.txt": `--index-url https://other.test
-e .
a @ https://other.test/a.whl
b>=1
c==1 --no-binary c
c==1; os_name == "x" --config-settings a=b
d[x]==1.0 ; python_version < "3.12" \
    --hash=sha256:ab
e==2
`})
	if want := "d[x]==1.0 ; python_version < \"3.12\"\ne==2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNpmRunsNoScripts(t *testing.T) {
	testenv.Need(t, "npm")
	ran := t.TempDir() + "/ran"
	scripts := `"scripts": {"postinstall": "touch ` + ran + `"}`
	url, _ := registry(t, map[string]string{"dep.tgz": tarred(map[string]string{
		"package/package.json": `{"name": "dep", "version": "1.0.0", ` + scripts + `}`, "package/index.js": "console.log('required')",
	})})
	t.Setenv("npm_config_registry", url)
	t.Setenv("npm_config_update_notifier", "false")
	t.Setenv("npm_config_cache", t.TempDir())
	head := tree(t, gittest.Files{
		".npmrc": "ignore-scripts=false\n", "package.json": `{"dependencies": {"dep": "1.0.0"}, ` + scripts + `}`,
		npmLock: `{"lockfileVersion": 3, "packages": {"": {"dependencies": {"dep": "1.0.0"}},
			"node_modules/dep": {"version": "1.0.0", "hasInstallScript": true, "resolved": "` + url + `/dep.tgz"}}}`,
	})
	k := kit(t, head, head)
	if got := jailed(t, k, must(k.Node()), `node -e 'require("dep")'; touch node_modules/.cache/x; touch node_modules/x 2>&- && echo writable`); got != "required" || exists(ran) {
		t.Errorf("got %q; a script ran: %v", got, exists(ran))
	}
}

func TestNpmSources(t *testing.T) {
	for entry, allowed := range map[string]bool{
		`{"resolved": "https://registry.test/a.tgz", "dependencies": {"b": "npm:@c/d@^1"}}`: true,
		`{"resolved": "packages/a", "link": true}`:                                          true,
		`{"resolved": "../../home", "link": true}`:                                          false,
		`{"resolved": "https://registry.test.other.test/a.tgz"}`:                            false,
		`{"version": "git+ssh://other.test/a"}`:                                             false,
		`{"dependencies": {"b": "user/repo"}}`:                                              false,
		`{"overrides": {"b": {"c": "https://other.test/c.tgz"}}}`:                           false,
	} {
		err := checkNpmSources(map[string]string{npmLock: `{"packages": {"node_modules/a": ` + entry + `}}`}, []string{"https://registry.test/"})
		if (err == nil) != allowed {
			t.Errorf("%s: %v", entry, err)
		}
	}
}

func TestAChangeCannotBringItsOwnEnvironment(t *testing.T) {
	head := tree(t, gittest.Files{".venv/pyvenv.cfg": "home = /bin\n", "node_modules": "-> /etc"})
	for _, name := range []string{".venv", "node_modules"} {
		if dir := kit(t, head, head).untracked(t.Context(), name); dir != "" {
			t.Errorf("would mount %s", dir)
		}
	}
}
