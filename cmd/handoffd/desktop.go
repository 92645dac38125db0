package main

import (
	"cmp"
	"context"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/hook"
	"handoffd/internal/notify"
	"handoffd/internal/screen"
)

// desktop returns what shows news on the desktop, or nil if there is none or it is turned off.
func (a *app) desktop() func(context.Context, hook.News) error {
	if !a.settings.Notify || !notify.Available() {
		return nil
	}
	return func(ctx context.Context, n hook.News) error {
		if !n.Kind.Reaches(audit.Desktop) {
			return nil
		}
		title, body := desktopWords(n)
		return notify.Desktop(ctx, "handoffd: "+title, strings.TrimSpace(body))
	}
}

func desktopWords(n hook.News) (title, body string) {
	subject := cmp.Or(string(n.Ref), "an agent")
	summary := screen.Fit(string(n.Summary), 160)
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
