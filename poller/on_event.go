package poller

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

const (
	// hookTimeLimit is how long one run of on_event may take.
	hookTimeLimit = 30 * time.Second

	onEvent      = "on_event" // the name of its cursor
	loggedOutput = 500        // characters
)

// onEventConsumer returns the consumer that runs the user's command, with none of keys in its environment.
// It is retried until it succeeds, and gets all news since a HookStarter made its cursor.
func onEventConsumer(p *Parts) *Consumer {
	run := func(ctx context.Context, news News) error {
		input, err := rawjson.Marshal(news)
		if err != nil {
			return err
		}
		var secrets []string
		for _, id := range p.Keys.Ring().All {
			secrets = append(secrets, id.Key)
		}
		output, err := runCommand(ctx, p.Settings.OnEvent, append(input, '\n'), secrets, hookTimeLimit)
		if err != nil {
			// Its output may repeat the need's text, which must stay erasable, so only stderr gets it.
			p.Log.Warn("on_event's output", "seq", news.Seq, "end", output.End(loggedOutput, p.Masker.Text))
		}
		return err
	}
	return &Consumer{Name: onEvent, process: p, audience: audit.Hook, receive: run, durable: true}
}

// A HookStarter puts on_event's cursor at the log's head when the hook is first configured, and
// removes it when it no longer is, so that turning the hook on replays nothing. It acts
// once in a process, so that a process with old settings does not keep undoing a newer one's work.
type HookStarter struct {
	Store      *store.Store
	Configured bool

	done atomic.Bool
}

// Start brings the cursor into line with the setting. Call it before logging any news.
func (s *HookStarter) Start() error {
	if s.done.Load() {
		return nil
	}
	err := s.Store.Log(func(tx *store.Tx) error {
		cursor, err := tx.Cursor(onEvent)
		if err != nil || (cursor != nil) == s.Configured {
			return err
		}
		if !s.Configured {
			return tx.SetCursor(onEvent, nil)
		}
		head, err := tx.Head()
		return cmp.Or(err, tx.SetCursor(onEvent, &store.Cursor{Seq: head.Seq}))
	})
	s.done.Store(err == nil)
	return err
}

// A HookStatus is how on_event is getting on.
type HookStatus struct {
	Failures     int       // in a row
	LastError    null.Text // of the last of those
	WaitingSince null.Time // when the oldest news that it has not had was logged
}

// ReadHookStatus returns how on_event is getting on.
func ReadHookStatus(tx *store.Tx) (HookStatus, error) {
	cursor, err := tx.Cursor(onEvent)
	if cursor == nil {
		return HookStatus{}, err
	}
	news, err := firstNews(tx, audit.Hook, cursor.Seq)
	return HookStatus{Failures: cursor.Failures, LastError: cursor.Error, WaitingSince: cmp.Or(news, &News{}).At}, err
}

// Late reports whether news has waited for longer than a run may take.
func (s *HookStatus) Late(now null.Time) bool {
	return s.WaitingSince != "" && now.Sub(s.WaitingSince) > hookTimeLimit
}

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
func runCommand(
	ctx context.Context,
	command []string,
	input []byte,
	keys []string,
	limit time.Duration,
) (Output, error) {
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
