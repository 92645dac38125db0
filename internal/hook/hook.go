// Package hook runs a user's command, with no shell, and keeps the end of its output.
package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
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

// readEnd takes in as much of the end of file as can be read.
func (t *Tail) readEnd(file *os.File) {
	if info, err := file.Stat(); err == nil {
		_, _ = io.Copy(t, io.NewSectionReader(file, max(0, info.Size()-tailSize), tailSize))
	}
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
	// Not a pipe: a job that the command leaves running would die on printing once nothing reads.
	file, err := os.CreateTemp("", "handoffd-hook-")
	if err != nil {
		return output, fmt.Errorf("making a file for its output: %w", err)
	}
	_ = os.Remove(file.Name())   // so that not even a crash leaves the text behind
	defer os.Remove(file.Name()) // Windows removes only a file that is closed
	defer file.Close()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"CONNEXAGENTS_TOKEN", "CLAUDE_PLUGIN_OPTION_TOKEN", "HANDOFFD_MIRROR_URL"}, strings.ToUpper(name)) ||
			slices.ContainsFunc(keys, func(key string) bool { return len(key) >= 8 && strings.Contains(value, key) })
	})
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), file, file
	cmd.WaitDelay = 200 * time.Millisecond // a child left running in the background may hold stdin open
	killAsGroup(cmd)
	err = cmd.Run()
	output.readEnd(file)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return output, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return output, fmt.Errorf("still running after %s, so it was killed", limit)
	default:
		return output, err
	}
}
