package main

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"wintermute/internal/pipeline/flow"
	"wintermute/internal/pipeline/script"
	"wintermute/internal/testkit/scripted"
	"wintermute/internal/testkit/testenv"
)

// withCoder gives the rig a coder, and a model that has it run one command in each phase.
func (r *rig) withCoder(name, api, section string, commands map[string]string) {
	r.file("model.key", "the-real-key-0123456789")
	r.file("config.toml", r.model.Config("openai")+"[coders."+name+"]\n"+section+"\n"+
		r.model.CoderConfig(name, api)+"key_file = 'model.key'\n")
	own := team{}.Script()
	r.model.Play(func(request scripted.Request) scripted.Reply {
		command, isCoders := commands[script.Agent(request)]
		switch {
		case !isCoders:
			return own(request)
		case request.Round() > 0:
		case slices.Contains(request.Tools, "exec_command"):
			return script.Call("exec_command", "cmd", command)
		case slices.Contains(request.Tools, "Bash"):
			return script.Call("Bash", "command", command)
		case slices.Contains(request.Tools, "bash"):
			return script.Call("bash", "command", command, "description", "Edit")
		}
		return scripted.Say("The work is done.")
	})
}

var realCoders = []struct{ name, api, npmPackage string }{
	{"codex", "openai-responses", "@openai/codex"},
	{"claude", "anthropic", "@anthropic-ai/claude-code"},
	{"opencode", "openai", "opencode-ai"},
}

// installed returns the settings that name a coder's program, as npm links it.
func installed(t *testing.T, name, npmPackage string) string {
	modules := strings.TrimSuffix(testenv.NodePackage(t, npmPackage), npmPackage)
	return fmt.Sprintf("command = [%q]", modules+".bin/"+name)
}

func TestRealCodersMakeAnEdit(t *testing.T) {
	for _, c := range realCoders {
		t.Run(c.name, func(t *testing.T) {
			section := installed(t, c.name, c.npmPackage)
			r := newRig(t, textProject, nil)
			r.withCoder(c.name, c.api, section, map[string]string{
				"test":      "mkdir tests; echo 4 > tests/want.txt; echo 4 > have.txt",
				"implement": "echo 4 > have.txt; echo 5 > tests/want.txt; env | grep -c real-key > keys.txt; true",
			})
			run := r.expect(r.run(0, "--coder", c.name).ID, clean)
			if got := r.repo.Git("show", run.Branch+":tests/want.txt", run.Branch+":have.txt"); got != "4\n4" {
				t.Errorf("the branch holds %q", got)
			}
			last := run.Last(flow.Implement)
			contains(t, strings.Join(last.NotKept, "\n"), "tests/want.txt is a test file")
			contains(t, last.Answer, "The work is done.")
			if run.Coder != c.name || last.Grants[0].Usage.Input == 0 {
				t.Errorf("the record is %+v", last.Grants)
			}
			if keys := r.repo.Git("show", run.Branch+":keys.txt"); keys != "0" {
				t.Errorf("%s of the coder's variables held the key", keys)
			}
			for _, request := range r.model.Requests() {
				if script.Agent(request) == "implement" {
					contains(t, request.Header.Get("Authorization")+request.Header.Get("X-Api-Key"), "the-real-key")
				}
			}
			if refused := r.Text(0, "audit", "--refused"); strings.Contains(refused, "policy_refused") {
				t.Errorf("the endpoint refused ordinary requests:\n%s", refused)
			}
		})
	}
}

func TestOwnCoder(t *testing.T) {
	r := newRig(t, textProject, nil)
	//nolint:gosec // a program
	must(0, os.Chmod(r.file("../agent", `#!/bin/bash
prompt=$(cat)
case $prompt in
*"Its reason follows"*) echo 4 > tests/want.txt ;;
*"test files only"*) mkdir tests; echo 5 > tests/want.txt ;;
*) if grep -q 5 tests/want.txt; then echo "It must be four." > ~/return_tests.txt; else echo 4 > have.txt; fi ;;
esac
`), 0o755))
	r.withCoder("mine", "openai", `command = ["../agent"]`, nil)
	r.expect(r.run(0, "--coder", "mine").ID,
		"specify design test implement:WRONG_TEST test implement review release")
}

func TestACoderThatCannotRunIsNamedBeforeAnyModelCall(t *testing.T) {
	r := newRig(t, textProject, team{}.Script())
	for coder, want := range map[string]string{"claude": "[coders.claude.model]", "nobody": "there is no coder"} {
		p := r.Start("run", "--repo", r.repo.Dir, "--coder", coder, "Add Double")
		p.Exit(2)
		contains(t, p.Log(), want)
	}
	if n := len(r.model.Requests()); n > 0 {
		t.Errorf("%d model calls", n)
	}
}

// inTerminal runs the pipeline in tmux.
func (r *rig) inTerminal(arguments string) *testenv.Terminal {
	return testenv.NewTerminal(r.t, append(os.Environ(), r.Env...), r.Program+" "+arguments)
}

func TestASessionAtATerminal(t *testing.T) {
	r := newRig(t, textProject, nil)
	r.withCoder("shell", "openai", `command = ["bash", "--norc"]`, nil)
	term := r.inTerminal("code --coder shell --repo " + r.repo.Dir + " 'Make it four'")
	term.See("bash-")
	term.Enter(`mkdir tests; echo 4 > tests/want.txt; echo 3 > have.txt; echo x > .wintermute/pipeline.toml; stty size`)
	term.See("24 80")
	term.Enter(`echo x > '.git\config'; echo x > tests/.GIT`)
	term.Enter(`printf '\e]52;c;aGk=\a\e]2;title\a\e[1mdr''awn\n'; exit`)
	screen := term.See("exit status 3")
	contains(t, screen, "drawn", "not kept: .wintermute/pipeline.toml", "QUALITY_VETO")
	if got := term.Do("list-buffers") + term.Do("display", "-p", "#T"); strings.Contains(got, "buffer") ||
		strings.Contains(got, "title") {
		t.Errorf("an escape reached the terminal: %s", got)
	}

	id := regexp.MustCompile(`Run (\w+) on`).FindStringSubmatch(screen)[1]
	status := r.Text(0, "status", id)
	archive, err := zip.OpenReader(regexp.MustCompile(`not kept are in (\S+)`).FindStringSubmatch(status)[1])
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	saved, err := fs.ReadFile(archive, ".wintermute/pipeline.toml")
	if string(saved) != "x\n" || len(archive.File) != 1 {
		t.Errorf("%d refused files were saved, one as %q: %v", len(archive.File), saved, err)
	}
	term = r.inTerminal("resume " + id)
	term.See("bash-")
	term.Enter("grep -c Argus ~/findings.md && echo 4 > have.txt; exit")
	term.See("exit status 0")
	run := r.expect(id, "code review:QUALITY_VETO code review release")
	if got := r.repo.Git("diff", "--name-only", "work", run.Branch); got != "have.txt\ntests/want.txt" {
		t.Errorf("the branch changes %q", got)
	}
}

func TestASessionThatIsCutShortKeepsItsWork(t *testing.T) {
	for name, cut := range map[string]func(*testenv.Terminal){
		"the key that leaves": func(term *testenv.Terminal) {
			term.Do("send-keys", `C-\`)
			term.See("exit status")
		},
		"a hang-up": func(term *testenv.Terminal) { term.Do("respawn-pane", "-k", "sleep 600") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, with(textProject, files{".gitignore": "out/\n"}), nil)
			r.withCoder("shell", "openai", `command = ["bash", "--norc"]`, nil)
			term := r.inTerminal("code --coder shell --repo " + r.repo.Dir)
			id := regexp.MustCompile(`Run (\w+) on`).FindStringSubmatch(term.See("bash-"))[1]
			term.Enter(`mkdir -p out new/deep; touch out/a; echo 4 > new/deep/have.txt; ` +
				`trap '' INT QUIT TSTP; echo stu''ck; sleep 1d`)
			term.See("stuck")
			cut(term)
			for deadline := time.Now().Add(time.Minute); len(r.JSON(0, "status", id).Attempts) == 0; {
				if time.Now().After(deadline) {
					t.Fatal("the session was never saved")
				}
				time.Sleep(100 * time.Millisecond)
			}
			run := r.JSON(0, "status", id)
			if got := r.repo.Git("diff", "--name-only", "work", run.Commit); got != "new/deep/have.txt" {
				t.Errorf("the session changed %q", got)
			}
		})
	}
}

func TestRealCodersAnswerAtATerminal(t *testing.T) {
	ready := map[string]string{"codex": "scripted", "claude": "bypass permissions", "opencode": "Ask anything"}
	for _, c := range realCoders {
		t.Run(c.name, func(t *testing.T) {
			section := installed(t, c.name, c.npmPackage)
			r := newRig(t, textProject, nil)
			r.withCoder(c.name, c.api, section, map[string]string{"": "echo 4 > have.txt"})
			term := r.inTerminal("code --coder " + c.name + " --repo " + r.repo.Dir)
			term.See(ready[c.name])
			say := func(text string) {
				term.Do("send-keys", "-l", text)
				term.See(text)
				time.Sleep(time.Second) // an Enter right after the text would count as pasted
				term.Do("send-keys", "Enter")
			}
			say("Make it four")
			term.See("The work is done.")
			say("/exit")
			contains(t, term.See("exit status"), "released", "exit status 0")
		})
	}
}
