package coder

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"time"

	"github.com/muesli/cancelreader"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"wintermute/internal/core/sandbox"
)

// Terminal is the person's own. A coder never holds it: it gets one of the jail's, and the two are copied.
type Terminal struct {
	In, Out *os.File
	// Interrupted is closed to end a coder, with its work kept.
	Interrupted <-chan struct{}
}

// errLeft ends a coder whose work is to be kept.
var errLeft = errors.New("the person has left")

// leaveKey is Ctrl-\, also as the kitty and xterm protocols send it, with or without Caps Lock and Num Lock.
var leaveKey = regexp.MustCompile(`\x1c|\x1b\[92[:\d]*;(5|69|133|197)[:;u]|\x1b\[27;5;92~`)

// passKeys passes keys on to a coder until they end, or the one comes that leaves it. It never waits for
// the coder, or that key would wait too; what piles up unread is dropped.
func passKeys(jailed io.Writer, keys io.Reader, leave func()) {
	const mostReads = 1024
	queue := make(chan []byte, mostReads)
	defer close(queue)
	go func() {
		for typed := range queue {
			_, _ = jailed.Write(typed) // it fails once the jail has ended
		}
	}()
	buffer := make([]byte, 4096)
	for {
		n, err := keys.Read(buffer)
		if err != nil {
			return
		}
		if leaveKey.Match(buffer[:n]) {
			leave()
			return
		}
		select {
		case queue <- bytes.Clone(buffer[:n]):
		default:
		}
	}
}

// tidy undoes what a coder may have left on: colours, scrolling margins, a hidden cursor, the mouse,
// focus and paste reports, the keypad, the alternate screen, and the keyboard protocol of both screens.
const tidy = "\x1b[0m\x1b7\x1b[r\x1b8\x1b[?7;25h\x1b[?1;1000;1002;1003;1004;1006;1007;2004;2026l\x1b>" +
	"\x1b[<99u\x1b[?1047l\x1b[<99u\x1b[=0u\r\n"

// open has a door's terminal shown on this one. detach must be called once the jail has ended.
func (t *Terminal) open(door *sandbox.Door, leave func()) (detach func(), err error) {
	fmt.Fprintln(t.Out, `Ctrl-\ ends the coder at any time, and keeps its work.`)
	keys, err := cancelreader.NewReader(t.In)
	if err != nil {
		return nil, err
	}
	state, err := term.MakeRaw(int(t.In.Fd()))
	if err != nil {
		return nil, err
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	drawn := make(chan struct{})
	door.Attach = func(jailed *os.File) {
		defer close(drawn)
		defer jailed.Close()
		t.copySize(jailed)
		go func() {
			for range resized {
				t.copySize(jailed)
			}
		}()
		// Each copy ends when the jail or detach closes its source.
		go passKeys(jailed, keys, leave)
		_, _ = io.Copy(NewScreen(t.Out), jailed)
	}
	detached := make(chan struct{})
	go func() {
		select {
		case <-t.Interrupted:
			leave()
		case <-detached:
		}
	}()
	return func() {
		close(detached)
		select {
		case <-drawn:
		case <-time.After(time.Second): // the jail may have ended before it had a terminal
		}
		keys.Cancel()
		signal.Stop(resized)
		close(resized)
		_, _ = io.WriteString(t.Out, tidy)
		discardInput(t.In)
		_ = term.Restore(int(t.In.Fd()), state) // nothing else can be done for it
	}, nil
}

func (t *Terminal) copySize(jailed *os.File) {
	size, err := unix.IoctlGetWinsize(int(t.Out.Fd()), unix.TIOCGWINSZ)
	if raw, closed := jailed.SyscallConn(); err == nil && closed == nil {
		// At worst the coder draws for the size that it had.
		_ = raw.Control(func(fd uintptr) { _ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, size) })
	}
}
