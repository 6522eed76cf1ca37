package coder

import (
	"io"
	"strings"
	"testing"
)

func TestKeysReachTheCoder(t *testing.T) {
	read, jailed := io.Pipe()
	passKeys(jailed, strings.NewReader("ls\r"), func() { t.Error("it left") })
	got := make([]byte, 3)
	if _, err := io.ReadFull(read, got); err != nil || string(got) != "ls\r" {
		t.Errorf("%q, %v", got, err)
	}
}

func TestACoderThatReadsNothingCannotHoldOffTheKeyThatLeaves(t *testing.T) {
	read, jailed := io.Pipe()
	defer read.Close()
	left := false
	passKeys(jailed, strings.NewReader(strings.Repeat("\x1b[1;1R", 1<<20)+"\x1c"), func() { left = true })
	if !left {
		t.Error("it did not leave")
	}
}
