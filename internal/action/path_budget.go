package action

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

// resultBudget is the most characters in a result, unless the caller asks for more.
const resultBudget = 20_000

// page settles a list's length. A longer page gets room in proportion.
func (c *call) page(limit, byDefault int) int {
	c.budget = resultBudget * max(limit, byDefault) / byDefault
	return cmp.Or(limit, byDefault)
}

// A shrinker is a result that can leave items to a later call.
type shrinker interface {
	// shrink returns a smaller copy that says where to go on, or false if there is none.
	shrink() (any, bool)
}

// fitBudget encodes a result in at most budget characters, by cutting its longest texts
// and then by returning fewer items. The call is logged by now and may have changed
// things, so a result that still does not fit is returned as short as it can be made.
func fitBudget(value any, budget int) ([]byte, error) {
	for {
		text, err := rawjson.Marshal(value)
		if err != nil || budget == 0 {
			return text, err
		}
		text = rawjson.Shorten(text, budget, utf8.RuneCount)
		list, isList := value.(shrinker)
		if !isList || utf8.RuneCount(text) <= budget && keepsCallsWhole(value, text) {
			return text, nil
		}
		smaller, ok := list.shrink()
		if !ok {
			return text, nil
		}
		value = smaller
	}
}

// keepsCallsWhole reports whether text still has all of each call that the result suggests.
// A need whose text was cut must not be filed.
func keepsCallsWhole(value any, text []byte) bool {
	next, _ := value.(NextActions)
	for _, a := range next.Actions {
		if a.Call == nil {
			continue
		}
		call, err := rawjson.Marshal(a.Call)
		if err != nil || !bytes.Contains(text, call) {
			return false
		}
	}
	return true
}

// fewer returns how many of n items to try next: at least one.
func fewer(n int) int { return max(1, n*3/4) }

func (e Events) shrink() (any, bool) {
	if n := fewer(len(e.Events)); n < len(e.Events) {
		return e.first(n), true
	}
	if len(e.Events) == 0 || len(e.Events[0].Detail) <= resultBudget/2 {
		return nil, false
	}
	only := e.Events[0]
	only.Detail = audit.Fit(only.Detail, resultBudget/2)
	e.Events = []audit.Event{only}
	return e, true
}

func (p Page) shrink() (any, bool) {
	n := fewer(len(p.Handoffs))
	if n >= len(p.Handoffs) {
		return nil, false
	}
	return Page{Handoffs: p.Handoffs[:n], NextCursor: null.Text(p.Handoffs[n-1].Ref)}, true
}

func (a NextActions) shrink() (any, bool) {
	n := fewer(len(a.Actions))
	if n >= len(a.Actions) {
		return nil, false
	}
	a.More += len(a.Actions) - n
	a.Actions = a.Actions[:n]
	return a, true
}
