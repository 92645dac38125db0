package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/screen"
	"handoffd/internal/tracking"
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

func checkOutcome(check tracking.ShownCheck) string {
	if check.BeforeDelivery {
		return passedOrFailed(check.Passed) + " before delivery"
	}
	return passedOrFailed(check.Passed)
}

func showStatus(p *screen.Page, s tracking.Status) {
	t := s.Tracking
	p.Line("%s is %s", t.Ref, describeState(t.State, t.Overdue))
	showStanding(p, t.Standing)
	showRecord(p, t.Glimpse, t.StaleReason)
}

// showRecord shows what the service says, with the time that each stage took.
func showRecord(p *screen.Page, g tracking.Glimpse, staleReason string) {
	h := g.Handoff
	p.Field("id", h.ID)
	p.Field("status", h.Status)
	p.Field("specialist", h.Specialist.ID)
	p.Field("verdict", h.Verdict)
	p.Field("record", h.URL)
	p.Field("checked", when(h.CheckedAt))
	p.Field("STALE", staleReason)
	for _, stay := range h.Timeline.Stays(g.State, null.At(time.Now())) {
		p.Field(string(stay.State), screen.Clock(stay.From)+", for "+screen.Span(stay.Took))
	}
	p.Field("concluded", screen.Clock(h.Timeline.VerdictAt))
	p.Field("deadline", handoff.Sentences(screen.Clock(h.Deadline), describeDeadline(g)))
}

func showDetails(p *screen.Page, d tracking.Details) {
	p.Line("%s is %s", d.Ref, briefState(d.Brief))
	showStanding(p, d.Standing)
	p.Field("summary", d.Summary)
	for i, criterion := range d.Criteria {
		p.Field(fmt.Sprint("criterion ", i+1), criterion)
		for _, check := range d.Checks {
			if check.Criterion == i+1 {
				evidence := screen.Fit(check.Evidence, 100)
				p.Field("  "+checkOutcome(check), screen.Ago(check.At)+": "+evidence)
			}
		}
	}
	p.Field("hint", d.Hint)
	p.Field("notes", d.Notes)
	p.Field("labels", strings.Join(d.Labels, ", "))
	p.Field("project", d.Project)
	p.Field("account", d.AccountName)
	p.Field("erased", when(d.ErasedAt))
	showRecord(p, d.Glimpse, d.StaleReason)
}

func briefState(h tracking.Brief) string {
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

func showUpdated(p *screen.Page, u tracking.Updated) {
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

func showWaited(p *screen.Page, w tracking.Waited) {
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
