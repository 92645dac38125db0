package poller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	// keptOutput is far more bytes than are shown, so that a secret can be masked whole before the text is cut.
	keptOutput = 64 << 10
	// shortestKey keeps a key such as "1" from matching half the environment.
	shortestKey = 8
)

// Output is the end of what a command printed, on either stream.
type Output struct{ text []byte }

// End returns the last n characters of the output after mask has been over it.
func (o Output) End(n int, mask func(string) string) string {
	text := []rune(strings.TrimSpace(mask(string(o.text))))
	return string(text[max(0, len(text)-n):])
}

// runCommand runs command, with no shell, with input on its stdin and none of keys in its
// environment. After limit it is killed, with its children where the system allows.
func runCommand(ctx context.Context, command []string, input []byte, keys []string, limit time.Duration) (Output, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return holdsSecret(variable, keys) })
	cmd.Stdin = bytes.NewReader(input)
	cmd.WaitDelay = 200 * time.Millisecond // a child left running in the background may hold stdin open
	killAsGroup(cmd)

	output, err := Capture(cmd)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return output, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return output, fmt.Errorf("still running after %s, so it was killed", limit)
	default:
		return output, err
	}
}

// holdsSecret reports whether a NAME=value pair is one of our secret settings, or has a copy of a key.
func holdsSecret(variable string, keys []string) bool {
	name, value, _ := strings.Cut(variable, "=")
	switch strings.ToUpper(name) {
	case "CONNEXAGENTS_TOKEN", "CLAUDE_PLUGIN_OPTION_TOKEN", "HANDOFFD_MIRROR_URL":
		return true
	}
	return slices.ContainsFunc(keys, func(key string) bool {
		return len(key) >= shortestKey && strings.Contains(value, key)
	})
}
