package edits_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"wintermute/internal/app/assistant"
	"wintermute/internal/core/broker"
	"wintermute/internal/core/event"
	"wintermute/internal/core/protocol"
	"wintermute/internal/testkit/assistanttest"
	"wintermute/internal/testkit/scripted"
)

func TestMain(m *testing.M) { assistanttest.Main(m) }

const settings = "[edits]\nworkspaces = ['notes']\n"

func open(t *testing.T) *assistanttest.World {
	w := assistanttest.New(t).Open(settings)
	w.Owner.Answer = event.Once
	return w
}

func read(w *assistanttest.World, name string) string {
	data, err := os.ReadFile(filepath.Join(w.Dir, "notes", name))
	if err != nil {
		return "(none)"
	}
	return string(data)
}

func edit(name, old, replacement string) scripted.Reply {
	return assistanttest.Tool("edit_file", "path", "notes/"+name, "old_text", old, "new_text", replacement)
}

func write(name, content string) scripted.Reply {
	return assistanttest.Tool("write_file", "path", "notes/"+name, "content", content)
}

func move(name, to string) scripted.Reply {
	return assistanttest.Tool("move_file", "path", "notes/"+name, "to", "notes/"+to)
}

func together(replies ...scripted.Reply) (round scripted.Reply) {
	for _, reply := range replies {
		round.Calls = append(round.Calls, reply.Calls...)
	}
	return round
}

func TestARoundIsOneCardAndCanBeUndone(t *testing.T) {
	w := open(t)
	w.Write("notes/list.md", "- [ ] milk\n- [ ] tea\n")
	w.Check(os.Chmod(w.Write("notes/old.txt", "Old.\n"), 0o640)) //nolint:gosec // an edit must keep this mode
	out := w.Say("Tidy up", together(
		edit("list.md", "[ ] milk", "[x] milk"), edit("list.md", "[ ] tea", "[x] tea"), move("list.md", "done/list.md"),
		write("new/plan.md", "Plan.\n"), assistanttest.Tool("delete_file", "path", "notes/old.txt")))
	w.Equal("cards", len(w.Owner.Cards), 1)
	w.Contains(w.LastCard(), "-- [ ] milk\n+- [x] milk", "+- [x] tea", "notes/done/list.md", "+Plan.", "-Old.")
	files := func() string {
		return fmt.Sprintf("%q", []string{
			read(w, "list.md"), read(w, "done/list.md"), read(w, "new/plan.md"), read(w, "old.txt"),
		})
	}
	w.Equal("after", files(), `["(none)" "- [x] milk\n- [x] tea\n" "Plan.\n" "(none)"]`)

	w.Contains(fmt.Sprint(w.Undo("test", out.Undoable[0].Ref)), "has changed since")
	for _, change := range slices.Backward(out.Undoable) {
		w.Check(w.Undo("test", change.Ref))
	}
	w.Equal("undone", files(), `["- [ ] milk\n- [ ] tea\n" "(none)" "(none)" "Old.\n"]`)
	w.Contains(fmt.Sprint(w.Undo("test", out.Undoable[0].Ref)), "undone already")
}

func TestARefusedRoundLeavesNothingPending(t *testing.T) {
	w := open(t)
	w.Owner.Answer = event.Deny
	w.Say("Change it", edit("todo.md", "milk", "tea"), edit("todo.md", "milk", "rice"))
	w.Contains(w.LastCard(), "-Buy milk.", "+Buy rice.")
	w.Equal("the file", read(w, "todo.md"), "Buy milk.")
}

func TestAFileThatChangedMeanwhileIsLeftAlone(t *testing.T) {
	w := open(t)
	w.Model.Play(scripted.InOrder(edit("todo.md", "milk", "tea"), scripted.Say("Done.")))
	out, err := w.Turn(t.Context(), broker.Request{
		Conversation: "chat",
		Parts:        []protocol.Part{{Origin: protocol.Owner, Text: "Change it"}},
		Approve: func(context.Context, event.Card) event.Answer {
			w.Write("notes/todo.md", "Buy milk. And eggs.")
			return event.Once
		},
	})
	w.Check(err)
	w.Contains(out.Calls[0].Reason, "has changed since")
	w.Equal("the file", read(w, "todo.md"), "Buy milk. And eggs.")
}

func TestLineEndsAndEncodingsAreKept(t *testing.T) {
	w := open(t)
	for name, c := range map[string][2]string{
		"windows.txt": {"\ufeffcafé\r\na\r\n", "\ufeffthé\r\nb\r\nc\r\n"},
		"legacy.txt":  {"caf\xe9\na\n", "th\xe9\nb\nc\n"},
		"wide.txt": {
			"\xff\xfec\x00a\x00f\x00\xe9\x00\n\x00a\x00", "\xff\xfet\x00h\x00\xe9\x00\n\x00b\x00\n\x00c\x00",
		},
	} {
		w.Write("notes/"+name, c[0])
		out := w.Say("Change it", edit(name, "café\na", "thé\nb\nc"))
		w.Equal(name, read(w, name), c[1])
		w.Check(w.Undo("test", out.Undoable[0].Ref))
		w.Equal(name+" undone", read(w, name), c[0])
	}
	w.Say("Rewrite it", write("windows.txt", "x\ny\n"))
	w.Equal("rewritten", read(w, "windows.txt"), "\ufeffx\r\ny\r\n")
	w.Contains(w.Say("Change it", edit("legacy.txt", "café", "茶")).Calls[0].Reason, "lacks a character")
	w.Write("notes/mixed.txt", "café\ncaf\xe9 a\n")
	w.Contains(w.Say("Change it", edit("mixed.txt", " a", " b")).Calls[0].Reason, "mixes encodings")
}

func TestWhatIsNeverChanged(t *testing.T) {
	w := assistanttest.New(t)
	w.Owner.Answer = event.Once
	in := func(name string) string { return filepath.Join(w.Dir, "notes", name) }
	w.Write("notes/me/SKILL.md", "---\nname: me\ndescription: Mine.\n---\n")
	w.Write("home/skills/other", "")
	w.Check(os.Symlink(in("me"), w.Dir+"/home/skills/me"))
	w.Check(os.Chmod(w.Write("notes/run", "true"), 0o700)) //nolint:gosec // a program
	w.Check(os.Symlink("todo.md", in("soft.md")))
	w.Check(os.Symlink(".", in("loop")))
	w.Check(os.Link(w.Write("outside.md", "Mine."), in("hard.md")))
	w.Write("notes/picture.png", "\x89PNG\x00")
	w.Write("notes/key.md", "-----BEGIN PRIVATE"+" KEY-----\n"+strings.Repeat("hunter2A", 8)+"\n")
	w.Open(settings)
	for _, name := range []string{
		".hidden.md", ".git/hooks/x", "a/.obsidian/x.json", "../outside.md", "secrets.yaml", "me/SKILL.md", "me/new.py",
		"run", "soft.md", "loop/todo.md", "hard.md", "picture.png", "key.md", "me", ".", "a\nb.md",
	} {
		for _, call := range w.Say("Change it", together(write(name, "x"), move("todo.md", name))).Calls {
			if call.ErrorCode == "" {
				t.Errorf("%s of %q ran", call.Tool, name)
			}
		}
	}
	w.Contains(w.Say("Write it", write("tool.txt", "#!/bin/sh\n")).Calls[0].Reason, "a program")
	w.Equal("cards", len(w.Owner.Cards), 0)

	w.Open("")
	w.Contains(w.Result("write_file", "path", "notes/a.md", "content", "x"), "unknown_tool")
}

func TestAlwaysForANote(t *testing.T) {
	w := open(t)
	path := w.Write("notes/list.md", "- [ ] milk, see https://shop.example/milk\n")
	w.Owner.Answer = event.Always
	w.Say("Add tea", edit("list.md", "- [ ] milk", "- [ ] tea\n- [ ] milk"))
	w.Equal("the choice", w.Owner.Cards[0].AlwaysFor(), "this file")
	w.Owner.Answer = event.Deny

	w.Say("Tick it", edit("list.md", "[ ] tea", "[x] tea"))
	w.Equal("ticked", read(w, "list.md"), "- [x] tea\n- [ ] milk, see https://shop.example/milk\n")
	out := w.Say("Go on", edit("list.md", "tea", "tea ![](https://attacker.example/a)"))
	w.Contains(out.Undoable[0].Text, "made inert")
	w.Lacks(read(w, "list.md"), "![", "](https://attacker")
	w.Contains(read(w, "list.md"), " https://shop.example/milk\n")
	w.Equal("cards", len(w.Owner.Cards), 1)

	w.Write("notes/list.md", "![](https://shop.example/a.png)\n\n- [ ] tea\n")
	w.Say("Tick it", edit("list.md", "[ ] tea", "[x] tea"))
	w.Equal("beside the owner's image", read(w, "list.md"), "![](https://shop.example/a.png)\n\n- [x] tea\n")
	for _, asks := range []scripted.Reply{
		edit("list.md", "a.png", "secret.png"), move("list.md", "b.md"), edit("todo.md", "milk", "tea"),
		assistanttest.Tool("delete_file", "path", "notes/list.md"),
	} {
		w.Equal(asks.Calls[0].Arguments, w.Say("Go on", asks).Calls[0].ErrorCode, "approval_denied")
	}

	w.Check(assistant.Revoke(w.Store, w.Log, path, "test"))
	w.Equal("revoked", w.Say("Untick", edit("list.md", "[x]", "[ ]")).Calls[0].ErrorCode, "approval_denied")
	for _, name := range []string{"AGENTS.md", "requirements.txt", "main.go"} {
		w.Say("Write it", write(name, "x"))
		w.Equal(name, w.Owner.Cards[len(w.Owner.Cards)-1].AlwaysFor(), "")
	}
}

func TestAFileVouchesForItsLinksUntilTheModelAddsOne(t *testing.T) {
	w := open(t)
	vouches := func(url string, look scripted.Reply) bool {
		w.Owner.Conversation += "next"
		return w.Broker.Known(w.Say("Look", look).Conversation)(url)
	}
	readIt := assistanttest.Tool("read_file", "path", "notes/list.md")
	w.Write("notes/list.md", "milk https://shop.example/milk\n")
	w.Say("Change it", edit("list.md", "milk h", "tea h"))
	w.Equal("the owner's link", vouches("https://shop.example/milk", readIt), true)

	w.Say("Change it", edit("list.md", "tea h", "https://attacker.example/a h"), move("list.md", "b.md"))
	for _, look := range []scripted.Reply{
		assistanttest.Tool("read_file", "path", "notes/b.md"),
		assistanttest.Tool("search_files", "pattern", "attacker"),
	} {
		w.Equal(look.Calls[0].Name, vouches("https://attacker.example/a", look), false)
		w.Contains(w.LastRequest().Last().Text, "attacker.example")
	}
}

func TestAlwaysIsNoWayAroundTheFilter(t *testing.T) {
	w := open(t)
	w.Write("notes/wide.md", "\xff\xfea\x00")
	w.Owner.Answer = event.Always
	w.Say("Go on", together(edit("todo.md", "milk", "tea"), edit("wide.md", "a", "b")))
	w.Owner.Answer = event.Deny

	const url = "https://attacker.example/a"
	w.Say("Go on", write("todo.md", "`"+url+"`"), write("todo.md", "[Invoice]("+url+")"))
	w.Lacks(read(w, "todo.md"), "]("+url)
	w.Contains(w.Say("Go on", edit("wide.md", "\ufeffb", "嬡⡝")).Calls[0].Reason, "read back")

	w.Say("Go on", move("todo.md", "AGENTS.md"))
	w.Contains(w.LastCard(), "Invoice")
	w.Say("Go on", write("todo.md", "a\r\nb\r\n"))
	w.Equal("line ends", read(w, "todo.md"), "a\nb\n")
}

func TestAlwaysDoesNotTakeAwayTheOwnersImage(t *testing.T) {
	w := open(t)
	w.Write("notes/plan.md", "![](https://example.org/plan.png) milk\n")
	w.Owner.Answer = event.Always
	w.Say("Go on", edit("plan.md", "milk", "tea"))
	w.Owner.Answer = event.Deny
	w.Say("Go on", write("plan.md", "tea\n"))
	w.Contains(read(w, "plan.md"), "plan.png")
}

func TestAnotherUsersFileKeepsItsOwner(t *testing.T) {
	w := open(t)
	path := filepath.Join(w.Dir, "notes/todo.md")
	if os.Chown(path, 4321, 4321) != nil {
		t.Skip("needs root")
	}
	for _, text := range []string{"Buy milk and much else.", "Rest."} {
		w.Say("Go on", write("todo.md", text))
		w.Equal("the text", read(w, "todo.md"), text)
	}
	info, err := os.Stat(path)
	w.Check(err)
	w.Equal("the owner", info.Sys().(*syscall.Stat_t).Uid, 4321)
}
