package web

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"handoffd/internal/action"
)

// changes follows the log, but only when a page asks.
type changes struct {
	sync.Mutex
	feed *action.Feed
	seq  int64
}

// revision returns a text that differs once anything but a call has been logged,
// or "" if that cannot be told. It logs nothing. Open pages ask for it each
// second: a stream for each would use up the browser's six connections to a host.
func (s *Server) revision(ctx context.Context) string {
	c := &s.changes
	c.Lock()
	defer c.Unlock()
	if c.feed == nil {
		feed, err := s.Engine.Changes(ctx, s.caller())
		if err != nil {
			return ""
		}
		c.feed = feed
	}
	ctx, cancel := context.WithCancel(ctx)
	cancel() // so that Next reads what there is, and does not wait
	for {
		entries, err := c.feed.Next(ctx)
		if errors.Is(err, context.Canceled) {
			return strconv.FormatInt(c.seq, 10)
		}
		if err != nil {
			return ""
		}
		c.seq = entries[len(entries)-1].Seq
	}
}
