package web

import (
	"encoding/json"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/proof"
)

const (
	eventsPerPage = 50
	charted       = 200 // handoffs
)

type logPage struct {
	frame
	action.Events
	Problem  *errcode.Error // with the filters
	Verified *proof.Verification
	Chart    chart
}

func (v *visit) log() error {
	p := logPage{frame: v.titled("log", "Log")}
	last, err := read[action.Events](v, "get_audit_log", action.EventsInput{
		EventFilter: action.EventFilter{Kind: "verified"},
		Paging:      action.Paging{Limit: 1},
	})
	if err != nil {
		return err
	}
	if len(last.Events) > 0 && !last.Events[0].Erased() && json.Unmarshal(last.Events[0].Detail, &p.Verified) != nil {
		p.Verified = nil
	}
	newest, err := read[action.Page](v, "list_handoffs", action.ListInput{Paging: action.Paging{Limit: charted}})
	if err != nil {
		return err
	}
	p.Chart = chartOf(newest.Handoffs)

	q := p.Query
	p.Events, err = read[action.Events](v, "get_audit_log", action.EventsInput{
		EventFilter: action.EventFilter{
			ID:      q.Get("handoff_id"),
			Kind:    q.Get("kind"),
			Action:  q.Get("action"),
			Actor:   q.Get("actor"),
			Outcome: q.Get("outcome"),
			Period:  action.Period{Since: q.Get("since"), Until: q.Get("until")},
		},
		Paging: action.Paging{Limit: eventsPerPage, Cursor: q.Get("cursor")},
	})
	p.Problem = failure(err)
	v.render(v.w, status(p.Problem), "log", p)
	return nil
}

func (v *visit) verify() error {
	_, err := change[proof.Verification](v, "verify_audit", struct{}{})
	return v.then(err, "log")
}
