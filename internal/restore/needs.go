package restore

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// bodyDetail is the detail of need_drafted and need_sending.
type bodyDetail struct {
	Body handoff.Need `json:"body"`
}

// A need is all that is known about one handoff of the old database.
type need struct {
	store.Salvaged
	rebuilt bool // its row was lost, so it has no notes or labels
}

// needsIn returns the old handoffs in order. One whose row is lost is rebuilt
// from its events, or else is no more than a ref that may have been filed.
func needsIn(old *store.Remains) []*need {
	needs := map[int64]*need{}
	for num, account := range old.Refs {
		h := handoff.Handoff{Num: num, Account: account, State: handoff.Unconfirmed, Origin: handoff.Filed}
		needs[num] = &need{Salvaged: store.Salvaged{Handoff: h}, rebuilt: true}
	}
	for _, e := range old.Changes {
		needs[handoff.ParseRef(string(e.Ref))].apply(&e)
	}
	for _, row := range old.Handoffs {
		if isSound(&row) {
			needs[row.Num] = needFromRow(row, needs[row.Num])
		}
	}
	var sorted []*need
	for _, num := range slices.Sorted(maps.Keys(needs)) {
		// In a file that was read whole, a ref that only calls name never had a need.
		if !old.Complete || needs[num].CreatedAt != "" {
			sorted = append(sorted, needs[num])
		}
	}
	return sorted
}

// isSound reports whether a row holds only what handoffd could have put there.
func isSound(row *store.Salvaged) bool {
	unfiled := []handoff.State{handoff.Draft, handoff.Sending, handoff.NotSent, handoff.Rejected, handoff.Unconfirmed}
	origins := []handoff.Origin{handoff.Filed, handoff.Linked, handoff.Tracked}
	switch {
	case row.Account == "", row.CreatedAt == "", !slices.Contains(origins, row.Origin):
		return false
	case !utf8.ValidString(fmt.Sprint(*row)):
		return false
	case row.ID == "":
		return slices.Contains(unfiled, row.State)
	}
	return uuid.Validate(string(row.ID)) == nil
}

// needFromRow returns a row as a need. If its text is garbled, and the events have the true one, it gets that.
func needFromRow(row store.Salvaged, fromEvents *need) *need {
	if fromEvents != nil && row.Digest() != row.NeedDigest && fromEvents.NeedDigest == row.NeedDigest {
		row.Need = fromEvents.Need
	}
	return &need{Salvaged: row}
}

// apply takes what it can from the next event. Polling brings back the stages.
func (n *need) apply(e *audit.Event) {
	var detail struct {
		Body *handoff.Need  `json:"body"`
		Set  handoff.Values `json:"set"`
	}
	_ = json.Unmarshal(e.Detail, &detail) // a damaged detail says nothing
	if !utf8.ValidString(string(e.At)) {
		return
	}
	if n.CreatedAt == "" {
		n.CreatedAt = e.At
	}
	if detail.Body != nil {
		n.Need = *detail.Body
		n.NeedDigest = n.Digest()
	}
	if id := detail.Set["handoff_id"]; uuid.Validate(string(id)) == nil {
		n.ID = id
		n.Status = detail.Set["status"]
		n.Timeline.DetectedAt = null.Time(detail.Set["detected_at"])
	}
	switch e.Kind {
	case audit.NeedDrafted:
		n.State = handoff.Draft
	case audit.NeedSending:
		n.State = handoff.Sending
		n.SentAt = e.At
	case audit.NeedNotSent, audit.NeedRejected, audit.NeedUnconfirmed:
		n.State = handoff.State(strings.TrimPrefix(string(e.Kind), "need_"))
		n.Record = handoff.Record{} // a link may have been undone
		n.Origin = handoff.Filed
	case audit.NeedLinked:
		n.Origin = handoff.Linked
	case audit.NeedTracked:
		n.Origin = handoff.Tracked
	case audit.Erased:
		n.ErasedAt = e.At
	}
}

// dropText leaves what an erasure leaves.
func (n *need) dropText() {
	n.EraseText()
	n.Local = store.Local{}
	n.Checks = nil
}
