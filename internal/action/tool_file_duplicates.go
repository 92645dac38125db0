package action

import (
	"fmt"
	"slices"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/duplicate"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/poller"
	"handoffd/store"
)

// mostDistinct is the most ids in distinct_from.
const mostDistinct = 100

// checkDistinctFrom leaves one id in each item, in its usual spelling. The ids are
// never looked up: one that is not the account's does nothing, and so tells nothing.
func (in *FileInput) checkDistinctFrom() []errcode.Problem {
	ids, ok := handoff.SplitIDs(in.DistinctFrom)
	if !ok {
		return []errcode.Problem{notAnID("distinct_from")}
	}
	in.DistinctFrom = ids
	if len(ids) > mostDistinct {
		message := fmt.Sprintf("must have at most %d ids", mostDistinct)
		return []errcode.Problem{{Field: "distinct_from", Message: message}}
	}
	return nil
}

// checkDuplicates runs the duplicate check, and raises the risk if that calls for a person.
func (c *call) checkDuplicates(tx *store.Tx, in *FileInput) (duplicate.Finding, error) {
	digest, err := c.maskedDigest(tx)
	if err != nil {
		return duplicate.Finding{}, err
	}
	in.maskedDigest = digest
	now := c.now()
	found, err := duplicate.Check(tx, duplicate.Filing{
		Account:        c.account,
		Need:           in.need,
		MaskedDigest:   in.maskedDigest,
		AllowDuplicate: in.AllowDuplicate,
		DistinctFrom:   in.DistinctFrom,
		Approval:       c.approval,
		SameAgent:      in.sameAgent,
		Via:            c.Via,
		Began:          now.Add(-time.Since(c.start)),
		Now:            now,
	})
	if found.Reason != "" {
		c.raise(found.Reason)
	}
	return found, err
}

// maskedDigest returns the digest of the secrets that were masked out of the call's need.
func (c *call) maskedDigest(tx *store.Tx) (null.Text, error) {
	if c.approval != nil { // its arguments are masked already, but its draft has the digest
		draft, err := tx.HandoffByRef(c.approval.Ref)
		if draft == nil {
			return "", err
		}
		return draft.MaskedDigest, err
	}
	removed := c.args.Removed
	hashes := slices.Concat(removed["gap_summary"], removed["acceptance_criteria"], removed["domain_hint"])
	return handoff.MaskedDigest(c.own.Identity.Key, hashes), nil
}

// askAboutNeighbours asks the service about each account that has a need like
// this one. It runs before the filing's transaction, which must not wait for the network.
func (c *call) askAboutNeighbours(in *FileInput) error {
	var agentID null.Text
	var others []account.Neighbour
	err := c.store.Read(func(tx *store.Tx) (err error) {
		agentID, others, err = duplicate.Neighbours(tx, c.account, in.need)
		return err
	})
	if err != nil {
		return err
	}
	if len(others) == 0 {
		return nil
	}
	if in.DryRun { // a real filing takes its token when it is sent
		if err := c.takeRateToken(); err != nil {
			return err
		}
	}
	id := c.own.Identity
	id.AgentID = string(agentID)
	in.sameAgent = map[string]bool{}
	for _, other := range others {
		in.sameAgent[other.ID] = c.keys.MayBeSameAgent(c.ctx, id, other)
	}
	return c.ctx.Err()
}

// answerRepeat answers a filing with the need that it repeats.
func (c *call) answerRepeat(earlier *handoff.Handoff, in *FileInput) (out Filing, err error) {
	if c.approval == nil {
		c.cleared = true // nothing is sent, so there is nothing to approve
	}
	c.duplicateOf = earlier.Ref()
	mustAsk := c.own.Refused() || earlier.Denied() // no stored answer may hide a refusal
	asked := false
	var poll poller.Poll
	if mustAsk || !c.fresh(earlier, c.now()) && !earlier.Held(c.now()) {
		poll, err = c.poll(c.own, string(earlier.ID))
		if err != nil && mustAsk {
			return out, err
		}
		asked = err == nil
	}
	err = c.commit(func(tx *store.Tx) error {
		if asked {
			if _, err := c.refresher().Apply(tx, earlier.Num, poll); err != nil {
				return err
			}
			if poll.Failure != nil && (mustAsk || poll.Failure.Denies()) {
				return failAfterCommit{errcode.FromService(poll.Failure).About(earlier)}
			}
		}
		h, err := c.find(tx, earlier.Ref())
		if err != nil {
			return err
		}
		full, err := ledger.AddNotes(tx, h, in.Notes)
		if err != nil {
			return err
		}
		out, err = c.filing(tx, h)
		if err != nil {
			return err
		}
		out.Tracking.Duplicate = true
		if full {
			out.Note = sentences(out.Note, "The new notes do not fit after the old ones, so they are only in the log. "+
				"Make room with update_handoff's replace_notes.")
		}
		return nil
	})
	return out, err
}
