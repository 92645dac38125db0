//go:build unix

package poller

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"handoffd/internal/testkit/testenv"
)

func TestRunGivesTheEndOfTheOutputAndWhyItFailed(t *testing.T) {
	testenv.Program(t, "sh")
	key := rand.Text()
	t.Setenv("COPIED", "Bearer "+key)
	t.Setenv("HANDOFFD_MIRROR_URL", "set")
	t.Setenv("KEPT", "yes")
	for _, c := range []struct{ name, script, output, failure string }{
		{name: "input", script: "cat", output: "news"},
		{name: "both streams", script: "echo a; echo b >&2; echo c", output: "a\nb\nc"},
		{name: "failure", script: "echo no; exit 7", output: "no", failure: "exit status 7"},
		{name: "no secrets", script: `echo "$COPIED$HANDOFFD_MIRROR_URL$KEPT"`, output: "yes"},
		{name: "long output", script: "printf '%200000s' 0123456789abcdéf", output: "6789abcdéf"},
	} {
		t.Run(c.name, func(t *testing.T) {
			keys := []string{key, "yes"} // the second is too short to be looked for
			output, err := runCommand(t.Context(), []string{"sh", "-c", c.script}, []byte("news"), keys, time.Hour)
			failure := ""
			if err != nil {
				failure = err.Error()
			}
			if got := output.End(10, strings.Clone); got != c.output || failure != c.failure {
				t.Errorf("got %q and %q, want %q and %q", got, failure, c.output, c.failure)
			}
		})
	}
}

func TestScriptThatOpensItsOutputAgainLosesNothing(t *testing.T) {
	testenv.Program(t, "sh")
	command := []string{"sh", "-c", "echo a long first line; echo b >/dev/stderr; echo c"}
	output, err := runCommand(t.Context(), command, nil, nil, time.Hour)
	if got := output.End(100, strings.Clone); err != nil || got != "a long first line\nb\nc" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestRunKillsACommandAtItsLimit(t *testing.T) {
	testenv.Program(t, "sleep")
	_, err := runCommand(t.Context(), []string{"sleep", "3600"}, nil, nil, time.Millisecond)
	if !strings.Contains(fmt.Sprint(err), "still running after 1ms") {
		t.Errorf("got %v", err)
	}
}
