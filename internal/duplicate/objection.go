package duplicate

import (
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

// A FiledError stops a filing that repeats an open need, which is then the answer.
type FiledError struct{ Earlier *handoff.Handoff }

func (e FiledError) Error() string { return "already filed as " + e.Earlier.Ref() }

// objectTo returns the answer to an exact repeat of the open need h.
func (f *Filing) objectTo(h *handoff.Handoff) error {
	switch {
	case h.StateAt(f.Now) == handoff.Unconfirmed:
		lost := errcode.MayExist(h, "the same need was sent before, and the service's answer was lost")
		lost.State = handoff.Unconfirmed
		return lost
	case h.State == handoff.Sending:
		return FiledError{Earlier: h}
	case h.ArchivedAt != "":
		return f.stillOpen(h, "archived here")
	case h.Overdue(f.Now):
		return f.stillOpen(h, "overdue")
	}
	return FiledError{Earlier: h}
}

func (f *Filing) stillOpen(h *handoff.Handoff, although string) *errcode.Error {
	e := errcode.New(errcode.PossibleDuplicate,
		"Read it with get_handoff. Filing again makes a second need that may be charged too. "+
			"If that is wanted, call again with allow_duplicate.",
		"not filed: %s, which is %s, is the same need; it is %s, but the service still has it. "+
			"A deadline cannot be extended", h.Ref(), h.State, although)
	e.Open = openNeeds([]*handoff.Handoff{h}, f.Now)
	return e.About(h)
}

// askAbout holds a filing until the caller has judged the unanswered needs. The
// next call must name all the closest, including those that this one named.
func (f *Filing) askAbout(unanswered, closest []*handoff.Handoff) *errcode.Error {
	answer := refsOf(closest)
	hint := "If one in open is the same problem, do not file: go on with it (get_handoff). " +
		`If none is, repeat this find_specialist call with "distinct_from":["` + strings.Join(answer, `","`) + `"].`
	if f.Via == audit.ViaCLI {
		hint = "If one of these is the same problem, do not file: go on with it (`handoffd show REF`). " +
			"If none is, repeat this command with --distinct-from " + strings.Join(answer, ",")
	}
	e := errcode.New(errcode.PossibleDuplicate, hint,
		"not filed: it may be the same problem as %s, which would be charged twice",
		strings.Join(refsOf(unanswered), " or "))
	e = e.About(unanswered[0])
	e.Open = openNeeds(unanswered, f.Now)
	e.State = e.Open[0].State
	e.DistinctFrom = answer
	return e
}

// openNeeds lists handoffs for a caller. Up to five summaries are whole, and more share the same room.
func openNeeds(handoffs []*handoff.Handoff, now null.Time) []errcode.OpenNeed {
	const allSummaries = 2500 // characters
	const eachProject = 80
	var open []errcode.OpenNeed
	for _, h := range handoffs {
		open = append(open, errcode.OpenNeed{
			Ref:     h.Ref(),
			State:   h.StateAt(now),
			Summary: null.Text(rawjson.Cut(string(h.Summary), allSummaries/len(handoffs))),
			Project: null.Text(rawjson.Cut(string(h.Project), eachProject)),
		})
	}
	return open
}

func refsOf(handoffs []*handoff.Handoff) []string {
	refs := make([]string, len(handoffs))
	for i, h := range handoffs {
		refs[i] = h.Ref()
	}
	return refs
}
