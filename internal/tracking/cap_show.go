package tracking

import (
	"cmp"
	"slices"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// historyLength is the most events in a handoff's history, and in the result of a wait.
const historyLength = 40

// ShowInput is the input of get_handoff.
type ShowInput struct {
	action.Target
	action.Whole
}

// Details is everything local about a handoff.
type Details struct {
	Brief
	Guidance
	Criteria []string  `json:"acceptance_criteria"`
	Hint     null.Text `json:"domain_hint"`
	Notes    null.Text `json:"notes"`
	Record
	ExpiredAt null.Time    `json:"expired_at" desc:"When the deadline was found to be missed"`
	ErasedAt  null.Time    `json:"erased_at"`
	Checks    []ShownCheck `json:"checks" desc:"The latest check of each criterion"`
	History   []Moment     `json:"history" desc:"The latest changes, oldest first, by this machine's clock"`

	LastChange int64 `json:"-"` // the seq of its latest change, for the page
}

// A Moment is an event in brief.
type Moment struct {
	Seq  int64      `json:"seq"`
	At   null.Time  `json:"at"`
	Kind audit.Kind `json:"kind"`
	Ref  null.Text  `json:"ref"`
}

func moment(e *audit.Event) Moment {
	return Moment{Seq: e.Seq, At: e.At, Kind: e.Kind, Ref: e.Ref}
}

// GetHandoff is the capability get_handoff.
var GetHandoff = action.Read(action.Capability{
	Name:    "get_handoff",
	Title:   "Show a handoff",
	Purpose: "Everything stored about one handoff: the need, notes, timeline, checks and verdict.",
	Command: "show",
	Tool:    true,
	Risk:    handoff.Low,
	Scope:   action.OwnAccount,
}, runShow)

func runShow(c *action.Env, tx *store.Tx, in *ShowInput) (Details, error) {
	h, err := c.Find(tx, in.ID)
	if err != nil {
		return Details{}, err
	}
	b, err := brief(c, tx, h)
	local, localErr := tx.Local(h.Num)
	events, eventsErr := tx.Events(store.EventFilter{Ref: h.Ref(), Changes: true}, historyLength)
	out := Details{
		Brief:     b,
		Guidance:  guidance(b.Standing),
		Criteria:  append([]string{}, h.Criteria...),
		Hint:      h.Hint,
		Notes:     local.Notes.Text,
		Record:    record(h),
		ExpiredAt: h.ExpiredAt,
		ErasedAt:  h.ErasedAt,
		Checks:    shownChecks(b.Standing.Checks),
		History:   []Moment{},
	}
	for _, e := range slices.Backward(events) {
		out.History = append(out.History, moment(&e))
		out.LastChange = e.Seq
	}
	return out, cmp.Or(err, localErr, eventsErr)
}
