package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/screen"
)

const summaryWidth = 64

// showNext is short, and silent when there is nothing to say, because hosts put it into a model's context.
func showNext(p *screen.Page, next action.NextActions) {
	for _, a := range next.Actions {
		facts := []string{strings.ReplaceAll(a.Reason, "_", " "), a.Turn + "'s turn"}
		if a.Deadline != "" && a.State.Awaited() {
			facts = append(facts, "due "+screen.Ago(a.Deadline))
		}
		if a.Stale {
			facts = append(facts, "last checked "+cmp.Or(screen.Ago(a.CheckedAt), "never"))
		}
		p.Line("%s (%s) %s", cmp.Or(string(a.Ref), a.ApprovalID), strings.Join(facts, ", "), screen.Fit(string(a.Summary), 100))
		if a.Reason == handoff.IsWaiting.String() {
			continue
		}
		if p.Line("  %s", a.Why); a.Notes != "" {
			p.Line("  notes: %s", screen.Fit(string(a.Notes), 120))
		}
	}
	if next.More > 0 {
		p.Line("And %s more: handoffd next --limit 200", next.More)
	}
	if w := next.Watcher; len(next.Actions) > 0 && (!w.Daemon || w.KeyRefused) {
		p.Line("%s", w.Message)
	}
}

func when(t null.Time) string {
	if t == "" {
		return ""
	}
	return screen.Clock(t) + " (" + screen.Ago(t) + ")"
}

func state(s handoff.State, overdue bool) string {
	if overdue {
		return string(s) + ", overdue"
	}
	return string(s)
}

func showStatus(p *screen.Page, s action.Status) {
	t := s.Tracking
	p.Line("%s is %s", t.Ref, state(t.State, t.Overdue))
	p.Field("id", s.HandoffID)
	showRecord(p, s.Status, s.Specialist, s.Verdict, s.RecordURL, t.CheckedAt)
	p.Field("STALE", t.StaleReason)
	showTimeline(p, s.Timeline, t.Deadline, t.State)
}

func showRecord(p *screen.Page, status null.Text, specialist *handoff.Specialist, verdict, url null.Text, checked null.Time) {
	if p.Field("status", status); specialist != nil {
		p.Field("specialist", specialist.ID)
	}
	p.Field("verdict", verdict)
	p.Field("record", url)
	p.Field("checked", when(checked))
}

func showDetails(p *screen.Page, d action.Details) {
	p.Line("%s is %s", d.Ref, briefState(d.Brief))
	p.Field("summary", d.Summary)
	for i, criterion := range d.Criteria {
		p.Field(fmt.Sprint("criterion ", i+1), criterion)
		for _, check := range d.Checks {
			if check.Criterion == i+1 {
				p.Field("  "+passed(check.Passed), screen.Ago(check.At)+": "+screen.Fit(string(check.Evidence), 100))
			}
		}
	}
	p.Field("hint", d.Hint)
	p.Field("notes", d.Notes)
	p.Field("labels", strings.Join(d.Labels, ", "))
	p.Field("project", d.Project)
	p.Field("id", d.HandoffID)
	p.Field("erased", when(d.ErasedAt))
	showRecord(p, d.Status, d.Specialist, d.Verdict, d.RecordURL, d.CheckedAt)
	showTimeline(p, d.Timeline, d.Deadline, d.State)
}

func briefState(h action.Brief) string {
	text := state(h.State, h.Overdue)
	if h.Unread {
		text += ", unread"
	}
	if h.Archived {
		text += ", archived"
	}
	return text
}

func showPage(p *screen.Page, page action.Page) {
	if len(page.Handoffs) == 0 {
		p.Line("No handoffs.")
		return
	}
	several := slices.ContainsFunc(page.Handoffs, func(h action.Listed) bool { return h.Account != page.Handoffs[0].Account })
	row := func(account string, cells ...any) {
		if several {
			cells = slices.Insert(cells, 1, any(account))
		}
		p.Row(cells...)
	}
	row("ACCOUNT", "REF", "STATE", "DEADLINE", "CHECKED", "SUMMARY")
	for _, h := range page.Handoffs {
		row(h.Account, h.Ref, briefState(h.Brief), screen.Ago(h.Deadline), screen.Ago(h.CheckedAt), screen.Fit(string(h.Summary), summaryWidth))
	}
	showCursor(p, page.NextCursor)
}

func showCursor(p *screen.Page, cursor null.Text) {
	if cursor != "" {
		p.Line("There are more: add --cursor %s", cursor)
	}
}

func showUpdated(p *screen.Page, u action.Updated) {
	if p.Line("%s is %s. Changed: %s.", u.Ref, briefState(u.Brief), cmp.Or(strings.Join(u.Changed, ", "), "nothing")); u.Note != "" {
		p.Line("%s", u.Note)
	}
}

func showRelated(p *screen.Page, r action.Related) {
	section := func(title string, relatives []action.Relative) {
		if len(relatives) > 0 {
			p.Line(title)
		}
		for _, h := range relatives {
			if p.Row("  "+h.Ref, h.State, screen.Fit(string(h.Summary), summaryWidth)); h.Verdict != "" {
				p.Line("\tverdict\t%s", screen.Fit(string(h.Verdict), summaryWidth))
			}
		}
	}
	section("Similar needs:", r.Similar)
	section("The same specialist's:", r.SameSpecialist)
	if len(r.Proposals) > 0 {
		p.Line("Matching proposals:")
		proposalTable(p, r.Proposals)
	} else if len(r.Similar)+len(r.SameSpecialist) == 0 {
		p.Line("Nothing is related to %s.", r.Ref)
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

func showProposals(p *screen.Page, list action.Proposals) {
	if len(list.Proposals) == 0 {
		p.Line("No proposals.")
	} else {
		proposalTable(p, list.Proposals)
	}
	if list.More > 0 {
		p.Line("And %s more: add --full", list.More)
	}
	if list.Stale {
		p.Line("STALE: the service cannot be reached; this is from %s", when(list.CheckedAt))
	}
}

func proposalTable(p *screen.Page, proposals []handoff.Proposal) {
	p.Row("MATCH", "STATUS A/B", "EXPIRES", "SPECIALIST", "ANGLE")
	for _, m := range proposals {
		name := m.Specialist.ID
		if m.Specialist.Profile != nil {
			name = cmp.Or(m.Specialist.Profile.DisplayName, name)
		}
		p.Row(m.MatchID, m.StatusA+"/"+m.StatusB, screen.Ago(m.ExpiresAt), screen.Fit(string(name), 36), screen.Fit(string(m.Angle), summaryWidth))
	}
}
