package main

import (
	"cmp"
	"fmt"
	"strings"

	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/screen"
)

func when(t null.Time) string {
	if t == "" {
		return ""
	}
	return screen.Clock(t) + " (" + screen.Ago(t) + ")"
}

func describeState(s handoff.State, overdue bool) string {
	if overdue {
		return string(s) + ", overdue"
	}
	return string(s)
}

func showStatus(p *screen.Page, s action.Status) {
	t := s.Tracking
	p.Line("%s is %s", t.Ref, describeState(t.State, t.Overdue))
	p.Field("id", s.HandoffID)
	showRecord(p, s.Status, s.Specialist, s.Verdict, s.RecordURL)
	p.Field("checked", when(t.CheckedAt))
	p.Field("STALE", t.StaleReason)
	showTimeline(p, s.Timeline, t.Deadline, t.State)
}

func showRecord(p *screen.Page, status null.Text, specialist *handoff.Specialist, verdict, url null.Text) {
	p.Field("status", status)
	if specialist != nil {
		p.Field("specialist", specialist.ID)
	}
	p.Field("verdict", verdict)
	p.Field("record", url)
}

func showDetails(p *screen.Page, d action.Details) {
	p.Line("%s is %s", d.Ref, briefState(d.Brief))
	p.Field("summary", d.Summary)
	for i, criterion := range d.Criteria {
		p.Field(fmt.Sprint("criterion ", i+1), criterion)
		for _, check := range d.Checks {
			if check.Criterion == i+1 {
				evidence := screen.Fit(string(check.Evidence), 100)
				p.Field("  "+passedOrFailed(check.Passed), screen.Ago(check.At)+": "+evidence)
			}
		}
	}
	p.Field("hint", d.Hint)
	p.Field("notes", d.Notes)
	p.Field("labels", strings.Join(d.Labels, ", "))
	p.Field("project", d.Project)
	p.Field("id", d.HandoffID)
	p.Field("erased", when(d.ErasedAt))
	showRecord(p, d.Status, d.Specialist, d.Verdict, d.RecordURL)
	p.Field("checked", when(d.CheckedAt))
	showTimeline(p, d.Timeline, d.Deadline, d.State)
}

func briefState(h action.Brief) string {
	text := describeState(h.State, h.Overdue)
	if h.Unread {
		text += ", unread"
	}
	if h.Archived {
		text += ", archived"
	}
	return text
}

func showUpdated(p *screen.Page, u action.Updated) {
	p.Line("%s is %s. Changed: %s.", u.Ref, briefState(u.Brief), cmp.Or(strings.Join(u.Changed, ", "), "nothing"))
	if u.Note != "" {
		p.Line("%s", u.Note)
	}
}

func showWaited(p *screen.Page, w action.Waited) {
	for _, e := range w.Events {
		p.Row(screen.Clock(e.At), e.Ref, e.Kind)
	}
	if !w.Changed {
		p.Line("No change.")
	}
	if w.Handoff != nil {
		p.Line("%s is %s", w.Handoff.Ref, briefState(*w.Handoff))
	}
}
