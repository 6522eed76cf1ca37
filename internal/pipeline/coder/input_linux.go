package coder

import (
	"os"

	"golang.org/x/sys/unix"
)

// discardInput drops what a terminal has not yet handed over, such as its answers to a coder's questions,
// which the person's shell would take as typed.
func discardInput(terminal *os.File) {
	_ = unix.IoctlSetInt(int(terminal.Fd()), unix.TCFLSH, unix.TCIFLUSH) // nothing else can be done for it
}
