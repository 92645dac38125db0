package main

import (
	"cmp"
	"context"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/hook"
	"handoffd/internal/notify"
	"handoffd/internal/screen"
)

var headlines = map[audit.Kind]string{
	audit.Delivered:         "is delivered",
	audit.Concluded:         "is concluded",
	audit.DeadlineExpired:   "has missed its deadline",
	audit.NeedUnconfirmed:   "may or may not have been filed",
	audit.ApprovalRequested: "needs your approval",
}

// desktop returns what shows news on the desktop, or nil if there is none or it is turned off.
func (a *app) desktop() func(context.Context, hook.News) error {
	if !a.settings.Notify || !notify.Available() {
		return nil
	}
	return func(ctx context.Context, n hook.News) error {
		headline, wanted := headlines[n.Kind]
		if !wanted {
			return nil
		}
		subject := cmp.Or(string(n.Ref), "an agent")
		body := screen.Fit(string(n.Summary), 160)
		if n.ApprovalID != "" {
			body = strings.TrimSpace(body + "\nRun: handoffd approve " + string(n.ApprovalID))
		}
		return notify.Desktop(ctx, "handoffd: "+subject+" "+headline, body)
	}
}
