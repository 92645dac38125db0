package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/gen2brain/beeep"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/screen"
	"handoffd/poller"
)

const (
	timeLimit = 5 * time.Second
	maxRunes  = 300
)

// ErrNoDesktop is what notifyDesktop returns when hasDesktop is false.
var ErrNoDesktop = errors.New("no desktop session to notify")

var setAppName = sync.OnceFunc(func() { beeep.AppName = "handoffd" })

// hasDesktop reports whether there may be a desktop: always on macOS and
// Windows, and elsewhere if the environment names a local session bus. DISPLAY
// is no guide, because a user service can start before the desktop does.
func hasDesktop() bool {
	return runtime.GOOS == "darwin" || runtime.GOOS == "windows" ||
		strings.HasPrefix(os.Getenv("DBUS_SESSION_BUS_ADDRESS"), "unix:")
}

// notifyDesktop shows title and body as plain text, whoever wrote them. It returns
// when ctx ends or after five seconds, even if the desktop does not answer.
func notifyDesktop(ctx context.Context, title, body string) error {
	if !hasDesktop() {
		return ErrNoDesktop // beeep would launch a bus of its own
	}
	setAppName()
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- beeep.Notify(plain(title), plain(body), "") }()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("desktop notification: %w", err)
	}
	return nil
}

// plain returns text as one short line that no notifier interprets. beeep picks
// a notifier as it goes and escapes for few of them, so characters that are
// special to any become look-alikes.
func plain(text string) string {
	runes := []rune(strings.Join(strings.Fields(strings.Map(inert, text)), " "))
	if len(runes) > maxRunes {
		runes = append(runes[:maxRunes-1], '…')
	}
	if len(runes) > 0 && runes[0] == '-' {
		runes[0] = '\u2010' // a hyphen that notify-send does not take for an option
	}
	return string(runes)
}

func inert(r rune) rune {
	switch {
	// Markup and toast XML; notify-send's escapes; PowerShell's expansions.
	case strings.ContainsRune("<>&"+`\`+"$`", r):
		return r - '!' + '！' // its full-width form
	case unicode.IsSpace(r):
		return ' '
	case !unicode.IsPrint(r):
		return -1
	}
	return r
}

// desktop returns what shows news on the desktop, or nil if there is none or it is turned off.
func (a *app) desktop() func(context.Context, poller.News) error {
	if !a.settings.Notify || !hasDesktop() {
		return nil
	}
	return func(ctx context.Context, n poller.News) error {
		title, body := desktopWords(n)
		return notifyDesktop(ctx, "handoffd: "+title, strings.TrimSpace(body))
	}
}

func desktopWords(n poller.News) (title, body string) {
	subject := cmp.Or(string(n.Ref), "an agent")
	summary := screen.Fit(n.Summary, 160)
	if n.ApprovalID != "" { // which may be for any action, and so is not in the standing
		return subject + " needs your approval", summary + "\nRun: handoffd approve " + string(n.ApprovalID)
	}
	title = subject + ": " + screen.Clean(string(n.Headline))
	if n.Kind == audit.SlotFree {
		title = subject + ": A slot is free, so the agent can file it again"
	}
	if handoff.Turn(n.Turn) != handoff.PersonsTurn {
		return title, summary
	}
	return title, summary + "\n" + screen.Clean(string(n.NextStep))
}
