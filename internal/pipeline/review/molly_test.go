package review_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/pipeline/review"
	"wintermute/internal/testkit/testenv"
)

// mollyFinds checks Molly's findings that block, or else those that do not, each as "rule file".
func mollyFinds(t *testing.T, report *review.Report, blocking bool, want ...string) {
	t.Helper()
	var got []string
	for _, f := range report.Molly.Findings {
		if f.Blocks() == blocking {
			got = append(got, f.Rule+" "+f.File)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || len(report.Molly.Gaps) > 0 {
		t.Errorf("got %q, want %q\n%s", got, want, printed(report))
	}
}

// folder returns the files in one folder of testdata/molly.txtar.
func folder(name string) files {
	found := files{}
	for _, file := range must(txtar.ParseFile("testdata/molly.txtar")).Files {
		if path, ok := strings.CutPrefix(file.Name, name+"/"); ok {
			found[path] = string(file.Data)
		}
	}
	return found
}

func TestFlawsInEachLanguage(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, goProject)
	repo.Commit(folder("flawed"))
	mollyFinds(t, judge(t, repo, nil), true,
		"joined-sql store.go", "request-to-path web.py", "shell-command web.py", "unverified-tls web.py",
		"request-to-url web.js", "unverified-tls web.js", "expression-to-code .github/workflows/a.yml",
		"download-to-shell Dockerfile", "download-to-shell bin/install")
}

func TestSafeHandlersPass(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, goProject)
	repo.Commit(folder("safe"))
	mollyFinds(t, judge(t, repo, nil), true)
}

func TestAHandlerAndItsSinkInTwoScripts(t *testing.T) {
	sink := files{"lib/disk.ts": "import fs from 'fs'\nexport function load(name) { fs.readFileSync(name) }\n"}
	safeSink := files{"lib/disk.ts": strings.Replace(sink["lib/disk.ts"], "Sync(name)", "Sync(basename(name))", 1)}
	handler := files{"web.ts": "import { load } from './lib/disk.js'\napp.get('/', (req) => load(req.query.a))\n"}
	veto := []string{"request-to-path lib/disk.ts"}
	for name, test := range map[string]struct {
		base, change files
		want         []string
	}{
		"the handler is new":           {sink, handler, veto},
		"the sink loses its sanitiser": {with(handler, safeSink), sink, veto},
		"the sink has a sanitiser":     {safeSink, handler, nil},
		"the base has the flaw itself": {with(handler, sink), files{"web.ts": "\n" + handler["web.ts"]}, nil},
		"the old sink is in a new statement": {with(handler, sink), files{
			"lib/disk.ts": strings.Replace(sink["lib/disk.ts"], "{ fs.", "{ return fs.", 1),
		}, nil},
		"the change has settings of its own": {sink, with(handler, files{
			"sgconfig.yml": "languageGlobs: {html: ['*.ts']}\n", ".ignore": "*\n",
		}), veto},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gittest.New(t, test.base)
			repo.Commit(test.change)
			mollyFinds(t, judge(t, repo, nil), true, test.want...)
		})
	}
}

func TestAnOldFunctionIsJudgedAlikeWhateverFitsBesideTheChange(t *testing.T) {
	t.Parallel()
	store := "def find(name):\n    db.execute(f\"SELECT * FROM t WHERE name = '{name}'\")\n"
	caller := "from store import find\nfind('a')\n"
	repo := gittest.New(t, files{"store.py": store, "report.py": caller, "middle.py": "import store\n"})
	repo.Commit(files{"far.py": "import middle\n"})
	mollyFinds(t, judge(t, repo, nil), true)
}

func TestWhatTheCodeIsForDecides(t *testing.T) {
	t.Parallel()
	client := func(body string) string {
		return "package demo\n\nimport \"crypto/tls\"\n\nfunc Client(insecure, debug bool) (c *tls.Config) {\n" + body +
			"\treturn c\n}\n"
	}
	const off = " {\n\t\tc = &tls.Config{InsecureSkipVerify: true}\n\t}\n"
	repo := gittest.New(t, goProject)
	repo.Commit(files{
		"asked/a.go": client("\tif insecure" + off), "debug/a.go": client("\tif debug" + off),
		"after/a.go":   client("\tif insecure {\n\t\tprintln()\n\t}\n\tif debug" + off),
		"setting/a.go": client("\tc = &tls.Config{InsecureSkipVerify: insecure}\n"),
		"e2e/own/a.go": client("\tif debug" + off), "e2e/used/a.go": client("\tif debug" + off),
		"e2e/far/a.go": client("\tif debug" + off), "use_windows.go": "package demo\n\nimport _ \"demo/e2e/far\"\n",
		"cmd/speed-test/a.go": strings.Replace(client("\tif debug"+off), "demo", "main", 1) + "\nfunc main() {}\n",
		"use.go":              "package demo\n\nimport _ \"demo/e2e/used\"\n",
		"rendered.py":         "from markupsafe import Markup\nMarkup(render())\n",
		"filled.py":           "from markupsafe import Markup\nMarkup(f'<b>{name()}</b>')\n",
	})
	mollyFinds(t, judge(t, repo, nil), true, "G402 debug/a.go", "G402 after/a.go", "G402 e2e/used/a.go",
		"G402 e2e/far/a.go", "G402 cmd/speed-test/a.go",
		"S704 filled.py")
}

func TestAHelperOfTestsIsJudgedOnceItIsShipped(t *testing.T) {
	const client = "\n\nimport \"crypto/tls\"\n\nvar Config = &tls.Config{InsecureSkipVerify: true}\n"
	const user = "package main\n\nimport _ \"demo/internal/testutil\"\n\nfunc main() {}\n"
	helper := files{"internal/testutil/a.go": "package testutil" + client}
	programs := files{}
	for _, dir := range []string{"e2e-tests", "integration-tests/runner", "internal/testutil/fakeserver"} {
		programs[dir+"/main.go"], programs[dir+"/client.go"] = user, "package main"+client
	}
	shipped := files{"cmd/app/main.go": user}
	for name, test := range map[string]struct {
		base, change files
		want         []string
	}{
		"a program starts to use it": {helper, shipped, []string{"G402 internal/testutil/a.go"}},
		"one has used it before":     {with(helper, shipped), files{"cmd/other/main.go": user}, nil},
		"programs of tests use it":   {nil, with(helper, programs), nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gittest.New(t, with(goProject, test.base))
			repo.Commit(test.change)
			mollyFinds(t, judge(t, repo, nil), true, test.want...)
		})
	}
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	// These are put together so that this file holds none.
	password := "Tr0ub4" + "dor-x91"
	key := "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat("MC4CAQAwBQYDK2VwBCIEI", 4) +
		"\n-----END PRIVATE KEY-----\n"
	repo := gittest.New(t, files{"README.md": ""})
	repo.Commit(files{
		"app.ini": "url = postgres://app:" + password + "@db.internal/app\n", "server.key": key,
		"mail.ini": "pass = '" + password + "!'\n", "labels.ini": "password = 'Choose-your-password'\n",
		"testdata/a.key": key, "testdata/token.txt": token,
		"dev.ini": "url = postgres://app:" + "dev@localhost/app\n",
		"env.ini": "url = mysql://app:" + "${PASSWORD}@db.internal\n",
	})
	report := judge(t, repo, nil)
	mollyFinds(t, report, true, "password-in-url app.ini", "password-in-code mail.ini",
		"private-key server.key", "github-pat testdata/token.txt")
	mollyFinds(t, report, false, "private-key testdata/a.key", "password-in-url dev.ini")
	if strings.Contains(printed(report), password) {
		t.Error("the report shows the password")
	}
}

func TestAHashThatTheBaseUsesIsAdvice(t *testing.T) {
	hash := func(function, input string) string {
		return "package demo\n\nimport \"crypto/md5\"\n\nfunc " + function + "(" + input +
			" []byte) [16]byte { return md5.Sum(" + input + ") }\n"
	}
	for name, test := range map[string]struct {
		base  files
		input string
		want  []string
	}{
		"the base uses it": {files{"a.go": hash("A", "body")}, "content", nil},
		"it is new":        {nil, "content", []string{"G401 b.go"}},
		"for a cache":      {nil, "cacheKey", nil},
		"for a password":   {files{"a.go": hash("A", "body")}, "password", []string{"G401 b.go"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gittest.New(t, with(goProject, test.base))
			repo.Commit(files{"b.go": hash("B", test.input)})
			mollyFinds(t, judge(t, repo, nil), true, test.want...)
		})
	}
}

func TestAHashIsJudgedByItsFunction(t *testing.T) {
	t.Parallel()
	inGo := func(header string) string {
		return "package demo\n\nimport \"crypto/md5\"\n\nfunc " + header + " {\n\th := md5.New()\n\th.Reset()\n}\n"
	}
	inPython := func(header, variable string) string {
		return "import hashlib\ndef " + header + ":\n    " + variable + " = hashlib.md5(email).hexdigest()[:8]\n"
	}
	repo := gittest.New(t, with(goProject, files{"old.go": inGo("Old()")}))
	repo.Commit(files{
		"a.go": inGo("HashPassword(password string)"), "b.go": inGo("AssignChecksum(body string)"),
		"a.py": inPython("forgot(email)", "reset_code"), "b.py": inPython("avatar_url(email)", "name"),
	})
	mollyFinds(t, judge(t, repo, nil), true, "G401 a.go", "S324 a.py")
}

func TestGoThatEmbedsWhatIsBuiltLaterIsScanned(t *testing.T) {
	const ui = `package ui

import (
	"embed"
	"os"
)

//go:embed build/*
var Built embed.FS

//go:embed dist
var Empty embed.FS

// These would be the same key if text in a string were taken for a directive.
var _ = map[string]int{"//go:embed": 1, "//GO:embed": 2}

func Load(name string) ([]byte, error) { return os.ReadFile(name) }
`
	handler := func(argument string) files {
		return files{"web/web.go": `package web

import (
	"net/http"

	"example.com/site/ui"
)

func Serve(_ http.ResponseWriter, r *http.Request) { _, _ = ui.Load(` + argument + ") }\n"}
	}
	module := files{"go.mod": "module example.com/site\n\ngo 1.27\n", "ui/dist/.gitkeep": ""}
	embedder := files{"ui/ui.go": ui}
	flawed, veto := handler(`r.FormValue("name")`), []string{"request-to-path ui/ui.go"}
	for name, test := range map[string]struct {
		base, change files
		want         []string
	}{
		"a safe importer":                {embedder, handler(`"index.html"`), nil},
		"a flaw in the importer":         {embedder, flawed, veto},
		"a flaw in the file that embeds": {flawed, embedder, veto},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gittest.New(t, with(module, test.base))
			repo.Commit(test.change)
			mollyFinds(t, judge(t, repo, nil), true, test.want...)
		})
	}
	t.Run("an error in the code is still a gap", func(t *testing.T) {
		t.Parallel()
		repo := gittest.New(t, module)
		repo.Commit(files{"ui/ui.go": ui + "\nvar _ = undeclared\n"})
		if report := judge(t, repo, nil); report.Molly.Verdict != review.Incomplete {
			t.Errorf("the report is:\n%s", printed(report))
		}
	})
}

func TestMinifiedSourceIsLabelled(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, files{"README.md": ""})
	repo.Commit(files{"a.js": strings.Repeat("f(a,b);", 20_000), "b.js": "f(a, b)\n", "c.js": "// Nothing.\n"})
	report := judge(t, repo, nil)
	if unread := report.Molly.Unscanned; len(unread) != 1 || unread[0].File != "a.js" || report.Molly.Gaps != nil {
		t.Errorf("the report is:\n%s", printed(report))
	}
}

func TestAMissingScannerNamesSetup(t *testing.T) {
	bin := t.TempDir()
	for _, program := range []string{"git", "bwrap"} {
		if err := os.Symlink(testenv.Need(t, program), bin+"/"+program); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	t.Setenv("VIRTUAL_ENV", "")
	repo := gittest.New(t, files{"README.md": ""})
	repo.Commit(files{"a.js": "f()\n", "b.py": "f()\n"})
	molly := judgeWithWhatIsInstalled(t, repo, nil).Molly
	if molly.Verdict != review.Incomplete || len(molly.Gaps) != 2 {
		t.Fatalf("%+v", molly)
	}
	for _, gap := range molly.Gaps {
		if !strings.Contains(gap.Remedy, "wintermute-pipeline setup") {
			t.Errorf("%+v", gap)
		}
	}
}
