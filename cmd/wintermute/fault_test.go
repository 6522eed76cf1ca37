package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"wintermute/internal/core/protocol"
	"wintermute/internal/testkit/botapi"
	"wintermute/internal/testkit/jailtest"
	"wintermute/internal/testkit/scripted"
	"wintermute/internal/testkit/testenv"
)

// telegramHome is a home whose owner, user 7, is on Telegram.
type telegramHome struct {
	*home
	api *botapi.Server
}

func newTelegramHome(t *testing.T) telegramHome {
	api := botapi.Start(1, 1)
	t.Cleanup(api.Close)
	h := newHome(t, anyPort+fmt.Sprintf("[limits]\ntokens_per_day = 1_000_000_000_000\n[telegram]\n"+
		"token_file = 'bot.token'\nowners = [7]\nbase_url = %q\n", api.URL))
	h.write("home/bot.token", api.Token)
	return telegramHome{h, api}
}

func (h telegramHome) replace(old, with string) {
	text, _ := os.ReadFile(h.dir + "/home/config.toml")
	h.write("home/config.toml", strings.Replace(string(text), old, with, 1))
}

func (h telegramHome) see(text string) {
	h.Helper()
	if state, ok := h.api.Wait(time.Minute, func(s botapi.State) bool {
		return slices.ContainsFunc(s.Messages, func(m botapi.Message) bool { return strings.Contains(m.Text, text) })
	}); !ok {
		h.Fatalf("waited in vain for %q: %+v", text, state)
	}
}

// WINTERMUTE_TEST_KILLS sets a longer run.
func TestKillingTheDaemonLosesNoMessageAndRepeatsNoAction(t *testing.T) {
	kills := 200
	if n, err := strconv.Atoi(os.Getenv("WINTERMUTE_TEST_KILLS")); err == nil {
		kills = n
	} else if testing.Short() {
		kills = 15
	}
	h := newTelegramHome(t)
	var mu sync.Mutex
	runs := map[string]int{}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		runs[r.URL.Path]++
		mu.Unlock()
		time.Sleep(3 * time.Millisecond)
		_, _ = io.WriteString(w, "done")
	}))
	defer site.Close()
	h.replace(h.site, site.Listener.Addr().String())
	h.model.Play(func(r scripted.Request) scripted.Reply {
		_, n, _ := strings.Cut(r.Prompt(), "order ")
		n, _, _ = strings.Cut(n, ".")
		if r.Round() == 0 && len(r.Tools) > 0 {
			return scripted.Call("web_fetch", `{"url":"`+site.URL+"/"+n+`"}`)
		}
		// An order may have joined the turn of the one before it.
		var answers []string
		for _, m := range slices.Backward(r.Messages) {
			if m.Role == protocol.Assistant && strings.HasPrefix(m.Text, "Answer ") {
				break
			}
			if m.Role == protocol.User {
				for _, order := range regexp.MustCompile(`order (\d+)\.`).FindAllStringSubmatch(m.Text, -1) {
					answers = append(answers, "Answer "+order[1]+".")
				}
			}
		}
		return scripted.Say(cmp.Or(strings.Join(answers, " "), "Answer "+n+"."))
	})

	// The owner presses "once" on every card, and sends the next order when the last has its answer.
	var sent atomic.Int64
	ordering, enough := context.WithCancel(t.Context())
	defer enough()
	var owner sync.WaitGroup
	owner.Go(func() {
		var seen int64
		isNew := func(m botapi.Message) bool { return m.ID > seen }
		for t.Context().Err() == nil {
			state, _ := h.api.Wait(5*time.Millisecond, func(s botapi.State) bool {
				return slices.ContainsFunc(s.Messages, isNew)
			})
			for _, m := range state.Messages {
				if isNew(m) && len(m.Buttons) > 0 {
					h.api.Press(7, m, 0)
				}
				seen = max(seen, m.ID)
			}
			answered := func(n int64) bool {
				return n < 1 || slices.ContainsFunc(state.Messages, func(m botapi.Message) bool {
					return strings.Contains(m.Text, fmt.Sprintf("Answer %d.", n))
				})
			}
			if ordering.Err() == nil && answered(sent.Load()-2) {
				h.api.Say(7, fmt.Sprintf("order %d.", sent.Add(1)))
			} else if ordering.Err() != nil && answered(sent.Load()) {
				return
			}
		}
	})
	random := rand.New(rand.NewPCG(3, 4)) //nolint:gosec // seeded, so that a failure can be repeated
	for range kills {
		daemon, _, _ := h.serve()
		time.Sleep(time.Duration(random.Int64N(int64(80 * time.Millisecond))))
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	}
	enough()
	daemon, _, _ := h.serve()
	for n := int64(1); n <= sent.Load(); n++ {
		h.see(fmt.Sprintf("Answer %d.", n))
	}
	owner.Wait()
	_ = daemon.Process.Signal(syscall.SIGTERM)
	_ = daemon.Wait()

	mu.Lock()
	defer mu.Unlock()
	for order, n := range runs {
		if n > 1 {
			t.Errorf("the approved action of order %s ran %d times", order, n)
		}
	}
	t.Logf("%d kills, %d orders, %d actions", kills, sent.Load(), len(runs))
	if len(runs) == 0 || len(h.model.Rejected()) > 0 {
		t.Errorf("no action ran, or a conversation was damaged: %q", h.model.Rejected())
	}
	h.run("intact", "audit", "verify")
}

func TestAKilledAgentAndADeadModelServer(t *testing.T) {
	h := newTelegramHome(t)
	var dead atomic.Bool
	target, _ := url.Parse(h.model.URL)
	host := target.Host
	target.Path = ""
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if dead.Load() {
			panic(http.ErrAbortHandler)
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer front.Close()
	h.replace(host, front.Listener.Addr().String())
	daemon, _, _ := h.serve()
	defer daemon.Process.Kill() //nolint:errcheck // the test is over
	killAgents := func() {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", daemon.Process.Pid))
		if len(lists) == 0 {
			testenv.Missing(t, "a kernel that lists a process's children")
		}
		for _, list := range lists {
			text, _ := os.ReadFile(list)
			for word := range strings.FieldsSeq(string(text)) {
				if pid, _ := strconv.Atoi(word); pid > 1 {
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
			}
		}
	}
	killAgents()
	h.model.Play(func(scripted.Request) scripted.Reply { killAgents(); return scripted.Call("jobs", "{}") })
	h.api.Say(7, "first")
	h.see("the agent process ended unexpectedly")
	h.model.Play(obey)
	h.api.Say(7, "second")
	h.see(": second")

	if !testing.Short() { // the retries take a while
		dead.Store(true)
		h.api.Say(7, "third")
		h.see("cannot reach")
		dead.Store(false)
	}
	h.api.Say(7, "fourth")
	h.see(": fourth")
	h.run("intact", "audit", "verify")
}

func TestAFullDisk(t *testing.T) {
	jailtest.Need(t)
	h := newTelegramHome(t)
	h.write("small/mount-point", "")
	// The state is on a small disk that only this script sees.
	script := h.command()
	script.Path = testenv.Need(t, "bwrap")
	script.Args = []string{"bwrap", "--dev-bind", "/", "/", "--die-with-parent", "--size", "8000000",
		"--tmpfs", h.dir + "/small", "bash", "-c", `
		unset WINTERMUTE_HOME; mkdir -p ~/.config; cp -r ~/home ~/.config/wintermute; export XDG_STATE_HOME=~/small
		wintermute serve >/dev/null 2>&1 &
		read; cat /dev/zero > ~/small/filler
		for i in $(seq 300); do
			wintermute ask "$(head -c 50000 /dev/zero | tr '\0' a)" </dev/null >/dev/null || break
		done; echo full
		read; rm ~/small/filler
		read; kill $!; wait; wintermute audit verify`}
	next, _ := script.StdinPipe()
	printed, _ := script.StdoutPipe()
	var complaints strings.Builder
	script.Stderr = &complaints
	if err := script.Start(); err != nil {
		t.Fatal(err)
	}
	h.api.Say(7, "before")
	h.see(": before")
	_, _ = fmt.Fprintln(next)
	_, _ = fmt.Fscanln(printed, new(string))
	calls := len(h.model.Requests())
	h.api.Say(7, "meanwhile "+strings.Repeat("a", 4000))
	time.Sleep(300 * time.Millisecond)
	t.Logf("model calls with the disk full: %d", len(h.model.Requests())-calls)
	_, _ = fmt.Fprintln(next)
	h.api.Say(7, "after")
	h.see("after") // it may be taken for the rest of the long message
	h.see("meanwhile")
	_, _ = fmt.Fprintln(next)
	verdict, _ := io.ReadAll(printed)
	if err := script.Wait(); err != nil || !strings.Contains(string(verdict), "intact") ||
		!strings.Contains(complaints.String(), "disk is full") {
		t.Errorf("%v: %s%s", err, verdict, &complaints)
	}
}
