package similar

import (
	"encoding/hex"
	"hash/fnv"
	"slices"
	"strings"
)

// Rewords reports whether a and b state the same problem. It is symmetric,
// and false when in doubt.
func (a Text) Rewords(b Text) bool {
	if a.folded == b.folded {
		return true
	}
	return len(a.sorted) > 0 && slices.EqualFunc(a.sorted, b.sorted, sameKey) &&
		nested(a.optional, b.optional) && nested(a.kinds, b.kinds) &&
		a.senseKeptIn(b) && b.senseKeptIn(a) &&
		a.sameOrderByClass(b) && !a.changesLinks(b) && !a.reverses(b) && !a.changesVoice(b)
}

func nested(a, b []string) bool { return subset(a, b) || subset(b, a) }

func subset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(w string) bool { return !slices.Contains(whole, w) })
}

// senseKeptIn reports whether b, too, says what a says goes wrong or right.
func (a Text) senseKeptIn(b Text) bool {
	troubled := b.fails || len(b.denied) > 0 || slices.ContainsFunc(b.terms, func(t term) bool {
		return t.class == status && t.key >= "400" || t.key == "timeout" || t.key == "crash"
	})
	return subset(a.denied, slices.Concat(b.denied, b.unable)) && (troubled || !a.fails) && subset(a.works, b.works)
}

func (a Text) sameOrderByClass(b Text) bool {
	for c := plain + 1; c < classes; c++ {
		if x, y := a.ofClass(c), b.ofClass(c); len(x)+len(y) > 2 && !slices.Equal(x, y) {
			return false
		}
	}
	return true
}

func (a Text) ofClass(c class) (keys []string) {
	for _, t := range a.terms {
		if t.class == c {
			keys = append(keys, t.text) // with any trailing slash: "/a fails but /a/ works"
		}
	}
	return keys
}

// changesLinks reports whether a term goes from "to" to "from" or from "during"
// to "after", or two terms trade parts: "login fails after logout".
func (a Text) changesLinks(b Text) bool {
	moves := map[[2]string]bool{}
	for i, t := range a.sorted {
		if from, to := t.link, b.sorted[i].link; from != to {
			moves[[2]string{from, to}] = true
		}
	}
	for m := range moves {
		if opposite := [2]string{min(m[0], m[1]), max(m[0], m[1])}; moves[[2]string{m[1], m[0]}] ||
			opposite == [2]string{"from", "to"} || opposite == [2]string{"after", "during"} {
			return true
		}
	}
	return false
}

// reverses reports whether three terms of one part of the sentence come in
// opposite orders with no inverter to explain it: "proxy rejects gateway".
func (a Text) reverses(b Text) bool {
	if a.inverted != b.inverted {
		return false
	}
	for i, middle := range a.sorted {
		var before, after bool
		for j, t := range a.sorted {
			if t.link == middle.link && b.sorted[j].link == b.sorted[i].link {
				before = before || t.place < middle.place && b.sorted[j].place > b.sorted[i].place
				after = after || t.place > middle.place && b.sorted[j].place < b.sorted[i].place
			}
		}
		if before && after {
			return true
		}
	}
	return false
}

// changesVoice reports whether "by" comes or goes while the words stay in
// place: "proxy rejects gateway" is not "proxy is rejected by gateway".
func (a Text) changesVoice(b Text) bool {
	for i, x := range a.sorted {
		y := b.sorted[i]
		if x.agent != y.agent && x.place > 0 && y.place > 0 && sameKey(a.terms[x.place-1], b.terms[y.place-1]) {
			return true
		}
	}
	return false
}

// Signature is equal for summaries that reword each other, and for few others, so
// an index on it finds the candidates. It is stored: a change to the word lists
// needs a migration that computes it again for the open needs.
func Signature(summary string) string {
	t := Analyse(strings.ToLower(summary)) // Rewords ignores case between identical texts
	sum := fnv.New64a()
	for _, term := range t.sorted {
		sum.Write([]byte(term.key + " "))
	}
	return hex.EncodeToString(sum.Sum(nil))
}
