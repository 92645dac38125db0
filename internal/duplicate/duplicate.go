// Package duplicate compares a need with those that are in flight, so that one problem is not charged for twice.
// Each pair of needs is judged once, by whoever files the later one. The package only reads.
package duplicate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/similar"
	"handoffd/store"
)

// doubledCall is how soon a repeat is taken for a host sending one call twice.
const doubledCall = 10 * time.Second

// A Filing is a need that is about to be sent, with what its caller has said about duplicates.
type Filing struct {
	Account        string
	Need           handoff.Need
	AllowDuplicate bool
	DistinctFrom   []string          // the refs and ids of other problems, in lower case
	Approval       *handoff.Approval // the one that is being carried out, if any
	WasAsked       bool              // it has a live approval or denial, which it goes by

	// SameAgent says, of each neighbour that the service was asked about, whether it may be this agent.
	SameAgent map[string]bool

	Via   audit.Via // which decides how hints are worded
	Began null.Time // when the call began
	Now   null.Time
}

// A Finding is what Check found.
type Finding struct {
	Open      *handoff.Handoff // the need that stops this one; the closest, if there are several
	Objection error            // with Open: a FiledError, or the *errcode.Error to answer
	Reasons   []string         // why a person must approve the filing, if one must
	Elsewhere []string         // the refs in other accounts that it may repeat, which only a person may see
}

// Check settles an exact repeat. Whether any other need is the same problem is for the caller to say.
func Check(tx *store.Tx, f Filing) (Finding, error) {
	if f.Approval != nil && !f.Approval.Uncompared {
		return Finding{}, nil
	}
	inFlight, err := tx.InFlight(f.Now)
	if err != nil {
		return Finding{}, err
	}
	own, others := f.part(closestFirst(f.Need, inFlight))
	if f.Approval != nil {
		sentBefore := func(r rival) bool { return r.SentAt <= f.Approval.RequestedAt || !r.State.Open() }
		return f.askAbout(slices.DeleteFunc(own, sentBefore)), nil
	}

	for _, r := range own {
		if r.same && r.State.Open() && (!f.AllowDuplicate || f.justSent(r.Handoff)) {
			return Finding{Open: r.Handoff, Objection: f.objectTo(r.Handoff)}, nil
		}
	}
	if f.WasAsked {
		return Finding{}, nil
	}
	own = slices.DeleteFunc(own, func(r rival) bool { return !r.same && r.IsAmong(f.DistinctFrom) })
	if len(own) > 0 && !f.AllowDuplicate {
		return f.askAbout(own), nil
	}

	var found Finding
	for _, r := range own {
		if r.sharesWord && r.ID == "" && r.State.Open() {
			found.Reasons = append(found.Reasons, "It may repeat "+r.Ref()+", which may already exist at ConnexAgents, "+
				"so the need could be filed and charged twice.")
		}
	}
	found.Elsewhere, err = f.repeatedElsewhere(tx, others)
	if len(found.Elsewhere) > 0 {
		found.Reasons = append(found.Reasons, otherKeyReason)
	}
	return found, err
}

// A rival is a need that a filing may repeat.
type rival struct {
	*handoff.Handoff
	same       bool // the service would get the same text
	sharesWord bool // or it has no text here to tell by
	likeness   float64
}

// closestFirst compares need with each handoff. Equally close ones keep their order.
func closestFirst(need handoff.Need, handoffs []handoff.Handoff) []rival {
	digest := need.Digest()
	words := similar.Analyse(string(need.Summary))
	rivals := make([]rival, len(handoffs))
	for i, h := range handoffs {
		theirs := similar.Analyse(string(h.Summary))
		rivals[i] = rival{Handoff: &h, sharesWord: !words.Unrelated(theirs), likeness: words.Score(theirs)}
		if h.NeedDigest == digest {
			rivals[i] = rival{Handoff: &h, same: true, sharesWord: true, likeness: math.Inf(1)}
		}
	}
	slices.SortStableFunc(rivals, func(a, b rival) int { return cmp.Compare(b.likeness, a.likeness) })
	return rivals
}

// part sorts the filing's own account's rivals from the others.
func (f *Filing) part(rivals []rival) (own, others []rival) {
	for _, r := range rivals {
		if r.Account == f.Account {
			own = append(own, r)
		} else {
			others = append(others, r)
		}
	}
	return own, others
}

// justSent reports whether h was sent shortly before the call began, or since.
func (f *Filing) justSent(h *handoff.Handoff) bool {
	return f.Began.Add(-doubledCall) < h.SentAt && h.SentAt <= f.Now
}
