package main

import (
	"bytes"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"wintermute/internal/app/config"
)

// subject is a program under measurement, set up in a home of its own with everything on loopback.
type subject struct {
	binary, home string
	env          []string
	// ask returns the arguments for one turn in a fresh conversation.
	ask func(text string) []string
	// note is the path by which read_file finds a file of the workspace.
	note func(name string) string
	// serve is the command of its daemon, which listens at address and is ready once health answers.
	serve, address, health string
}

const (
	notes = 20
	token = "token-for-the-benchmark-alone"
)

func write(path, text string) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, []byte(text), 0o600))
}

func (b *bench) newSubject(binary, name, homeVariable string) *subject {
	s := &subject{binary: binary, home: filepath.Join(b.dir, name)}
	s.env = []string{homeVariable + "=" + filepath.Join(s.home, "state"), "HOME=" + s.home, "PATH=/usr/bin:/bin"}
	for i := range notes {
		write(filepath.Join(s.home, "notes", fmt.Sprintf("%d.md", i)), "A short note.\n")
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s.address = listener.Addr().String()
	check(listener.Close())
	return s
}

// wintermute sets up a home. Its settings follow the workspace, so they can add another.
func (b *bench) wintermute(name, settings string) *subject {
	s := b.newSubject(filepath.Join(b.dir, "wintermute"), name, "WINTERMUTE_HOME")
	s.ask = func(text string) []string { return []string{"ask", text} }
	s.note = func(name string) string { return "notes/" + name }
	s.serve, s.health = "serve", "/healthz"
	write(filepath.Join(s.home, "state", "serve.token"), token)
	write(filepath.Join(s.home, "state", "config.toml"),
		b.model.Config(config.OpenAI)+fmt.Sprintf("[serve]\nlisten = %q\n", s.address)+
			"[limits]\ntokens_per_day = 1_000_000_000_000\n[workspaces]\nnotes = \"../notes\"\n"+settings)
	return s
}

func (b *bench) picoclaw(binary string) *subject {
	s := b.newSubject(binary, "peer", "PICOCLAW_HOME")
	sessions := 0
	s.ask = func(text string) []string {
		sessions++
		return []string{"agent", "-m", text, "-s", fmt.Sprint("agent:main:bench-", sessions)}
	}
	s.note = func(name string) string { return name }
	s.serve, s.health = "gateway", "/ready"
	_, port, _ := net.SplitHostPort(s.address)
	write(filepath.Join(s.home, "state", "config.json"), fmt.Sprintf(`{
		"version": 3,
		"agents": {"defaults": {"workspace": %q, "model_name": "scripted",
			"max_tool_iterations": 25, "context_window": 128000}},
		"model_list": [{"model_name": "scripted", "model": "openai/scripted", "api_keys": ["unused"], "api_base": %q}],
		"channel_list": {"pico": {"enabled": true, "type": "pico", "settings": {"token": %q}}},
		"gateway": {"host": "127.0.0.1", "port": %s},
		"heartbeat": {"enabled": false}
	}`, filepath.Join(s.home, "notes"), b.model.URL, token, port))
	if !b.barePeer {
		b.run(s, "", "onboard") // it keeps the settings, and adds the default instructions and skills
	}
	return s
}

func (b *bench) command(s *subject, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, s.binary, args...)
	cmd.Env, cmd.Dir = s.env, s.home
	return cmd
}

// run runs a command whose output must hold want, and returns how long it took.
func (b *bench) run(s *subject, want string, args ...string) float64 {
	var out []byte
	var err error
	took := millis(func() { out, err = b.command(s, args...).CombinedOutput() })
	if err != nil || !bytes.Contains(out, []byte(want)) {
		log.Panicf("%s %q: %v, and %q is not in:\n%.2000s", s.binary, args, err, want, out)
	}
	return took
}

// family returns a process and all its descendants.
func family(pid int) []int {
	pids := []int{pid}
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		children, _ := os.ReadFile(list) // the thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			pids = append(pids, family(must(strconv.Atoi(child)))...)
		}
	}
	return pids
}

// memory returns the private memory of a process and its descendants, in MiB. It leaves out the pages
// of files, which the system can drop.
func memory(pid int) (mib float64) {
	for _, pid := range family(pid) {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)) // the process may have ended
		if _, rest, found := strings.Cut(string(text), "\nPss_Anon:"); found {
			mib += must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
		}
	}
	return mib
}
