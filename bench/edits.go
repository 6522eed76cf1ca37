package main

import (
	"fmt"
	"os"
	"strings"

	"wintermute/internal/testkit/scripted"
)

// lines returns a checklist of about that many bytes, whose first item is "milk".
func lines(seed, size int) string {
	var text strings.Builder
	text.WriteString("- [ ] milk\n")
	for i := seed * 1_000_000; text.Len() < size; i++ {
		text.WriteString("- [ ] " + sentence(i) + "\n")
	}
	return text.String()
}

// edits times whole turns on the web page, from the message over each card to the reply.
func edits(b *bench) {
	s := b.wintermute("edits", "[edits]\nworkspaces = ['notes']\n")
	d := b.serve(s)
	defer d.stop()
	turns := 0
	turn := func(rounds ...scripted.Reply) float64 {
		turns++
		b.model.Play(scripted.InOrder(append(rounds, scripted.Say(answer))...))
		t := b.openTab(d, fmt.Sprint("edits-", turns))
		return millis(func() { t.send("Tidy up") })
	}
	read := func(name string) string { return string(must(os.ReadFile(s.home + "/" + name))) }

	const callsPerRound = 16
	folders := []struct{ files, size int }{{1, 4000}, {1, 100_000}, {1, 1_000_000}, {16, 4000}, {160, 4000}}
	for _, folder := range folders {
		title := fmt.Sprintf("turn that edits %d files of %d KB", folder.files, folder.size/1000)
		b.report(title, "ms", b.few(func(int) float64 {
			rounds := make([]scripted.Reply, (folder.files-1)/callsPerRound+1)
			name := ""
			for i := range folder.files {
				name = fmt.Sprintf("notes/list-%d.md", i)
				write(s.home+"/"+name, lines(i, folder.size))
				arguments := fmt.Sprintf(`{"path":%q,"old_text":"[ ] milk","new_text":"[x] milk"}`, name)
				rounds[i/callsPerRound] = rounds[i/callsPerRound].And("edit_file", arguments)
			}
			took := turn(rounds...)
			expect(read(name), "[x] milk")
			return took
		}))
	}
	for _, size := range []int{3000, 30_000} {
		b.report(fmt.Sprintf("turn that replaces every line of %d KB", size/1000), "ms", b.few(func(int) float64 {
			write(s.home+"/notes/draft.md", lines(1, size))
			content := lines(2, size)
			took := turn(scripted.Call("write_file", fmt.Sprintf(`{"path":"notes/draft.md","content":%q}`, content)))
			expect(read("notes/draft.md"), content)
			return took
		}))
	}
}
