package action

import (
	"cmp"
	"slices"
	"time"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/similar"
	"handoffd/store"
)

const (
	// doubledCall is how soon a repeat is taken for a host sending one call twice.
	doubledCall = 10 * time.Second
	// mostAsked bounds the question, since overdue needs stay open for ever.
	mostAsked = 20
)

// A twin is what the duplicate check found for a new need.
type twin struct {
	open      *handoff.Handoff // the open need that stops this one; the closest, if there are several
	objection error            // errRepeated, or the *Error to answer
	unsent    *handoff.Handoff // the same need, never filed, whose ref can be used again
}

// findTwin is the duplicate check. An exact repeat is settled here. Whether any
// other open need is the same problem is for the caller to say.
func (c *call) findTwin(tx *store.Tx, in *FileInput) (twin, error) {
	if err := c.identifySecrets(tx, in); err != nil {
		return twin{}, err
	}
	same, err := tx.Same(c.account, in.need.Digest())
	if err != nil {
		return twin{}, err
	}
	var found twin
	var filed *handoff.Handoff // the newest repeat that the service is known to have
	for i := range same {
		h := &same[i]
		exact := h.MaskedDigest == in.maskedDigest
		switch {
		case !h.State.Open():
			if found.unsent == nil && exact && c.mayReuse(h) {
				found.unsent = h
			}
		case exact && (!in.AllowDuplicate || c.justSent(h)):
			return twin{open: h, objection: c.objectTo(h)}, nil
		case h.ID == "": // the service would get the very same text, whatever distinct_from says
			c.raiseIfUnconfirmed(h)
		case exact && filed == nil:
			filed = h
		}
	}
	closest, err := closestOpen(tx, c.account, in.need)
	if err != nil {
		return twin{}, err
	}
	unanswered := slices.DeleteFunc(slices.Clone(closest), in.isDistinctFrom)
	if len(unanswered) > 0 && !in.AllowDuplicate {
		return twin{open: unanswered[0], objection: c.askAbout(unanswered, closest)}, nil
	}
	for _, h := range unanswered {
		c.raiseIfUnconfirmed(h)
	}
	if c.reason != "" && filed != nil {
		c.reason += " The same need has also been filed, as " + filed.Ref() + "."
	}
	return found, c.raiseIfRefiling(tx, in.need)
}

// closestOpen returns the account's open needs that cannot be ruled out as twins
// of need, the closest first. It does not depend on distinct_from, so one answer
// settles the question.
func closestOpen(tx *store.Tx, account string, need handoff.Need) ([]*handoff.Handoff, error) {
	open, err := tx.OpenSummaries(account)
	if err != nil {
		return nil, err
	}
	type candidate struct {
		num      int64
		likeness float64
	}
	var candidates []candidate
	text := similar.Analyse(string(need.Summary))
	digest := need.Digest()
	for _, o := range open {
		other := similar.Analyse(string(o.Text))
		switch {
		case o.NeedDigest == digest: // which is known even of an erased need
			candidates = append(candidates, candidate{num: o.Num, likeness: 2})
		case !text.Unrelated(other):
			candidates = append(candidates, candidate{num: o.Num, likeness: text.Score(other)})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.likeness, a.likeness) })
	closest := make([]*handoff.Handoff, min(len(candidates), mostAsked))
	for i := range closest {
		closest[i], err = tx.Handoff(candidates[i].num)
		if err != nil {
			return nil, err
		}
	}
	return closest, nil
}

func (c *call) justSent(h *handoff.Handoff) bool {
	recently := c.now().Add(-time.Since(c.start) - doubledCall)
	return recently < h.SentAt && h.SentAt <= c.now()
}

func (c *call) mayReuse(h *handoff.Handoff) bool {
	if c.approval != nil {
		return h.ErasedAt == "" && h.Ref() == string(c.approval.Ref)
	}
	return h.ErasedAt == "" && h.State != handoff.Draft
}

func (c *call) raiseIfUnconfirmed(h *handoff.Handoff) {
	if h.State == handoff.Unconfirmed || h.State == handoff.Sending {
		c.raise("It may repeat " + h.Ref() + ", which may already exist at ConnexAgents, " +
			"so the need could be filed and charged twice.")
	}
}

// objectTo returns the answer to an exact repeat of the open need h.
func (c *call) objectTo(h *handoff.Handoff) error {
	switch {
	case h.State == handoff.Unconfirmed:
		return errcode.MayExist(h, "the same need was sent before, and the service's answer was lost")
	case h.State == handoff.Sending:
	case h.ArchivedAt != "":
		return stillOpen(h, "archived here")
	case h.Overdue(c.now()):
		return stillOpen(h, "overdue")
	}
	return errRepeated
}

func stillOpen(h *handoff.Handoff, although string) *errcode.Error {
	e := errcode.New(errcode.PossibleDuplicate,
		"Read it with get_handoff. Filing again makes a second need that may be charged too. "+
			"If that is wanted, call again with allow_duplicate.",
		"not filed: %s, which is %s, is the same need; it is %s, but the service still has it. "+
			"A deadline cannot be extended", h.Ref(), h.State, although)
	e.Open = openNeeds([]*handoff.Handoff{h})
	return e.About(h)
}
