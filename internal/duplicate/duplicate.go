// Package duplicate compares a need with those that are stored, so that one problem is not charged for twice.
// It only reads.
package duplicate

import (
	"slices"
	"strings"
	"time"

	"handoffd/internal/audit"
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

// A Filing is a need that is about to be sent, with what its caller has said about duplicates.
type Filing struct {
	Account        string
	Need           handoff.Need
	MaskedDigest   null.Text // see handoff.MaskedDigest
	AllowDuplicate bool
	DistinctFrom   []string          // the refs and ids of other problems, in lower case
	Approval       *handoff.Approval // the one that is being carried out, if any

	// SameAgent says, of each neighbour that the service was asked about, whether it may be this agent.
	SameAgent map[string]bool

	Via   audit.Via // which decides how hints are worded
	Began null.Time // when the call began
	Now   null.Time
}

// A Finding is what Check found.
type Finding struct {
	Open      *handoff.Handoff // the open need that stops this one; the closest, if there are several
	Objection error            // with Open: a FiledError, or the *errcode.Error to answer
	Unsent    *handoff.Handoff // the same need, never filed, whose ref can be used again
	Reason    string           // why a person must approve the filing, if one must
}

// Check settles an exact repeat. Whether any other open need is the same problem is for the caller to say.
func Check(tx *store.Tx, f Filing) (Finding, error) {
	same, err := tx.Same(f.Account, f.Need.Digest())
	if err != nil {
		return Finding{}, err
	}
	var found Finding
	var filed *handoff.Handoff // the newest repeat that the service is known to have
	for i := range same {
		h := &same[i]
		exact := h.MaskedDigest == f.MaskedDigest
		switch {
		case !h.State.Open():
			if found.Unsent == nil && exact && f.mayReuse(h) {
				found.Unsent = h
			}
		case exact && (!f.AllowDuplicate || f.justSent(h)):
			return Finding{Open: h, Objection: f.objectTo(h), Reason: found.Reason}, nil
		case h.ID == "": // the service would get the very same text, whatever distinct_from says
			found.noteIfUnconfirmed(h)
		case exact && filed == nil:
			filed = h
		}
	}
	closest, err := closestOpen(tx, f.Account, f.Need)
	if err != nil {
		return Finding{}, err
	}
	isDistinct := func(h *handoff.Handoff) bool { return h.IsAmong(f.DistinctFrom) }
	unanswered := slices.DeleteFunc(slices.Clone(closest), isDistinct)
	if len(unanswered) > 0 && !f.AllowDuplicate {
		return Finding{Open: unanswered[0], Objection: f.askAbout(unanswered, closest), Reason: found.Reason}, nil
	}
	for _, h := range unanswered {
		found.noteIfUnconfirmed(h)
	}
	if found.Reason != "" && filed != nil {
		found.Reason += " The same need has also been filed, as " + filed.Ref() + "."
	}
	repeats, err := f.mayRepeatNeighbour(tx)
	if repeats {
		found.Reason = strings.TrimSpace(found.Reason + " " + otherKeyReason)
	}
	return found, err
}

// closestOpen returns the account's open needs that cannot be ruled out as repeats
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

// justSent reports whether h was sent shortly before the call began, or since.
func (f *Filing) justSent(h *handoff.Handoff) bool {
	return f.Began.Add(-doubledCall) < h.SentAt && h.SentAt <= f.Now
}

// mayReuse reports whether the need may take the ref of h, which was never filed.
// A draft belongs to its approval.
func (f *Filing) mayReuse(h *handoff.Handoff) bool {
	if f.Approval != nil {
		return h.ErasedAt == "" && h.Ref() == string(f.Approval.Ref)
	}
	return h.ErasedAt == "" && h.State != handoff.Draft
}

func (found *Finding) noteIfUnconfirmed(h *handoff.Handoff) {
	if h.State == handoff.Unconfirmed || h.State == handoff.Sending {
		found.Reason = "It may repeat " + h.Ref() + ", which may already exist at ConnexAgents, " +
			"so the need could be filed and charged twice."
	}
}
