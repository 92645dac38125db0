package action

import (
	"fmt"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

// mostDistinct is the most ids in distinct_from.
const mostDistinct = 100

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

// askAbout holds a filing until the caller has judged the unanswered needs. The
// next call must name all the closest, including those that this one named.
func (c *call) askAbout(unanswered, closest []*handoff.Handoff) *errcode.Error {
	answer := refsOf(closest)
	hint := "If one in open is the same problem, do not file: go on with it (get_handoff). " +
		`If none is, repeat this find_specialist call with "distinct_from":["` + strings.Join(answer, `","`) + `"].`
	if c.Via == audit.ViaCLI {
		hint = "If one of these is the same problem, do not file: go on with it (`handoffd show REF`). " +
			"If none is, repeat this command with --distinct-from " + strings.Join(answer, ",")
	}
	e := errcode.New(errcode.PossibleDuplicate, hint,
		"not filed: it may be the same problem as %s, which would be charged twice",
		strings.Join(refsOf(unanswered), " or "))
	e = e.About(unanswered[0])
	e.Open = openNeeds(unanswered, c.now())
	e.State = e.Open[0].State
	e.DistinctFrom = answer
	return e
}

func refsOf(handoffs []*handoff.Handoff) []string {
	refs := make([]string, len(handoffs))
	for i, h := range handoffs {
		refs[i] = h.Ref()
	}
	return refs
}

// checkDistinctFrom leaves one id in each item, in its usual spelling. The ids are
// never looked up: one that is not the account's does nothing, and so tells nothing.
func (in *FileInput) checkDistinctFrom() []errcode.Problem {
	ids, ok := handoff.SplitIDs(in.DistinctFrom)
	if !ok {
		return []errcode.Problem{notAnID("distinct_from")}
	}
	in.DistinctFrom = ids
	if len(ids) > mostDistinct {
		message := fmt.Sprintf("must have at most %d ids", mostDistinct)
		return []errcode.Problem{{Field: "distinct_from", Message: message}}
	}
	return nil
}

func (in *FileInput) isDistinctFrom(h *handoff.Handoff) bool { return h.IsAmong(in.DistinctFrom) }
