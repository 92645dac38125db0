package action

import (
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/poller"
)

// refresher polls in the call's name.
func (c *call) refresher() poller.Refresher {
	return poller.Refresher{Client: c.client, Schedule: c.settings.Schedule, Author: c.author()}
}

// fresh reports whether h may be served without asking the service.
func (c *call) fresh(h *handoff.Handoff, now null.Time) bool {
	return !h.Denied() && h.CheckedAt.Within(c.settings.MaxAge, now)
}
