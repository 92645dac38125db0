package logbook

import (
	"context"
	"encoding/json"
	"errors"

	"handoffd/internal/audit"
	"handoffd/store"
)

var errChainBroken = errors.New("the chain is broken")

// A chainCheck follows the hashes from the first event to the last. docs/verify.py does the same.
type chainCheck struct {
	head        audit.Checkpoint // the last event of the log
	checked     audit.Checkpoint // the last event found sound
	erasures    int
	unannounced map[int64]bool // the events with an erased detail that no erased event has listed yet
	fault       Fault
}

func (c *chainCheck) run(ctx context.Context, tx *store.Tx) error {
	head, err := tx.Head()
	if err != nil {
		return err
	}
	c.head = head
	c.checked = audit.Checkpoint{Seq: 0, Hash: audit.Genesis}
	c.unannounced = map[int64]bool{}
	err = tx.InspectEvents(func(e *audit.Event, wellFormed bool) error {
		if problem := c.problemWith(e, wellFormed); problem != "" {
			c.fault = Fault{BadSeq: c.checked.Seq + 1, Problem: problem}
			return errChainBroken
		}
		c.accept(e)
		return ctx.Err()
	})
	if errors.Is(err, errChainBroken) {
		return nil
	}
	if err != nil {
		return err
	}
	for seq := range c.unannounced {
		c.fault.keepEarlier(faultAt(seq, "its detail was removed, and no later erased event lists it"))
	}
	return nil
}

// problemWith says why e is not the next link of the chain, or returns "".
func (c *chainCheck) problemWith(e *audit.Event, wellFormed bool) string {
	switch {
	case e.Seq != c.checked.Seq+1:
		return "the event is missing, or a row was inserted before it"
	case !wellFormed:
		return "the event was changed: a column holds empty text or a value of the wrong type"
	case e.Sum(c.checked.Hash, e.DetailDigest()) != e.Hash:
		return "its hash does not follow from its columns and the event before: a row was changed, inserted or moved"
	}
	return ""
}

func (c *chainCheck) accept(e *audit.Event) {
	c.checked = audit.Checkpoint{Seq: e.Seq, Hash: e.Hash}
	if e.Erased() {
		c.erasures++
		c.unannounced[e.Seq] = true
	}
	if e.Kind == audit.Erased {
		for _, seq := range detailOf[erasedDetail](e).Seqs {
			delete(c.unannounced, seq)
		}
	}
}

// detailOf decodes an event's detail. One that was erased or cannot be read says nothing, and gives the zero value.
func detailOf[T any](e *audit.Event) T {
	var detail, nothing T
	if err := json.Unmarshal(e.Detail, &detail); err != nil {
		return nothing
	}
	return detail
}
