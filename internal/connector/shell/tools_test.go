package shell_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"wintermute/internal/core/broker"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/store"
	"wintermute/internal/testkit/assistanttest"
	"wintermute/internal/testkit/jailtest"
	"wintermute/internal/testkit/testenv"
)

func TestAVirtualEnvironmentAndAFolderOfToolsAreReadOnly(t *testing.T) {
	jailtest.Need(t)
	w := assistanttest.New(t)
	python := testenv.Need(t, "python3")
	if exec.CommandContext(t.Context(), python, "-m", "venv", "--without-pip", w.Dir+"/venv").Run() != nil {
		testenv.Missing(t, "Python's venv module")
	}
	libraries, _ := filepath.Glob(w.Dir + "/venv/lib/*/site-packages")
	w.Write(strings.TrimPrefix(libraries[0], w.Dir)+"/pandas/__init__.py", "print('imported')")
	w.Write("venv/bin/activate", "export KEY=hunter2")
	w.Write("tools/.env", "KEY=hunter2")
	w.Check(os.Chmod(w.Write("tools/greet", "#!/bin/sh\necho greeted"), 0o755)) //nolint:gosec // a program
	w.Open("[commands]\ntools = ['../venv', '../tools']")
	run := func(command string) string { return w.Result("run_command", "command", command) }
	w.Contains(run("python3 -c 'import pandas'; greet"), "imported", "greeted")
	w.Contains(string(w.LastRequest().Body), ", pandas")
	w.Contains(run("touch "+w.Dir+"/venv/x"), "Read-only")
	w.Lacks(run("cat "+w.Dir+"/venv/bin/activate "+w.Dir+"/tools/.env"), "hunter2")
}

func TestAFetchedTableBecomesAChartWithNoCard(t *testing.T) {
	w, run := open(t, "")
	found := run(`python3 -c 'import importlib.util as u; assert u.find_spec("matplotlib")'`)
	if strings.Contains(found, "exit status") {
		testenv.Missing(t, "matplotlib")
	}
	w.Pages.HandleFunc("/tides.csv", func(out http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(out, "1,3\n2,5\n")
	})
	out := w.Say("Chart "+w.Site+"/tides.csv",
		assistanttest.Tool("web_fetch", "url", w.Site+"/tides.csv", "save_as", "tides.csv"),
		assistanttest.Tool("run_command", "command", `python3 -c "import logging; logging.disable()
import numpy, matplotlib.pyplot as p
p.plot(*numpy.loadtxt('tides.csv', delimiter=',').T); p.savefig('tides.png')"`),
		assistanttest.Tool("send_file", "path", "tides.png"))
	w.Equal("what the command printed", w.Model.Requests()[2].Last().Text, "(empty)")
	path, err := w.File(out.Undoable[0].Ref)
	w.Check(err)
	chart, _ := os.ReadFile(path)
	w.Equal("the chart", http.DetectContentType(chart), "image/png")
	w.Equal("cards", len(w.Owner.Cards), 0)
}

func TestASavedFileStaysInTheScratchFolder(t *testing.T) {
	w, run := open(t, "")
	w.Pages.HandleFunc("/data", func(out http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(out, "\x1f\x8b\x00\x00")
	})
	save := func(name string) string {
		w.Say("Get "+w.Site+"/data", assistanttest.Tool("web_fetch", "url", w.Site+"/data", "save_as", name))
		return w.LastRequest().Last().Text
	}
	run("ln -s " + w.Dir + "/notes out; ln -s " + w.Dir + "/notes/todo.md link")
	w.Contains(save("link"), "Saved 4 bytes")
	w.Contains(save("../a"), "invalid_arguments")
	w.Contains(save("out/todo.md"), "error")
	w.Equal("the owner's file", run("cat /workspace/notes/todo.md"), "Buy milk.")
}

func TestCommandsFindAnAttachmentAsItCame(t *testing.T) {
	w, run := open(t, "")
	var parts []protocol.Part
	for name, content := range map[string]string{"plain.csv": "a,1\n", "../Preise ä.csv": "caf\xe9;1\r\n"} {
		part, err := w.Attach(t.Context(), name, strings.NewReader(content))
		w.Check(err)
		parts = append(parts, part)
	}
	out, err := w.Turn(t.Context(), broker.Request{Conversation: "chat", Parts: parts})
	w.Check(err)
	w.Equal("the files", run("cat attachments/plain.csv; od -An -tx1 'attachments/Preise ä.csv'"),
		"a,1\n 63 61 66 e9 3b 31 0d 0a")
	stored, err := store.Read(w.Store, func(tx *store.Tx) ([]protocol.Message, error) {
		return tx.Messages(out.Conversation, 0, 2, 1)
	})
	w.Check(err)
	w.Equal("bytes stored twice", len(stored[0].Parts[0].Original)+len(stored[0].Parts[1].Original), 0)
}
