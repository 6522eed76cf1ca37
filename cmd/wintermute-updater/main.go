// Command wintermute-updater deploys one branch when asked, and can do nothing else.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"wintermute/internal/updater"
	"wintermute/internal/version"
)

const usage = `Deploys one branch of one checkout when a signed request asks for it.

Usage:
  wintermute-updater           serve
  wintermute-updater rotate    replace the token
  wintermute-updater --version

Settings:
  UPDATER_REPO_DIR     the git checkout to deploy
  UPDATER_SERVICES     the compose services to rebuild and restart, separated by commas
  UPDATER_BRANCH       default main
  UPDATER_LISTEN       default 127.0.0.1:8765; or unix:/path/to/socket
  UPDATER_TOKEN_FILE   default /etc/wintermute/updater.token
  UPDATER_STATE_DIR    default /var/lib/wintermute-updater
  UPDATER_COMPOSE      default "docker compose"
  UPDATER_COOL_DOWN    the pause after an update; default 1m
`

func main() {
	status, err := run(strings.Join(os.Args[1:], " "))
	if err != nil {
		fmt.Fprintln(os.Stderr, "wintermute-updater:", err)
		os.Exit(status)
	}
}

// run returns the exit status that goes with its error.
func run(command string) (int, error) {
	switch command {
	case "", "serve":
		return serve()
	case "rotate":
		path, err := updater.TokenFile(os.Getenv, "/etc/wintermute-updater.env")
		if err != nil {
			return 1, err
		}
		if err := updater.Rotate(path); err != nil {
			return 1, err
		}
		fmt.Fprintf(os.Stderr, "Replaced the token in %s. Nothing needs a restart.\n", path)
		return 0, nil
	case "-v", "--version":
		fmt.Println("wintermute-updater version", version.String())
		return 0, nil
	case "help", "-h", "--help":
		fmt.Print(usage)
		return 0, nil
	}
	return 2, fmt.Errorf("unknown command %q\nSee: wintermute-updater --help", command)
}

func serve() (int, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	settings, err := updater.ReadSettings(ctx, os.Getenv)
	if err != nil {
		return 2, err
	}
	server, err := updater.Open(settings)
	if err != nil {
		return 1, err
	}
	defer server.Close()
	return 1, server.Serve(ctx)
}
