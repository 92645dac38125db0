package similar

import (
	"cmp"
	"slices"
)

// A Candidate is a stored need that may be like another.
type Candidate struct {
	Num     int64
	Summary string
}

// A Match is a candidate with its likeness, from 0 to 1.
type Match struct {
	Num      int64
	Likeness float64
}

// NotRuledOut returns the candidates that may be the same problem as summary, by likeness.
// Equal ones keep their order.
func NotRuledOut(summary string, candidates []Candidate) []Match {
	if len(candidates) == 0 {
		return nil
	}
	text := Analyse(summary)
	var alike []Match
	for _, candidate := range candidates {
		other := Analyse(candidate.Summary)
		if !text.Unrelated(other) {
			alike = append(alike, Match{Num: candidate.Num, Likeness: text.Score(other)})
		}
	}
	slices.SortStableFunc(alike, func(a, b Match) int { return cmp.Compare(b.Likeness, a.Likeness) })
	return alike
}
