// Package hook runs a user's command, with no shell, and keeps the end of its output.
package hook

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

// A Tail is a writer that keeps the last of what it is given. It keeps far more
// than is shown, so that a secret can be masked whole before the text is cut.
type Tail struct{ kept []byte }

const tailSize = 64 << 10

func (t *Tail) Write(p []byte) (int, error) {
	if t.kept = append(t.kept, p...); len(t.kept) > 2*tailSize {
		t.kept = slices.Clone(t.kept[len(t.kept)-tailSize:])
	}
	return len(p), nil
}

// End returns the last n characters of the output after mask has been over it.
func (t *Tail) End(n int, mask func(string) string) string {
	text := []rune(strings.TrimSpace(mask(string(t.kept))))
	return string(text[max(0, len(text)-n):])
}

// Run runs command with input on its stdin and none of keys in its environment.
// After limit it is killed, with its children where the system allows.
func Run(ctx context.Context, command []string, input []byte, keys []string, limit time.Duration) (*Tail, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	output := &Tail{}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"CONNEXAGENTS_TOKEN", "CLAUDE_PLUGIN_OPTION_TOKEN", "HANDOFFD_MIRROR_URL"}, strings.ToUpper(name)) ||
			slices.ContainsFunc(keys, func(key string) bool { return len(key) >= 8 && strings.Contains(value, key) })
	})
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), output, output
	cmd.WaitDelay = 200 * time.Millisecond // a child left running in the background holds the pipes open
	killAsGroup(cmd)
	switch err := cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return output, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return output, fmt.Errorf("still running after %s, so it was killed", limit)
	default:
		return output, err
	}
}
