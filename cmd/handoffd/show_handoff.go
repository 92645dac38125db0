package main

import (
	"cmp"
	"fmt"
	"os"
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

// toPerson reports whether a person reads the output. Through a pipe it is an agent or a script.
func toPerson() bool { return isTerminal(os.Stdout) }

func showStanding(p *screen.Page, s handoff.Standing) {
	p.Field("standing", s.Headline)
	p.Field("turn", string(s.Turn))
	p.Field("next", nextStep(s))
}

func nextStep(s handoff.Standing) string {
	if toPerson() {
		return s.AtTerminal()
	}
	return s.ForAgent
}

func checkOutcome(check action.ShownCheck) string {
	if check.BeforeDelivery {
		return passedOrFailed(check.Passed) + " before delivery"
	}
	return passedOrFailed(check.Passed)
}

func showStatus(p *screen.Page, s action.Status) {
	t := s.Tracking
	p.Line("%s is %s", t.Ref, describeState(t.State, t.Overdue))
	showStanding(p, t.Standing)
	p.Field("id", s.HandoffID)
	showRecord(p, s.Status, s.Specialist, s.Verdict, s.RecordURL)
	p.Field("checked", when(t.CheckedAt))
	p.Field("STALE", t.StaleReason)
	showTimeline(p, s.Timeline, t.Deadline, t.Standing)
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
	showStanding(p, d.Standing)
	p.Field("summary", d.Summary)
	for i, criterion := range d.Criteria {
		p.Field(fmt.Sprint("criterion ", i+1), criterion)
		for _, check := range d.Checks {
			if check.Criterion == i+1 {
				evidence := screen.Fit(string(check.Evidence), 100)
				p.Field("  "+checkOutcome(check), screen.Ago(check.At)+": "+evidence)
			}
		}
	}
	p.Field("hint", d.Hint)
	p.Field("notes", d.Notes)
	p.Field("labels", strings.Join(d.Labels, ", "))
	p.Field("project", d.Project)
	p.Field("account", d.AccountName)
	p.Field("id", d.HandoffID)
	p.Field("erased", when(d.ErasedAt))
	showRecord(p, d.Status, d.Specialist, d.Verdict, d.RecordURL)
	p.Field("checked", when(d.CheckedAt))
	p.Field("STALE", d.StaleReason)
	showTimeline(p, d.Timeline, d.Deadline, d.Standing)
}

func briefState(h action.Brief) string {
	text := describeState(h.State, h.Overdue)
	if h.Standing.UnknownStatus != "" {
		text += fmt.Sprintf(", status %q", h.Standing.UnknownStatus)
	}
	if h.Standing.Conflict {
		text += ", a check failed"
	}
	if h.Situation == handoff.ToWithdraw || h.Situation == handoff.Dropped {
		text += ", no longer needed"
	}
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
	if u.Unseen != nil && u.Unseen.Verdict != "" {
		p.Line("The verdict: %s", u.Unseen.Verdict)
	}
	if u.NextStep != "" {
		p.Line("%s", nextStep(u.Standing))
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
	switch {
	case !toPerson() && w.NextStep != "":
		p.Line("%s", w.NextStep)
	case w.Handoff != nil:
		showStanding(p, w.Handoff.Standing)
	}
}
