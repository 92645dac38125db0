package testenv

import (
	"fmt"
	"os/exec"
	"testing"
)

// Node returns the path of a Node that is recent enough for the npm packages, or gives up as Missing does.
func Node(tb testing.TB) string {
	tb.Helper()
	node := Program(tb, "node")
	version, _ := exec.CommandContext(tb.Context(), node, "--version").Output() // a failure reads as version 0
	var major, minor int
	_, _ = fmt.Sscanf(string(version), "v%d.%d", &major, &minor)
	if major < 22 || (major == 22 && minor < 23) {
		Missing(tb, "Node 22.23 or later")
	}
	return node
}
