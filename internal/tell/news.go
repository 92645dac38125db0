// Package tell lets an agent know that it is its turn, without its asking.
//
// Each handoff has a cursor in the database: the last piece of its news that some conversation was told.
// A lease admits one teller at a time, and the cursor moves only after the telling. So each piece goes to one
// conversation however many are open, and one that could not be passed on is left for the next.
package tell

import (
	"encoding/json"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// An Audience is the conversations of one account in one project.
type Audience struct {
	Account string
	Project string // empty for a conversation that has none
}

// includes gives a need with no project to any conversation, and a conversation with none only those.
func (a Audience) includes(h *handoff.Handoff) bool {
	return h.Account == a.Account && (h.Project == "" || a.Project != "" && !h.InOtherProject(a.Project))
}

// listed returns the account's handoffs that need attention, in any project.
func (a Audience) listed(tx *store.Tx, now null.Time) ([]handoff.Handoff, error) {
	return tx.Urgent(store.Queue{Account: a.Account}, now, store.NoLimit)
}

// News is an event that made it the agent's turn on a handoff.
type News struct {
	Ref   string
	Seq   int64
	State handoff.State
}

// Line words the news. Codex shows it as the user's own message, so it holds nothing that anyone else wrote.
func (n News) Line() string {
	what := "has news"
	if n.State == handoff.Delivered || n.State == handoff.Concluded {
		what = "is " + string(n.State)
	}
	return "handoffd: " + n.Ref + " " + what + ", and it is your turn. Call get_next_actions."
}

// job names the handoff's cursor and its lease.
func (n News) job() string { return "tell " + n.Ref }

func (n News) markTold(tx *store.Tx) error { return tx.SetCursor(n.job(), &store.Cursor{Seq: n.Seq}) }

// MarkTold records that a conversation has been shown where these handoffs stand, so that none is woken for it.
func (a Audience) MarkTold(tx *store.Tx, refs []string, now null.Time) error {
	for _, ref := range refs {
		news, err := a.untoldOfRef(tx, ref, now)
		if err != nil {
			return err
		}
		if news == nil {
			continue
		}
		if err := news.markTold(tx); err != nil {
			return err
		}
	}
	return nil
}

// untold returns the news that the audience has yet to hear, the most urgent first.
func (a Audience) untold(tx *store.Tx, now null.Time) ([]News, error) {
	handoffs, err := a.listed(tx, now)
	if err != nil {
		return nil, err
	}
	var all []News
	for i := range handoffs {
		news, err := a.untoldOf(tx, &handoffs[i], now)
		if err != nil {
			return nil, err
		}
		if news != nil {
			all = append(all, *news)
		}
	}
	return all, nil
}

func (a Audience) untoldOfRef(tx *store.Tx, ref string, now null.Time) (*News, error) {
	h, err := tx.Handoff(handoff.ParseRef(ref))
	if err != nil || h == nil {
		return nil, err
	}
	return a.untoldOf(tx, h, now)
}

// untoldOf returns the latest of h's news, or nil if it was told, or it is not the agent's turn.
func (a Audience) untoldOf(tx *store.Tx, h *handoff.Handoff, now null.Time) (*News, error) {
	if !a.includes(h) || !h.Unread {
		return nil, nil
	}
	standing, err := tx.Standing(h, now)
	if err != nil || standing.Turn != handoff.AgentsTurn {
		return nil, err
	}
	news := News{Ref: h.Ref(), State: h.State}
	since := store.EventFilter{Ref: news.Ref}
	cursor, err := tx.Cursor(news.job())
	if err != nil {
		return nil, err
	}
	if cursor != nil {
		since.After = cursor.Seq
	}
	err = tx.EachEvent(since, func(e *audit.Event) error {
		switch {
		case givesTurn(e, h):
			news.Seq = e.Seq
		case showsAwareness(e):
			news.Seq = 0
		}
		return nil
	})
	if err != nil || news.Seq == 0 {
		return nil, err
	}
	return &news, nil
}

// givesTurn reports whether e can make it the agent's turn on h. Other news leaves the turn where it was.
func givesTurn(e *audit.Event, h *handoff.Handoff) bool {
	switch e.Kind {
	case audit.Delivered, audit.Concluded, audit.SlotFree, audit.NeedNotSent, audit.NeedRejected:
		return true
	case audit.ApprovalDenied, audit.ApprovalVoided, audit.ApprovalUsed:
		return h.State == handoff.Draft // so the filing came to nothing
	case audit.RecordChanged:
		var delta handoff.Delta
		_ = json.Unmarshal(e.Detail, &delta) // an erased event has no detail
		return delta.Set["delivered_at"] != "" || delta.Set["verdict"] != ""
	}
	return false
}

// showsAwareness reports whether e means that the news before it is known: somebody has begun to deal with it,
// or an agent had an answer about the handoff, as it has after whatever it does itself.
func showsAwareness(e *audit.Event) bool {
	if e.Kind != audit.Call {
		return e.Kind == audit.Acknowledged || e.Kind == audit.CheckRecorded
	}
	return audit.Via(e.Via) == audit.ViaMCP && e.Outcome != null.Text(errcode.Cancelled)
}
