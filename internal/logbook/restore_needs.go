package logbook

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/google/uuid"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A need is what the replaced database says of one handoff.
type need struct {
	*store.Salvaged
	last handoff.Handoff // its row, or else a replay of its events
}

// needsIn returns the old handoffs in order. One with neither row nor changes is a ref that may have been filed.
func needsIn(old *store.Remains) []need {
	var needs []need
	for _, num := range slices.Sorted(maps.Keys(old.Handoffs)) {
		n := need{Salvaged: old.Handoffs[num]}
		replay := handoff.Replay{Handoff: handoff.Handoff{Account: n.Account, Origin: handoff.Filed}}
		for _, e := range n.Changes {
			replay.Apply(&e)
		}
		n.last = replay.Handoff
		if n.Row != nil && isSound(n.Row) {
			n.last = *n.Row
		} else {
			n.Row = nil
		}
		n.last.Num = num
		n.last.Account = cmp.Or(old.Merges[n.last.Account], n.last.Account)
		// In a file that was read whole, a ref that only calls name never had a need.
		if !old.Complete || n.last.CreatedAt != "" {
			needs = append(needs, n)
		}
	}
	return needs
}

// isSound reports whether a row holds only what handoffd could have put there.
func isSound(row *handoff.Handoff) bool {
	unfiled := []handoff.State{handoff.Draft, handoff.Sending, handoff.NotSent, handoff.Rejected, handoff.Unconfirmed}
	origins := []handoff.Origin{handoff.Filed, handoff.Linked, handoff.Tracked}
	switch {
	case row.Account == "", row.CreatedAt == "", !slices.Contains(origins, row.Origin):
		return false
	case !utf8.ValidString(fmt.Sprint(*row)), row.Summary != "" && row.Digest() != row.NeedDigest:
		return false
	case row.ID == "":
		return slices.Contains(unfiled, row.State)
	}
	return uuid.Validate(string(row.ID)) == nil
}

// counterpart returns the backup's handoff for the same need, or nil. If the backup gives
// the need's ref to another, the need takes that of its counterpart or a new one.
func (n need) counterpart(tx *store.Tx) (h *handoff.Handoff, refIsTaken bool, err error) {
	h, err = tx.Handoff(n.last.Num)
	sameID := h != nil && n.last.ID != "" && h.ID == n.last.ID
	knownOnlyByRef := n.Row == nil && n.last.ID == ""
	if h == nil || h.CreatedAt == n.last.CreatedAt || sameID || knownOnlyByRef {
		return h, false, err
	}
	h, err = tx.Find(n.last.Account, string(n.last.ID))
	return h, true, err
}

// An occurrence is the same for an event and its copy in another log.
type occurrence struct {
	at      null.Time
	kind    audit.Kind
	session null.Text
}

func occurrenceOf(e *audit.Event) occurrence {
	return occurrence{at: e.At, kind: e.Kind, session: e.Session}
}

// compareWith returns the need's changes that the backup's h lacks, and whether the backup has any that the need lacks.
func (n need) compareWith(tx *store.Tx, h *handoff.Handoff, backupHead int64) (later []audit.Event, isBehind bool, err error) {
	inBackup := map[occurrence]int{}
	if h != nil {
		err = tx.EachEvent(store.EventFilter{Ref: h.Ref(), Changes: true, Before: backupHead + 1}, func(e *audit.Event) error {
			inBackup[occurrenceOf(e)]++
			return nil
		})
	}
	for _, e := range n.Changes {
		if inBackup[occurrenceOf(&e)] == 0 {
			later = append(later, e)
		} else {
			inBackup[occurrenceOf(&e)]--
		}
	}
	for _, unmatched := range inBackup {
		isBehind = isBehind || unmatched > 0
	}
	return later, isBehind, err
}
