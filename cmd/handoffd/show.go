package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"handoffd/internal/config"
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
	p.Field("deliverable", d.Deliverable)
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
	if h.Situation == handoff.Settled {
		text += ", settled"
	}
	if len(h.Standing.Checks.Failed) > 0 {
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
		p.Line("%s. %s", u.Standing.Headline, nextStep(u.Standing))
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

const summaryWidth = 64

// showNext is short, and silent in a pipe when there is nothing to say, because hosts put it into a model's context.
func showNext(p *screen.Page, next tracking.NextActions) {
	if len(next.Actions) == 0 && toPerson() {
		p.Line("Nothing is open, and nothing needs attention.")
	}
	for _, a := range next.Actions {
		facts := []string{spaced(a.Reason), spaced(a.Turn) + "'s turn"}
		if a.Elsewhere {
			facts = append(facts, "in "+string(config.ProjectName(a.Project)))
		}
		if a.Deadline != "" && a.State.Awaited() && a.State.Filed() {
			facts = append(facts, "due "+screen.Ago(a.Deadline))
		}
		if a.Stale {
			facts = append(facts, "last checked "+cmp.Or(screen.Ago(a.CheckedAt), "never"))
		}
		subject := cmp.Or(string(a.Ref), a.ApprovalID)
		p.Line("%s (%s) %s", subject, strings.Join(facts, ", "), screen.Fit(a.Summary, 100))
		switch {
		case a.Idle:
		case toPerson():
			p.Line("  %s", handoff.Sentences(a.ForPerson, a.Commands))
		default:
			p.Line("  %s", a.Why)
		}
		if a.Notes != "" {
			p.Line("  notes: %s", screen.Fit(a.Notes, 120))
		}
		if a.Verdict != "" && toPerson() {
			p.Line("  verdict: %s", screen.Fit(a.Verdict, 300))
		}
		if a.Deliverable != "" {
			p.Line("  deliverable: %s", screen.Fit(a.Deliverable, 120))
		}
	}
	if next.More > 0 {
		p.Line("And %s more: handoffd next --limit 200", next.More)
	}
	if w := next.Watcher; len(next.Actions) > 0 && (!w.Daemon || w.KeyRefused) || w.KeyRefused && toPerson() {
		p.Line("%s", w.Message)
	}
}

func spaced[T ~string](name T) string { return strings.ReplaceAll(string(name), "_", " ") }

// describeDeadline says how a handoff does against its deadline. One that was not filed is not due.
func describeDeadline(h tracking.Glimpse) string {
	switch h.Standing.Timing {
	case handoff.InTime:
		return "met"
	case handoff.Late:
		return "missed"
	case handoff.NoTiming, handoff.NoDeliveryTime:
		return ""
	}
	return screen.Ago(h.Deadline)
}

func showPage(p *screen.Page, page tracking.Page) {
	if len(page.Handoffs) == 0 {
		p.Line("No handoffs.")
	} else {
		showHandoffs(p, page.Handoffs)
	}
	showCursor(p, page.NextCursor)
	if page.Elsewhere > 0 {
		p.Line("Add --state all for %s more, archived or in another state.", page.Elsewhere)
	}
}

func showHandoffs(p *screen.Page, handoffs []tracking.Brief) {
	first := handoffs[0].Account
	severalAccounts := slices.ContainsFunc(handoffs, func(h tracking.Brief) bool { return h.Account != first })
	row := func(account string, cells ...any) {
		if severalAccounts {
			cells = slices.Insert(cells, 1, any(account))
		}
		p.Row(cells...)
	}
	row("ACCOUNT", "REF", "STATE", "TURN", "DEADLINE", "CHECKED", "SUMMARY")
	for _, h := range handoffs {
		summary := screen.Fit(h.Summary, summaryWidth)
		checked := screen.Ago(h.CheckedAt)
		row(h.AccountName, h.Ref, briefState(h), h.Turn, describeDeadline(h.Glimpse), checked, summary)
	}
}

func showCursor(p *screen.Page, cursor null.Text) {
	if cursor != "" {
		p.Line("There are more: add --cursor %s", cursor)
	}
}

func showRelated(p *screen.Page, r tracking.Related) {
	if len(r.Similar)+len(r.SameSpecialist)+len(r.Proposals) == 0 {
		p.Line("Nothing is related to %s.", r.Ref)
		return
	}
	showRelatives(p, "Similar needs:", r.Similar)
	showRelatives(p, "The same specialist's:", r.SameSpecialist)
	if len(r.Proposals) > 0 {
		p.Line("Matching proposals:")
		proposalTable(p, r.Proposals)
	}
}

func showRelatives(p *screen.Page, title string, relatives []tracking.Relative) {
	if len(relatives) > 0 {
		p.Line(title)
	}
	for _, h := range relatives {
		p.Row("  "+h.Ref, h.State, screen.Fit(h.Summary, summaryWidth))
		if h.Verdict != "" {
			p.Line("\tverdict\t%s", screen.Fit(h.Verdict, summaryWidth))
		}
	}
}

func showProposals(p *screen.Page, list tracking.Proposals) {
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
		angle := screen.Fit(m.Angle, summaryWidth)
		p.Row(m.MatchID, m.StatusA+"/"+m.StatusB, screen.Ago(m.ExpiresAt), screen.Fit(name, 36), angle)
	}
}
