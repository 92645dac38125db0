package action

import (
	"cmp"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/poller"
	"handoffd/store"
)

// An Env is what every capability knows of its call: the caller, the time and the scope. It has no store and no author.
type Env struct {
	Request
	Args     Arguments
	Settings *config.Settings
	Keys     *account.Keys
	Own      account.Credential // the caller's key, unless the caller is a person
	Scope    string             // the account that the caller may see; empty for all
	Approval *handoff.Approval  // the one that the call carries out, if any

	// What the call's events are about:
	Account    string
	Ref        string
	Questioned bool // Ref is only the closest need to the call's own, whose text the log keeps

	path       *Path
	erased     bool             // no text may be stored for Ref
	newlyShown map[string]int64 // by ref, the seq up to which the result shows unread news
}

// Now returns the time.
func (c *Env) Now() null.Time { return c.path.Now() }

// Lookup returns the capability with that name, or nil.
func (c *Env) Lookup(name string) *Capability { return c.path.Lookup(name) }

// About makes h the subject of the call's events.
func (c *Env) About(h *handoff.Handoff) {
	c.Account = h.Account
	c.Ref = h.Ref()
	c.erased = h.ErasedAt != ""
}

// Find returns the handoff that the caller means by id, and makes it the call's subject.
func (c *Env) Find(tx *store.Tx, id string) (*handoff.Handoff, error) {
	h, err := tx.Find(c.Scope, id)
	if h == nil {
		return nil, cmp.Or[error](err, errcode.NoHandoff())
	}
	c.About(h)
	return h, nil
}

// Narrow confines the call to the account with that name or id, if one is given, among those that it may see.
func (c *Env) Narrow(tx *store.Tx, field, name string) error {
	if name == "" {
		return nil
	}
	named, err := account.Named(tx, c.Scope, field, name)
	c.Scope = cmp.Or(named.ID, c.Scope)
	return err
}

// IsFresh reports whether h may be served without asking the service.
func (c *Env) IsFresh(h *handoff.Handoff) bool {
	return !h.Denied() && h.CheckedAt.Within(c.Settings.MaxAge, c.Now())
}

// Show returns where h stands, and notes that the result shows that, so that the caller may acknowledge its news.
func (c *Env) Show(tx *store.Tx, h *handoff.Handoff) (handoff.Standing, error) {
	if h.Unread {
		seq, err := tx.LastChange(h.Ref())
		if err := cmp.Or(err, c.showUpTo(tx, h.Ref(), seq)); err != nil {
			return handoff.Standing{}, err
		}
	}
	return tx.Standing(h, c.Now())
}

// ShowEvent notes that the result shows e.
func (c *Env) ShowEvent(tx *store.Tx, e *audit.Event) error {
	if !e.Kind.Reaches(audit.Agent) {
		return nil
	}
	h, err := tx.HandoffByRef(e.Ref)
	if h == nil || !h.Unread {
		return err
	}
	return c.showUpTo(tx, h.Ref(), e.Seq)
}

func (c *Env) showUpTo(tx *store.Tx, ref string, seq int64) error {
	before, err := tx.Shown(ref, c.Reader())
	if err != nil || seq <= before || c.Hidden {
		return err
	}
	if c.newlyShown == nil {
		c.newlyShown = map[string]int64{}
	}
	c.newlyShown[ref] = max(c.newlyShown[ref], seq)
	return nil
}

// Reader names the caller for the record of what has been shown. Each MCP server has one agent's
// context behind it. Commands are separate processes, so all of a person's, or of scripts', are one.
func (c *Env) Reader() string {
	switch {
	case c.Via == audit.ViaMCP:
		return "mcp " + c.path.Session
	case c.Person:
		return string(c.Via) + " person"
	}
	return string(c.Via)
}

// saveShown stores what the call newly shows. It commits with the call's event.
func (c *Env) saveShown(tx *store.Tx) error {
	for ref, seq := range c.newlyShown {
		if err := cmp.Or(tx.SetShown(ref, c.Reader(), seq), c.markTold(tx, ref, seq)); err != nil {
			return err
		}
	}
	return nil
}

// markTold spares a conversation that has just had an answer about a handoff from being woken for the same.
func (c *Env) markTold(tx *store.Tx, ref string, seq int64) error {
	if c.Via != audit.ViaMCP {
		return nil
	}
	return poller.Audience{Account: c.Account, Place: c.Place}.MarkTold(tx, ref, seq)
}
