package node

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/lang/langtest"
	"wintermute/internal/pipeline/toolchain"
	"wintermute/internal/pipeline/toolchain/registrytest"
	"wintermute/internal/testkit/testenv"
)

func TestNpmRunsNoScripts(t *testing.T) {
	testenv.Need(t, "npm")
	ran := t.TempDir() + "/ran"
	scripts := `"scripts": {"postinstall": "touch ` + ran + `"}`
	npm := langtest.Registry(t)
	npm.Npm("dep", "console.log('required')", scripts)
	head := langtest.Tree(t, gittest.Files{
		".npmrc": "ignore-scripts=false\n", "package.json": `{"dependencies": {"dep": "1.0.0"}, ` + scripts + `}`,
		npmLock: `{"lockfileVersion": 3, "packages": {"": {"dependencies": {"dep": "1.0.0"}},
			"node_modules/dep": {"version": "1.0.0", "hasInstallScript": true,
				"resolved": "` + npm.URL + `/dep.tgz"}}}`,
	})
	k := langtest.Kit(t, head, head)
	got := langtest.Shell(t, k, langtest.Must(Language{}.Setup(k)),
		`node -e 'require("dep")'; touch node_modules/.cache/x; touch node_modules/x 2>&- && echo writable`)
	if got != "required" || toolchain.Exists(ran) {
		t.Errorf("got %q; a script ran: %v", got, toolchain.Exists(ran))
	}
}

func TestAddNpm(t *testing.T) {
	testenv.Need(t, "npm")
	ran := t.TempDir() + "/ran"
	scripts := `"scripts": {"postinstall": "touch ` + ran + `"}`
	langtest.Registry(t).Npm("dep", "", scripts)
	tree := langtest.Tree(t, gittest.Files{"package.json": "{" + scripts + "}"})
	locks := langtest.Must(Language{}.AddDependency(t.Context(), lang.Dependency{Name: "dep", Version: "1.0.0"}, tree))
	if !strings.Contains(string(locks["package.json"].Content), `"1.0.0"`) ||
		!strings.Contains(string(locks[npmLock].Content), "node_modules/dep") || toolchain.Exists(ran) {
		t.Errorf("got %s; a script ran: %v", locks, toolchain.Exists(ran))
	}
}

func TestAnApprovedPackageSendsNpmToNoOtherHost(t *testing.T) {
	testenv.Need(t, "npm")
	elsewhere := registrytest.Start(t)
	elsewhere.Npm("other", "", `"private": false`)
	langtest.Registry(t).Npm("dep", "", `"dependencies": {"other": "`+elsewhere.URL+`/other.tgz"}`)
	tree := langtest.Tree(t, gittest.Files{"package.json": "{}"})
	_, err := Language{}.AddDependency(t.Context(), lang.Dependency{Name: "dep", Version: "1.0.0"}, tree)
	if err == nil || elsewhere.Asked() != "" {
		t.Errorf("got %v, and the other host was asked for %q", err, elsewhere.Asked())
	}
}

func TestNpmSources(t *testing.T) {
	for entry, allowed := range map[string]bool{
		`{"resolved": "https://registry.test/a.tgz", "dependencies": {"b": "npm:@c/d@^1"}}`: true,
		`{"resolved": "packages/a", "link": true}`:                                          true,
		`{"resolved": "../../home", "link": true}`:                                          false,
		`{"resolved": "https://registry.test.other.test/a.tgz"}`:                            false,
		`{"version": "git+ssh://other.test/a"}`:                                             false,
		`{"resolved": "https://other.test/a.tgz", "Resolved": ""}`:                          false,
		`{"resolved": "file:a.tgz", "Link": true}`:                                          false,
		`{"resolved": "https://registry.test/a.tgz", "hasShrinkwrap": true}`:                false,
		`{"name": "https://other.test/a.tgz?", "version": "1.0.0"}`:                         false,
		`{"dependencies": {"b": "user/repo"}}`:                                              false,
		`{"overrides": {"b": {"c": "https://other.test/c.tgz"}}}`:                           false,
	} {
		err := checkNpmSources(map[string]string{npmLock: `{"packages": {"node_modules/a": ` + entry + `}}`},
			[]string{"https://registry.test/"})
		if (err == nil) != allowed {
			t.Errorf("%s: %v", entry, err)
		}
	}
	if checkNpmSources(map[string]string{
		npmLock: `{"packages": {}}`, "w/package.json": `{"version": 1, "dependencies": {"b": "user/repo"}}`,
	}, nil) == nil {
		t.Error("a field of the wrong type hides a workspace's dependencies")
	}
}

func TestNpmThatDoesNotIgnoreScripts(t *testing.T) {
	bin := t.TempDir()
	careless := "#!/bin/sh\nfor a; do shift; [ \"$a\" = --ignore-scripts ] || set -- \"$@\" \"$a\"; done\nexec " +
		testenv.Need(t, "npm") + ` "$@"`
	if err := os.WriteFile(bin+"/npm", []byte(careless), 0o700); err != nil { //nolint:gosec // a program
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	langtest.Registry(t)
	head := langtest.Tree(t, gittest.Files{
		"package.json": `{"workspaces": ["w"]}`, "w/package.json": `{"scripts": {"prepare": "touch ` + bin + `/ran"}}`,
		npmLock: `{"lockfileVersion": 3, "packages": {"": {"workspaces": ["w"]}, "w": {}, "node_modules/w": ` +
			`{"resolved": "w", "link": true}}}`,
	})
	if _, err := installNode(t.Context(), langtest.Kit(t, head, head)); err != nil || toolchain.Exists(bin+"/ran") {
		t.Errorf("%v; a script ran: %v", err, toolchain.Exists(bin+"/ran"))
	}
}

func TestNpmsOwnRegistryIsAdmittedBesideAMirror(t *testing.T) {
	testenv.Need(t, "npm")
	t.Setenv("npm_config_registry", "http://mirror.example")
	found, err := registries(t.Context())
	if err != nil || !slices.Contains(found, "http://mirror.example/") ||
		!strings.HasPrefix(found[len(found)-1], "https://") {
		t.Error(found, err)
	}
}

func TestRunnersCanWriteAndTheUsersModulesStayAsTheyAre(t *testing.T) {
	testenv.Need(t, "node")
	head := langtest.Tree(t, gittest.Files{"package.json": "{}"})
	modules := head.Repo.Dir + "/node_modules"
	const vitest = ".pnpm/vitest"
	installed := fstest.MapFS{
		vitest + "/dist/vendor/a.js": {Data: []byte("read ")}, ".modules.yaml": {Data: []byte("all")},
		"vitest":  {Data: []byte(vitest), Mode: fs.ModeSymlink},
		"outside": {Data: []byte(t.TempDir()), Mode: fs.ModeSymlink},
	}
	if err := os.CopyFS(modules, installed); err != nil {
		t.Fatal(err)
	}
	list := func() []string {
		return append(langtest.Must(filepath.Glob(modules+"/*")), langtest.Must(filepath.Glob(modules+"/*/*/*/*/*"))...)
	}
	before := list()
	k := langtest.Kit(t, head, head)
	got := langtest.Shell(t, k, langtest.Must(Language{}.Setup(k)), `exec 2>&1; cd node_modules
		touch "$CACHE_DIR/x" .vite-temp/x vitest/dist/x vitest/dist/vendor/x
		cat vitest/dist/vendor/a.js .modules.yaml
		for file in x .modules.yaml vitest/dist/vendor/a.js; do touch $file 2>&- && echo $file is writable; done
		[ -e outside ] && echo a link leads out`)
	if got != "read all" || !slices.Equal(list(), before) {
		t.Errorf("got %q, and %q for %q", got, list(), before)
	}
}

func TestYarnsTableLeadsToItsArchivesByTheShortestPath(t *testing.T) {
	testenv.Need(t, "node")
	head := langtest.Tree(t, gittest.Files{"package.json": "{}", "yarn.lock": ""})
	home := t.TempDir()
	global, deep := home+"/yarn", home+"/a/b/c/d"
	if err := errors.Join(os.MkdirAll(filepath.Dir(deep), 0o700), os.Rename(head.Repo.Dir, deep)); err != nil {
		t.Fatal(err)
	}
	head.Repo.Dir = deep
	t.Setenv("YARN_GLOBAL_FOLDER", global)
	const table = `exports.location = "../../../../yarn/cache/a.zip"; exports.virtual = "/5/yarn/cache/a.zip"`
	err := errors.Join(
		os.CopyFS(global, fstest.MapFS{"cache/a.zip": {Data: []byte("archive")}}),
		os.CopyFS(head.Repo.Dir, fstest.MapFS{pnpTable: {Data: []byte(table)}}))
	if err != nil {
		t.Fatal(err)
	}
	k := langtest.Kit(t, head, head)
	got := langtest.Shell(t, k, langtest.Must(Language{}.Setup(k)), `node --print '
		const {location, virtual} = require("./.pnp.cjs");
		[fs.readFileSync(location), path.relative(".", location) === location, virtual].join()' 2>&1`)
	if strings.TrimSpace(got) != "archive,true,/3/yarn/cache/a.zip" {
		t.Errorf("got %q", got)
	}
}
