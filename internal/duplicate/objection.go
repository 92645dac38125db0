package duplicate

import (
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
	e.Open = []errcode.OpenNeed{openNeed(h, 1, f.Now)}
	return e.About(h)
}

// askAbout holds a filing until the caller has judged the rivals, if there are any. The hint leaves
// their refs out, so that it cannot be pasted without reading.
func (f *Filing) askAbout(rivals []rival) Finding {
	const mostShown = 20 // at a time, since overdue needs stay open for ever
	if len(rivals) == 0 {
		return Finding{}
	}
	hint := "If one in open is the same problem, do not file: go on with it (get_handoff). " +
		"Otherwise repeat this call, adding to distinct_from the ref of each that is another problem."
	if f.Via == audit.ViaCLI {
		hint = "If one of these is the same problem, do not file: go on with it (`handoffd show REF`). " +
			"Otherwise repeat this command, adding --distinct-from REF for each that is another problem."
	}
	e := errcode.New(errcode.PossibleDuplicate, hint,
		"not filed: it may be the same problem as a need that is already under way, which would be charged twice")
	shown := rivals[:min(len(rivals), mostShown)]
	for _, r := range shown {
		e.Open = append(e.Open, openNeed(r.Handoff, len(shown), f.Now))
	}
	e.IsQuestion = true
	closest := rivals[0].Handoff
	e.About(closest).State = closest.StateAt(f.Now)
	return Finding{Open: closest, Objection: e}
}

// openNeed describes one of so many handoffs. Up to five summaries are whole, and more share the same room.
func openNeed(h *handoff.Handoff, among int, now null.Time) errcode.OpenNeed {
	const allSummaries = 2500 // characters
	const eachProject = 80
	return errcode.OpenNeed{
		Summary: null.Text(rawjson.Cut(string(h.Summary), allSummaries/among)),
		Ref:     h.Ref(),
		State:   h.StateAt(now),
		Project: null.Text(rawjson.Cut(string(h.Project), eachProject)),
	}
}
