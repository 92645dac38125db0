//go:build unix

package rig

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
)

const enter = "\n"

// startAtTerminal starts cmd under a pseudo-terminal. Once cmd has ended, drain completes the screen.
func startAtTerminal(tb testing.TB, cmd *exec.Cmd, screen io.Writer) (keyboard io.Writer, drain func()) {
	tb.Helper()
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
	check(tb, err)
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(screen, tty)
		close(copied)
	}()
	return tty, func() {
		<-copied
		_ = tty.Close()
	}
}

// plainScreen undoes the terminal's line ends.
func plainScreen(screen string) string { return strings.ReplaceAll(screen, "\r\n", "\n") }
