package main

import (
	"cmp"
	"slices"
	"strings"

	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/screen"
	"handoffd/internal/tracking"
)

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
			p.Line("  %s", strings.TrimSpace(a.ForPerson+" "+a.Commands))
		default:
			p.Line("  %s", a.Why)
		}
		if a.Notes != "" {
			p.Line("  notes: %s", screen.Fit(a.Notes, 120))
		}
	}
	if next.More > 0 {
		p.Line("And %s more: handoffd next --limit 200", next.More)
	}
	if w := next.Watcher; len(next.Actions) > 0 && (!w.Daemon || w.KeyRefused) {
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
