package action

import (
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/tell"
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
	if !e.Kind.Reaches(audit.Agent) {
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
		if err := c.markTold(tx, ref, seq); err != nil {
			return err
		}
	}
	return nil
}

// markTold spares a conversation that has just had an answer about a handoff from being woken for the same.
func (c *call) markTold(tx *store.Tx, ref string, seq int64) error {
	if c.Via != audit.ViaMCP {
		return nil
	}
	return tell.Audience{Account: c.account, Place: c.Place}.MarkTold(tx, ref, seq)
}
