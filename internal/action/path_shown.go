package action

import (
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// reader names the caller for the record of what has been shown. Each MCP server has one agent's
// context behind it. Commands are separate processes, so all of a person's, or of scripts', are one.
func (c *call) reader() string {
	switch {
	case c.Via == audit.ViaMCP:
		return "mcp " + c.session
	case c.Person:
		return string(c.Via) + " person"
	}
	return string(c.Via)
}

// noteShown notes that the result shows h as it is in tx.
func (c *call) noteShown(tx *store.Tx, h *handoff.Handoff) error {
	if !h.Unread {
		return nil
	}
	seq, err := tx.LastChange(h.Ref())
	if err != nil {
		return err
	}
	return c.noteShownUpTo(tx, h.Ref(), seq)
}

// noteEventShown notes that the result shows e.
func (c *call) noteEventShown(tx *store.Tx, e *audit.Event) error {
	if !makesUnread(e) {
		return nil
	}
	h, err := tx.HandoffByRef(e.Ref)
	if err != nil || h == nil || !h.Unread {
		return err
	}
	return c.noteShownUpTo(tx, h.Ref(), e.Seq)
}

func (c *call) noteShownUpTo(tx *store.Tx, ref string, seq int64) error {
	if c.Hidden {
		return nil
	}
	before, err := tx.Shown(ref, c.reader())
	if err != nil || seq <= before {
		return err
	}
	if c.newlyShown == nil {
		c.newlyShown = map[string]int64{}
	}
	c.newlyShown[ref] = max(c.newlyShown[ref], seq)
	return nil
}

// saveShown stores what the call newly shows. It commits with the call's event.
func (c *call) saveShown(tx *store.Tx) error {
	for ref, seq := range c.newlyShown {
		if err := tx.SetShown(ref, c.reader(), seq); err != nil {
			return err
		}
	}
	return nil
}

// makesUnread reports whether e is something that the agent has to learn of.
func makesUnread(e *audit.Event) bool {
	failedAfterApproval := e.Approval != "" && (e.Kind == audit.NeedNotSent || e.Kind == audit.NeedRejected)
	return e.Kind.News() || e.Kind == audit.ApprovalDenied || failedAfterApproval
}
