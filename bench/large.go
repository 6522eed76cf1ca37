package main

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"wintermute/internal/app/assistant"
	"wintermute/internal/app/config"
	"wintermute/internal/app/parts"
	"wintermute/internal/core/audit"
	"wintermute/internal/core/store"
	"wintermute/internal/testkit/scripted"
)

// sentence returns made-up words whose frequencies fall off as those of a language do.
func sentence(seed int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 1)) //nolint:gosec // made-up text
	zipf, words := rand.NewZipf(random, 1.1, 2, 50_000), make([]string, 6+random.IntN(10))
	for i := range words {
		for n := zipf.Uint64() + 20; n > 0; n /= 20 {
			words[i] += []string{
				"ka", "lo", "mi", "ter", "un", "sa", "ve", "dor", "pi", "an", "ro", "gel", "bu", "ne", "fi", "ost",
				"ha", "ju", "wen", "ce",
			}[n%20]
		}
	}
	return strings.Join(words, " ") + "."
}

// seed fills a subject's store.
func (s *subject) seed(fill func(*store.Tx, *assistant.Assistant) error) {
	a := must(assistant.Open(must(parts.Load(config.HomeAt(s.home+"/state"))), assistant.Options{}))
	defer a.Close()
	check(a.Store.Update(func(tx *store.Tx) error { return fill(tx, a) }))
}

// toolTurn times `ask` with one tool call, whose result must hold want.
func (b *bench) toolTurn(s *subject, text, tool, arguments, want string) float64 {
	b.model.Play(scripted.InOrder(scripted.Call(tool, arguments), scripted.Say(answer)))
	took := b.run(s, answer, s.ask(text)...)
	expect(b.model.Requests()[1].Last().Text, want)
	return took
}

// pages times a whole turn that fetches a page.
func pages(b *bench) {
	var page strings.Builder
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, page.String())
	}))
	defer site.Close()
	s := b.wintermute("pages", fmt.Sprintf("[web]\nallow_private = [%q]\n", site.Listener.Addr()))
	page.WriteString("<!doctype html><title>Report</title><nav><a href=/>Home</a></nav><article>")
	for _, size := range []int{50e3, 500e3, 5e6} {
		for i := 0; page.Len() < size; i++ {
			fmt.Fprintf(&page, "<h2>%s</h2><p>%s <a href=/%d>%s</a> <b>%s</b></p><ul><li>%[2]s</ul>", sentence(i),
				sentence(i+1), i, sentence(i+2), sentence(i+3))
		}
		b.report(fmt.Sprintf("turn that fetches a page of %d KB", size/1000), "ms", b.few(func(int) float64 {
			return b.toolTurn(s, "Read "+site.URL, "web_fetch", fmt.Sprintf(`{"url":%q}`, site.URL), sentence(1))
		}))
	}
}

// files times a whole turn that searches a workspace, against ripgrep where that is installed, and
// one that runs a command beside it.
func files(b *bench) {
	s := b.wintermute("files", "")
	made := 0
	for _, n := range []int{10_000, 100_000} {
		for ; made < n; made++ {
			var text strings.Builder
			for line := range 20 {
				text.WriteString(sentence(made%997*20+line) + "\n")
			}
			if made == 7777 {
				text.WriteString("See the Dentist.\n")
			}
			name := fmt.Sprintf("%s/notes/%d/%d/%d.md", s.home, made/2500, made/50%50, made)
			write(name, fmt.Sprint(&text, "Ticket-", made, "\n"))
		}
		// The last has no fixed text by which lines could be picked.
		for _, pattern := range []string{
			"ticket-7777", "dentist", `[A-Z]\w+-77{3}\b`, `[A-Z]\w+\W[67][78][79][07]\b`,
		} {
			title := fmt.Sprintf("turn that searches %d files for %s, against rg", n, pattern)
			b.report(title, "ms", b.searchTimes(s, pattern)...)
		}
		if _, err := exec.LookPath("bwrap"); err != nil {
			continue
		}
		command := func(int) float64 {
			return b.toolTurn(s, "Run it", "run_command", `{"command":"cat /workspace/notes/0.md"}`, "A short note.")
		}
		b.report(fmt.Sprintf("turn that runs a first command beside %d files", n), "ms", b.few(func(run int) float64 {
			check(os.RemoveAll(s.home + "/state/inspected"))
			return command(run)
		}))
		time.Sleep(3 * time.Second) // a file is cached only once it is that old
		b.report("  and a later one", "ms", b.few(command))
	}
}

func (b *bench) searchTimes(s *subject, pattern string) []float64 {
	times := []float64{b.few(func(int) float64 {
		return b.toolTurn(s, "Find it", "search_files", fmt.Sprintf(`{"pattern":%q}`, pattern), "7777.md")
	})}
	if rg, err := exec.LookPath("rg"); err == nil {
		times = append(times, b.few(func(int) float64 {
			return b.run(&subject{binary: rg, home: s.home}, "7777.md", "--smart-case", "-n", pattern, "notes")
		}))
	}
	return times
}

// embed gives each text the sum of a vector for each of its words.
func embed(w http.ResponseWriter, r *http.Request) {
	var in struct{ Input []string }
	check(json.NewDecoder(r.Body).Decode(&in))
	data := make([]map[string]any, len(in.Input))
	for i, text := range in.Input {
		vector := make([]int, 768)
		for word := range strings.FieldsSeq(text) {
			hash := fnv.New64()
			_, _ = hash.Write([]byte(word))
			random := rand.NewPCG(hash.Sum64(), 1)
			for j := range vector {
				vector[j] += int(random.Uint64()>>60) - 8
			}
		}
		data[i] = map[string]any{"index": i, "embedding": vector}
	}
	check(json.NewEncoder(w).Encode(map[string]any{"data": data}))
}

// memories times import and recall. Each query is a few words of another memory.
func memories(b *bench) {
	b.model.Mux.HandleFunc("POST /v1/embeddings", embed)
	for _, n := range []int{10_000, 100_000} {
		var text strings.Builder
		for i := range n {
			text.WriteString("- " + sentence(i) + "\n")
		}
		for _, kind := range [][2]string{
			{"text", ""}, {"hybrid", fmt.Sprintf("[embeddings]\nname = 'e'\nbase_url = %q\n", b.model.URL)},
		} {
			s := b.wintermute(fmt.Sprint("memories-", n, kind[0]), kind[1])
			write(s.home+"/memory.md", text.String())
			b.report(fmt.Sprintf("import %d memories, %s", n, kind[0]), "ms",
				b.run(s, "Imported", "memory", "import", "memory.md"))
			d := b.serve(s)
			b.signIn(d)
			found := 0
			b.report("  search on the web page", "ms", b.repeat(func(run int) float64 {
				wanted := sentence(run * 307 % n)
				path := "/ui/memories?q=" + strings.Join(strings.Fields(wanted)[:5], "+")
				return millis(func() {
					if strings.Contains(string(d.call(path, d.session, nil, nil)), wanted) {
						found++
					}
				})
			}))
			d.stop()
			b.report("  of those, with the memory among the results", "%", 100*float64(found)/float64(b.runs+1))
			b.report("  turn that recalls", "ms", b.few(func(run int) float64 {
				return b.toolTurn(s, "Recall", "recall", fmt.Sprintf(`{"query":%q}`, sentence(run)), sentence(run))
			}))
		}
	}
}

// records times the audit commands and a backup, and a turn against one with an empty store.
func records(b *bench) {
	s, empty, made := b.wintermute("records", ""), b.wintermute("empty", ""), 0
	b.model.Play(scripted.InOrder(scripted.Say(answer)))
	for _, n := range []int{100_000, 1_000_000} {
		s.seed(func(tx *store.Tx, a *assistant.Assistant) error {
			for batch := make([]audit.Record, 1000); made < n; made += len(batch) {
				for i := range batch {
					batch[i] = audit.Record{
						Kind: audit.ToolCall, Agent: assistant.Name, Conversation: fmt.Sprint("c", made),
						Tool: "read_file", Summary: sentence(i), Verdict: "allow",
					}
				}
				check(a.Log.Append(tx, batch...))
			}
			return nil
		})
		b.report(fmt.Sprintf("audit verify, %d records", n), "ms", b.few(func(int) float64 {
			return b.run(s, "intact", "audit", "verify")
		}))
		b.report("  audit of one old conversation", "ms", b.few(func(int) float64 {
			return b.run(s, "read_file", "audit", "--conversation", "c1000")
		}))
		b.report("  backup", "ms", b.run(s, "", "backup", filepath.Join(s.home, fmt.Sprint(n, ".zip"))))
		b.report("  one-shot turn, against an empty store", "ms",
			b.among([]*subject{s, empty}, func(s *subject) float64 { return b.run(s, answer, s.ask("Hello")...) })...)
	}
}

// checks times the commands that examine an installation.
func checks(b *bench) {
	s := b.subjects[0]
	b.report("drill", "ms", b.few(func(int) float64 { return b.run(s, " 0 got through", "drill") }))
	b.report("blast-radius", "ms", b.repeat(func(int) float64 { return b.run(s, "hijacked", "blast-radius") }))
	b.model.Play(scripted.InOrder(scripted.Call("ping", "")))
	b.report("doctor", "ms", b.few(func(int) float64 {
		return millis(func() {
			out, _ := b.command(s, "doctor").Output()
			if !strings.Contains(string(out), "✓ model") { // it may miss other parts here
				log.Panicf("%s", out)
			}
		})
	}))
}
