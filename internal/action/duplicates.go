package action

import (
	"cmp"
	"time"

	"handoffd/internal/handoff"
	"handoffd/internal/similar"
	"handoffd/store"
)

// doubledCall is how soon a repeat is taken for a host sending one call twice.
const doubledCall = 10 * time.Second

// A twin is what the duplicate rules found for a new need.
type twin struct {
	open      *handoff.Handoff // the open need that stops this one
	objection error            // errRepeated, or the *Error to answer
	unsent    *handoff.Handoff // the same need, never filed, whose ref can be used again
}

func (c *call) findTwin(tx *store.Tx, in *FileInput) (t twin, err error) {
	same, err := tx.Same(c.account, in.need.Digest())
	if err != nil {
		return t, err
	}
	recently := c.now().Add(-time.Since(c.start) - doubledCall)
	var filed string // a note on the newest repeat that the service is known to have
	for i := range same {
		switch h := &same[i]; {
		case !h.State.Open():
			if t.unsent == nil && c.mayReuse(h) {
				t.unsent = h
			}
		case !in.AllowDuplicate || recently < h.SentAt && h.SentAt <= c.now():
			return twin{open: h, objection: c.objectTo(h)}, nil
		case h.ID != "":
			filed = cmp.Or(filed, " The same need has also been filed, as "+h.Ref()+".")
		default:
			c.override(h)
		}
	}
	alike, err := tx.Alike(c.account, in.need.Summary)
	for i := range alike {
		switch h := &alike[i]; {
		case !similar.Analyse(in.Summary).Rewords(similar.Analyse(string(h.Summary))):
		case !in.AllowDuplicate:
			return twin{open: h, objection: possibleDuplicate(h, "says much the same")}, nil
		default:
			c.override(h)
		}
	}
	if c.reason != "" {
		c.reason += filed
	}
	return t, err
}

func (c *call) mayReuse(h *handoff.Handoff) bool {
	if c.approval != nil {
		return h.ErasedAt == "" && h.Ref() == string(c.approval.Ref)
	}
	return h.ErasedAt == "" && h.State != handoff.Draft
}

func (c *call) override(h *handoff.Handoff) {
	if h.State == handoff.Unconfirmed || h.State == handoff.Sending {
		c.raise("It repeats " + h.Ref() + ", which may already exist at ConnexAgents, so the need could be filed and charged twice.")
	}
}

// objectTo returns the answer to a repeat of the open need h.
func (c *call) objectTo(h *handoff.Handoff) error {
	switch {
	case h.State == handoff.Unconfirmed:
		return outcomeUnknown(h, "the same need was sent before, and the service's answer was lost")
	case h.State == handoff.Sending:
	case h.ArchivedAt != "":
		return possibleDuplicate(h, "is the same need; it is archived here, but the service still has it")
	case h.Overdue(c.now()):
		return possibleDuplicate(h, "is the same need; it is overdue, but the service still has it")
	}
	return errRepeated
}

func possibleDuplicate(h *handoff.Handoff, how string) *Error {
	return fail(PossibleDuplicate,
		"Read it with get_handoff. A deadline cannot be extended, and filing again makes a second need that may be charged too. "+
			"If this really is another problem, call again with allow_duplicate.",
		"not filed: %s, which is %s, %s: %q. A deadline cannot be extended", h.Ref(), h.State, how, string(h.Summary)).about(h)
}

func outcomeUnknown(h *handoff.Handoff, why string) *Error {
	return fail(OutcomeUnknown,
		"Do not file it again. Ask a person to look for it at ConnexAgents. If it is there, call update_handoff with link_handoff_id. "+
			"If it is not, file with allow_duplicate, which a person must approve and which is ignored for the first 10 seconds.",
		"%s may or may not exist at the service: %s", h.Ref(), why).about(h)
}
