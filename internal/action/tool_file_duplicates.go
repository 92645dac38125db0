package action

import (
	"slices"
	"time"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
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
	objection error            // alreadyFiled, or the *errcode.Error to answer
	unsent    *handoff.Handoff // the same need, never filed, whose ref can be used again
}

// findTwin is the duplicate check. An exact repeat is settled here. Whether any
// other open need is the same problem is for the caller to say.
func (c *call) findTwin(tx *store.Tx, in *FileInput) (twin, error) {
	digest, err := c.maskedDigest(tx)
	if err != nil {
		return twin{}, err
	}
	in.maskedDigest = digest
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

// maskedDigest returns the digest of the secrets that were masked out of the call's need.
func (c *call) maskedDigest(tx *store.Tx) (null.Text, error) {
	if c.approval != nil { // its arguments are masked already, but its draft has the digest
		draft, err := tx.Handoff(handoff.ParseRef(string(c.approval.Ref)))
		if draft == nil {
			return "", err
		}
		return draft.MaskedDigest, err
	}
	removed := c.args.Removed
	hashes := slices.Concat(removed["gap_summary"], removed["acceptance_criteria"], removed["domain_hint"])
	return handoff.MaskedDigest(c.own.Identity.Key, hashes), nil
}

// closestOpen returns the account's open needs that cannot be ruled out as twins
// of need, the closest first. It does not depend on distinct_from, so one answer
// settles the question.
func closestOpen(tx *store.Tx, account string, need handoff.Need) ([]*handoff.Handoff, error) {
	open, err := tx.OpenSummaries(account)
	if err != nil {
		return nil, err
	}
	digest := need.Digest()
	candidates := make([]similar.Candidate, len(open))
	for i, o := range open {
		candidates[i] = similar.Candidate{Num: o.Num, Summary: string(o.Text), Identical: o.NeedDigest == digest}
	}
	matches := similar.NotRuledOut(string(need.Summary), candidates)
	closest := make([]*handoff.Handoff, min(len(matches), mostAsked))
	for i := range closest {
		closest[i], err = tx.Handoff(matches[i].Num)
		if err != nil {
			return nil, err
		}
	}
	return closest, nil
}

// justSent reports whether h was sent shortly before this call began, or since.
func (c *call) justSent(h *handoff.Handoff) bool {
	recently := c.now().Add(-time.Since(c.start) - doubledCall)
	return recently < h.SentAt && h.SentAt <= c.now()
}

// mayReuse reports whether the need may take the ref of h, which was never filed.
// A draft belongs to its approval.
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
	case h.StateAt(c.now()) == handoff.Unconfirmed:
		lost := errcode.MayExist(h, "the same need was sent before, and the service's answer was lost")
		lost.State = handoff.Unconfirmed
		return lost
	case h.State == handoff.Sending:
		return alreadyFiled{earlier: h}
	case h.ArchivedAt != "":
		return c.stillOpen(h, "archived here")
	case h.Overdue(c.now()):
		return c.stillOpen(h, "overdue")
	}
	return alreadyFiled{earlier: h}
}

func (c *call) stillOpen(h *handoff.Handoff, although string) *errcode.Error {
	e := errcode.New(errcode.PossibleDuplicate,
		"Read it with get_handoff. Filing again makes a second need that may be charged too. "+
			"If that is wanted, call again with allow_duplicate.",
		"not filed: %s, which is %s, is the same need; it is %s, but the service still has it. "+
			"A deadline cannot be extended", h.Ref(), h.State, although)
	e.Open = openNeeds([]*handoff.Handoff{h}, c.now())
	return e.About(h)
}
