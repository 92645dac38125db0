// Package testenv lets a test depend on a program that is not part of Go.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of the named program, or gives up as Missing does.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, name+" on PATH")
	}
	return path
}

// Missing skips the test for want of what, or fails it when CI is set.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatalf("needs %s", what)
	}
	tb.Skipf("needs %s", what)
}
