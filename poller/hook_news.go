package poller

import (
	"encoding/json"
	"errors"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// News is what on_event gets on its standard input: an event, with its handoff as it is now.
type News struct {
	Seq        int64            `json:"seq"`
	Hash       string           `json:"hash"`
	Kind       audit.Kind       `json:"kind"`
	At         null.Time        `json:"at"`
	Ref        null.Text        `json:"ref"`
	HandoffID  null.Text        `json:"handoff_id"`
	Account    null.Text        `json:"account"`
	Project    null.Text        `json:"project"`
	State      null.Text        `json:"state"`
	Summary    null.Text        `json:"gap_summary"`
	Deadline   null.Time        `json:"deadline"`
	Timeline   handoff.Timeline `json:"timeline"`
	ApprovalID null.Text        `json:"approval_id"`

	// From the handoff's standing:
	Situation null.Text `json:"standing"`
	Turn      null.Text `json:"turn"`
	Headline  null.Text `json:"headline"`
	NextStep  null.Text `json:"next_step"` // worded for a person
}

// errFound ends a walk through the log early.
var errFound = errors.New("found")

// firstNews returns the first piece of news after a seq, without its handoff, or nil.
func firstNews(tx *store.Tx, audience audit.Audience, after int64) (*News, error) {
	var news *News
	err := tx.EachEvent(store.EventFilter{After: after, Changes: true}, func(e *audit.Event) error {
		if !e.Kind.Reaches(audience) {
			return nil
		}
		news = newsOf(e)
		return errFound
	})
	if !errors.Is(err, errFound) {
		return nil, err
	}
	return news, nil
}

// addHandoff fills in the handoff, if there is one, as it stands at now.
func (news *News) addHandoff(tx *store.Tx, now null.Time) error {
	h, err := tx.HandoffByRef(news.Ref)
	if err != nil || h == nil {
		return err
	}
	standing, err := tx.Standing(h, now)
	if err != nil {
		return err
	}
	news.HandoffID = h.ID
	news.Project = h.Project
	news.Summary = h.Summary
	news.Deadline = h.Deadline
	news.Timeline = h.Timeline
	news.State = null.Text(standing.State)
	news.Situation = null.Text(standing.Situation)
	news.Turn = null.Text(standing.Turn)
	news.Headline = null.Text(standing.Headline)
	news.NextStep = null.Text(standing.AtTerminal())
	return nil
}

func newsOf(e *audit.Event) *News {
	var detail struct {
		ApprovalID null.Text `json:"approval_id"`
	}
	_ = json.Unmarshal(e.Detail, &detail) // an erased event has no detail, and is news all the same
	return &News{
		Seq:        e.Seq,
		Hash:       e.Hash,
		Kind:       e.Kind,
		At:         e.At,
		Ref:        e.Ref,
		Account:    e.Account,
		ApprovalID: detail.ApprovalID,
	}
}
