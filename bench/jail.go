package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// inJail is set for the copy of this program that runs in the jail.
const inJail = "WINTERMUTE_BENCH_JAIL"

// compareInJail runs the suites that have a peer in bubblewrap, with no network but loopback, no
// environment and none of the user's files. Both programs run in it, so that it slows neither alone.
func (b *bench) compareInJail(peer string, suites []suite) {
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	self := filepath.Join(b.dir, "bench")
	check(os.WriteFile(self, must(os.ReadFile(must(os.Executable()))), 0o700)) //nolint:gosec // a program
	args := []string{
		"--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--die-with-parent", "--new-session",
		"--clearenv", "--setenv", inJail, b.dir, "--setenv", "PATH", "/usr/bin:/bin",
		"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", b.dir, b.dir, "--ro-bind", peer, "/peer",
	}
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"} {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	args = append(args, self, "-runs", fmt.Sprint(b.runs), "-only", strings.Join(names, ","),
		fmt.Sprint("-bare=", b.barePeer), "/peer")
	cmd := exec.CommandContext(b.ctx, "bwrap", args...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	check(cmd.Run())
}
