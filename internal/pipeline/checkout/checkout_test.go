package checkout_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/sandbox"
	"wintermute/internal/core/tool"
	"wintermute/internal/pipeline/checkout"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/pipeline/pipelinetest"
	"wintermute/internal/pipeline/scope"
	"wintermute/internal/pipeline/script"
	"wintermute/internal/pipeline/toolchain"
	"wintermute/internal/testkit/jailtest"
)

type desk struct {
	*checkout.Checkout
	t    *testing.T
	repo gittest.Repo
}

func newDesk(t *testing.T, files gittest.Files) desk {
	t.Parallel()
	repo := gittest.New(t, files)
	tree := pipelinetest.Must(repo.Tree(t.Context(), "HEAD"))
	kit := toolchain.New(t.Context(), tree, tree, t.TempDir(), sandbox.Limits{})
	return desk{pipelinetest.Must(checkout.New(t.Context(),
		checkout.Options{Tree: tree, Scope: scope.Source, Kit: kit, Scratch: t.TempDir()})), t, repo}
}

// expect calls a tool, whose result or refusal must hold the wanted text.
func (d desk) expect(want, name string, arguments ...string) {
	d.t.Helper()
	var result tool.Result
	for _, connector := range d.Connectors() {
		for _, t := range connector.Tools {
			if t.Name() != name {
				continue
			}
			step, err := t.Plan(&tool.Turn{ResultBytes: 8000},
				json.RawMessage(script.Call(name, arguments...).Calls[0].Arguments))
			if err == nil {
				result, err = step.Run(d.t.Context())
			}
			if err != nil {
				result = tool.Text(protocol.Model, refusal.From(err).JSON())
			}
		}
	}
	if got := (protocol.Message{Parts: result.Parts}).Text(); !strings.Contains(got, want) {
		d.t.Errorf("%s %q gave %q, want %q", name, arguments, got, want)
	}
}

// commit returns the commit of what was written, and its files with their modes.
func (d desk) commit() (commit, listing string) {
	head := d.repo.Git("rev-parse", "HEAD")
	commit = pipelinetest.Must(d.repo.Repo.Write(d.t.Context(),
		git.Draft{
			Parent: head, From: head, Files: d.Close(), Author: "A <a@example.com>", Time: time.Now(), Message: "x",
		}))
	return commit,
		strings.Join(strings.Fields(d.repo.Git("-c", "core.quotePath=false", "ls-tree", "-r",
			"--format=%(objectmode):%(path)", commit)), " ")
}

func TestEdit(t *testing.T) {
	d := newDesk(t, gittest.Files{"dos.txt": "\ufeffone\r\ntwo\r\ntwo\r\n"})
	edit := func(want, name, before, after string) {
		t.Helper()
		d.expect(want, "edit_file", "path", name, "old_text", before, "new_text", after)
	}
	edit("2 times", "dos.txt", "two", "2")
	edit("is not in", "dos.txt", "three", "3")
	edit("not_found", "none.txt", "a", "b")
	edit("at line 1", "/wintermute/src/./dos.txt", "one\ntwo", "1\n2")
	d.expect("Wrote", "write_file", "path", "bin/größe", "content", "#!/bin/sh\n")
	d.expect("#!/bin/sh", "read_file", "path", "bin/größe")
	d.expect("tool_failed", "write_file", "path", "dos.txt/x", "content", "")
	d.expect("outside_workspace", "write_file", "path", "../x", "content", "")
	commit, listing := d.commit()
	got := d.repo.Git("cat-file", "blob", commit+":dos.txt")
	if got != "\ufeff1\r\n2\r\ntwo\r" || listing != "100755:bin/größe 100644:dos.txt" {
		t.Errorf("got %q in %s", got, listing)
	}
}

func TestWhatACommandLeaves(t *testing.T) {
	jailtest.Need(t)
	d := newDesk(t, gittest.Files{
		".gitignore": "*.log\n", "a": "a", "b/c": "c", "d": "d", "e": "e", "link": "-> b", "tests/t": "t",
	})
	run := func(want, command string) {
		t.Helper()
		d.expect(want, "run_command", "command", command)
	}
	run("changed: a, b/c", "mv a a2; mkdir a; mv b/c a/c; rmdir b; echo b > b; chmod +x d")
	run("not kept: e: only regular", "rm e; mkfifo e pipe; ln -s /etc/passwd out; rm link; mkdir link; touch link/x")
	run("compiled program", "cp /bin/true program; mkdir __pycache__; touch x.log __pycache__/x ':(top)x'")
	run("larger than", "head -c 5000000 /dev/zero > large")
	run("not kept: d: it stays", "mv d tests/moved")
	run("changed: a/t", "echo mine > a/t")
	run("changed: a/t", "rm a/t; echo other > tests/t")
	run("t\n[exit status 0]", "cat tests/t; test ! -e x.log")
	run("exit status 7", "exit 7")
	_, listing := d.commit()
	if listing != "100644:.gitignore 100644:a/c 100644:a2 100644:b 100755:d 100644:e 120000:link 100644:tests/t" {
		t.Errorf("got %s", listing)
	}
}

func TestAChangeThatIsUndoneMakesNoCommit(t *testing.T) {
	d := newDesk(t, gittest.Files{"a": "a"})
	d.expect("Wrote", "write_file", "path", "a", "content", "b")
	d.expect("Wrote", "write_file", "path", "a", "content", "a")
	if commit, _ := d.commit(); commit != d.repo.Git("rev-parse", "HEAD") {
		t.Errorf("got the commit %s", commit)
	}
}
