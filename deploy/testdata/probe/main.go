// Command probe says what a process in the container may do. "probe idle" only waits.
package main

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) > 1 {
		time.Sleep(time.Hour)
	}
	release, _ := os.ReadFile("/release")
	status, _ := os.ReadFile("/proc/self/status")
	fmt.Printf("release %s\nuid %d\n%s", release, os.Getuid(), status)
	const token = "/run/secrets/updater_token"
	if _, err := os.ReadFile(token); err == nil {
		info, _ := os.Stat(token)
		owner := info.Sys().(*syscall.Stat_t)
		fmt.Printf("token: %v %d:%d readable\n", info.Mode(), owner.Uid, owner.Gid)
	}
	for _, path := range []string{"/workspaces/new", "/new"} {
		fmt.Println(os.WriteFile(path, nil, 0o600))
	}
}
