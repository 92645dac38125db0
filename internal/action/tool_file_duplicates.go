package action

import (
	"fmt"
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
const mostDistinct = 1000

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
	earlier, _, err := c.earlierApproval(tx)
	if err != nil {
		return duplicate.Finding{}, err
	}
	now := c.now()
	found, err := duplicate.Check(tx, duplicate.Filing{
		Account:        c.account,
		Need:           in.need,
		AllowDuplicate: in.AllowDuplicate,
		DistinctFrom:   in.DistinctFrom,
		Approval:       c.approval,
		WasAsked:       earlier != nil,
		SameAgent:      in.sameAgent,
		Via:            c.Via,
		Began:          now.Add(-time.Since(c.start)),
		Now:            now,
	})
	for _, reason := range found.Reasons {
		c.raise(reason)
	}
	c.mayRepeat = found.Elsewhere
	c.questioned = found.Open != nil && found.Open.NeedDigest != in.need.Digest()
	return found, err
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
	if len(others) == 0 || c.approval != nil {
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
	c.cleared = true                               // nothing is sent, so there is nothing to approve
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
		if out.Sent != nil {
			out.Note = sentences(out.Note, "Once masked it is the same need as "+h.Ref()+
				", since the service would get the same text. If it is another problem, use allow_duplicate.")
		}
		if full {
			out.Note = sentences(out.Note, "The new notes do not fit after the old ones, so they are only in the log. "+
				"Make room with update_handoff's replace_notes.")
		}
		return nil
	})
	return out, err
}
