// Package tell lets an agent know that it is its turn, without its asking.
//
// Each handoff has a cursor in the database: how far some conversation of its project has been told.
// A lease admits one teller at a time, and the cursor moves only after the telling. So each piece goes to one
// conversation however many are open, and one that could not be passed on is left for the next.
package tell

import (
	"cmp"

	"github.com/tidwall/gjson"

	"handoffd/internal/agenda"
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/project"
	"handoffd/store"
)

// An Audience is the conversations of one account in one place.
type Audience struct {
	Account string
	project.Place
}

// told is the reader whose place in a handoff says how far any conversation of its project has been told.
const told = "told"

// includes gives a need with no project only to conversations with none.
func (a Audience) includes(h *handoff.Handoff) bool {
	return h.Account == a.Account && (h.Project == "") == (a.Project == "") && !a.IsOther(h.Project)
}

// News is an event that made it the agent's turn on a handoff.
type News struct {
	Ref       string
	Seq       int64
	State     handoff.State
	FiledHere bool // in the audience's own worktree
}

// Line words the news. Codex shows it as the user's own message, so it holds nothing that anyone else wrote.
func (n News) Line() string {
	what := "has news"
	if n.State == handoff.Delivered || n.State == handoff.Concluded {
		what = "is " + string(n.State)
	}
	return "handoffd: " + n.Ref + " " + what + ", and it is your turn. Call get_next_actions."
}

// job names the handoff's lease.
func (n News) job() string { return "tell " + n.Ref }

// MarkTold records that a conversation knows of a handoff's changes up to seq, so that none is woken for them.
// A conversation of another project counts for nothing.
func (a Audience) MarkTold(tx *store.Tx, ref string, seq int64) error {
	h, err := tx.HandoffByRef(null.Text(ref))
	if h == nil || !h.Unread || !a.includes(h) {
		return err
	}
	return tx.SetShown(ref, told, seq)
}

// untold returns the news that the audience has yet to hear, the most urgent first.
func (a Audience) untold(tx *store.Tx, now null.Time) ([]News, error) {
	concerns, err := agenda.Find(tx, a.Account, a.Place, now)
	if err != nil {
		return nil, err
	}
	var all []News
	for _, c := range concerns {
		h := c.Handoff
		if c.Standing.Turn != handoff.AgentsTurn || !h.Unread || !a.includes(h) {
			continue
		}
		seq, err := lastUntold(tx, h.Ref())
		if err != nil {
			return nil, err
		}
		filedHere := string(cmp.Or(h.Checkout, h.Project)) == a.Checkout
		if seq != 0 {
			all = append(all, News{Ref: h.Ref(), Seq: seq, State: h.State, FiledHere: filedHere})
		}
	}
	return all, nil
}

// lastUntold returns the seq of a handoff's latest event to wake for, or 0 if that was told or is being dealt with.
func lastUntold(tx *store.Tx, ref string) (seq int64, err error) {
	after, err := tx.Shown(ref, told)
	if err != nil {
		return 0, err
	}
	err = tx.EachEvent(store.EventFilter{Ref: ref, Changes: true, After: after}, func(e *audit.Event) error {
		switch {
		case e.Kind.Reaches(audit.Sleeper), bringsResult(e):
			seq = e.Seq
		case e.Kind == audit.Acknowledged, e.Kind == audit.CheckRecorded:
			seq = 0
		}
		return nil
	})
	return seq, err
}

// bringsResult reports whether e has a delivery or a verdict that came after its stage was announced.
func bringsResult(e *audit.Event) bool {
	set := gjson.GetBytes(e.Detail, "set")
	return e.Kind == audit.RecordChanged && set.Get("delivered_at").Str+set.Get("verdict").Str != ""
}
