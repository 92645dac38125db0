package main

import (
	"cmp"
	"context"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/screen"
	"handoffd/poller"
)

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
