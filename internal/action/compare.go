package action

import (
	"errors"
	"maps"
	"slices"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// Handoffs are compared with their events in two rounds. Most have all their
// events in one stretch of the log, and are settled from what the chain's check
// reads anyway. Only the others have their events looked up and read again.

// glimpseBytes bounds the details that one stretch keeps.
const glimpseBytes = 3 << 20

// A glimpse replays the handoffs of one stretch.
type glimpse struct {
	replays map[int64]*replay
	bytes   int
}

func (g *glimpse) see(e *audit.Event) {
	if e.Kind == audit.Call || e.Ref == "" {
		return
	}
	num := handoff.ParseRef(string(e.Ref))
	r, known := g.replays[num]
	if r == nil {
		r = &replay{}
	}
	if !r.apply(e) {
		return
	}
	if g.bytes += len(e.Detail); g.bytes > glimpseBytes {
		g.replays[num] = nil // left to the second round
	} else if !known {
		g.replays[num] = r
	}
}

// agreed says for each handoff seen whether the stretch alone accounts for its row.
func (g *glimpse) agreed(tx *store.Tx) (map[int64]bool, error) {
	agreed := make(map[int64]bool, len(g.replays))
	for num := range g.replays {
		agreed[num] = false
	}
	err := tx.EachStored(slices.Sorted(maps.Keys(agreed)), func(s *store.Stored) error {
		if g.replays[s.Num] == nil {
			return nil
		}
		fault, err := g.replays[s.Num].contradiction(tx, s)
		agreed[s.Num] = err == nil && fault.Problem == ""
		return err
	})
	if errors.Is(err, store.ErrMalformed) {
		err = nil // the second round names the row
	}
	return agreed, err
}

// compareRest is the second round. It returns the contradiction of the earliest event.
func (v *verifier) compareRest() (first Fault, err error) {
	err = v.store.Read(func(tx *store.Tx) error {
		if err := tx.EachNum(func(num int64) {
			if !v.settled[num] {
				v.settled[num] = false // adds a row that no stretch saw
			}
		}); err != nil {
			return err
		}
		v.Handoffs = len(v.settled)
		maps.DeleteFunc(v.settled, func(_ int64, settled bool) bool { return settled })
		for _, num := range slices.Sorted(maps.Keys(v.settled)) {
			fault, err := compareWhole(tx, num)
			if err = errors.Join(err, v.ctx.Err()); err != nil {
				return err
			}
			first.keepEarlier(fault)
		}
		return nil
	})
	return first, err
}

func compareWhole(tx *store.Tx, num int64) (Fault, error) {
	ref := handoff.FormatRef(num)
	r, err := replayOf(tx, ref)
	if err != nil || r.last == 0 {
		return Fault{Ref: ref, Problem: ref + " has no events: its row was added to handoffs, or they were cut off"}, err
	}
	fault := Fault{BadSeq: r.last, Ref: ref, Problem: ref + " has events, but its row was removed from handoffs"}
	err = tx.EachStored([]int64{num}, func(s *store.Stored) (err error) {
		fault, err = r.contradiction(tx, s)
		return err
	})
	if errors.Is(err, store.ErrMalformed) {
		fault.Problem, err = ref+" was changed: a column holds a value of the wrong type", nil
	}
	return fault, err
}
