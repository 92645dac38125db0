package action

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"

	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

// resultBudget is the most characters in a result, unless the caller asks for more.
const resultBudget = 20_000

// pageLength settles a list's length. A longer page gets room in proportion.
func (c *call) pageLength(limit, byDefault int) int {
	c.budget = resultBudget * max(limit, byDefault) / byDefault
	return cmp.Or(limit, byDefault)
}

// A shrinker is a result that can leave items to a later call.
type shrinker interface {
	// shrink returns a smaller copy that says where to go on, or false if there is none.
	shrink() (any, bool)
	// shows reports whether it still has the item that showed a handoff's news up to seq.
	shows(ref string, seq int64) bool
}

// fitList cuts a list to the budget before its call is logged, so that what is left out does not count as shown.
func (c *call) fitList(result *Result) (err error) {
	if _, isList := result.Value.(shrinker); !isList {
		return nil
	}
	result.Value, result.encoded, err = fitBudget(result.Value, result.budget)
	list := result.Value.(shrinker)
	maps.DeleteFunc(c.newlyShown, func(ref string, seq int64) bool { return !list.shows(ref, seq) })
	return err
}

// fitBudget encodes a result in at most budget characters, by cutting its longest texts
// and then by keeping fewer items. The call may have changed things, so a result
// that still does not fit is returned as short as it can be made.
func fitBudget(value any, budget int) (kept any, encoded []byte, err error) {
	for {
		text, err := rawjson.Marshal(value)
		if err != nil || budget == 0 {
			return value, text, err
		}
		text = rawjson.Shorten(text, budget, utf8.RuneCount)
		list, isList := value.(shrinker)
		if !isList || utf8.RuneCount(text) <= budget && keepsCallsWhole(value, text) {
			return value, text, nil
		}
		smaller, ok := list.shrink()
		if !ok {
			return value, text, nil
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

func (e Events) shows(_ string, seq int64) bool {
	return slices.ContainsFunc(e.Events, func(event audit.Event) bool { return event.Seq == seq })
}

func (p Page) shrink() (any, bool) {
	n := fewer(len(p.Handoffs))
	if n >= len(p.Handoffs) {
		return nil, false
	}
	return Page{Handoffs: p.Handoffs[:n], NextCursor: null.Text(p.Handoffs[n-1].Ref)}, true
}

func (p Page) shows(ref string, _ int64) bool {
	return slices.ContainsFunc(p.Handoffs, func(h Listed) bool { return h.Ref == ref })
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

func (a NextActions) shows(ref string, _ int64) bool {
	return slices.ContainsFunc(a.Actions, func(next NextAction) bool { return string(next.Ref) == ref })
}

func (e Events) isEmpty() bool { return len(e.Events) == 0 }

func (p Page) isEmpty() bool { return len(p.Handoffs) == 0 }

func (a NextActions) isEmpty() bool { return len(a.Actions) == 0 }

func (r Report) isEmpty() bool { return r.Totals.Handoffs+len(r.Totals.Drafts) == 0 }
