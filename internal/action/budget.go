package action

import (
	"maps"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"handoffd/internal/handoff"
	"handoffd/internal/rawjson"
)

// resultBudget is the most characters in a result, unless the caller asks for more.
const resultBudget = 20_000

// fitBudget encodes a result in at most budget characters, by cutting its longest texts
// and then by keeping fewer items. The call may have changed things, so a result
// that still does not fit is returned as short as it can be made.
func fitBudget(value any, budget int) (kept any, encoded []byte, err error) {
	for {
		whole, err := rawjson.Marshal(value)
		if err != nil || budget == 0 {
			return value, whole, err
		}
		text := rawjson.Shorten(whole, budget, utf8.RuneCount)
		list, isList := value.(List)
		if !isList || list.Len() <= 1 || utf8.RuneCount(text) <= budget && keepsCallsWhole(whole, text) {
			return value, text, nil
		}
		value = list.First(list.Len() * 3 / 4)
	}
}

// keepsCallsWhole reports whether text still has all of each call that a result suggests. A need whose text was cut must not be filed.
func keepsCallsWhole(whole, text []byte) bool {
	const calls = "actions.#.call"
	return len(text) == len(whole) || gjson.GetBytes(whole, calls).Raw == gjson.GetBytes(text, calls).Raw
}

// ResultBudget is the most characters in a result, unless the caller asks for more.
const ResultBudget = 20_000

// A Budgeter is an input that decides its result's budget. 0 is none.
type Budgeter interface{ Budget() int }

// A List is a result that can leave items to a later call.
type List interface {
	Len() int
	// First returns a copy with so many items, which says where to go on.
	First(n int) List
	// Shows reports whether it has the item that showed a handoff's news up to seq.
	Shows(ref string, seq int64) bool
}

// fit gives a result its budget. A list is cut to that before its call is logged, so that what is left out does not count as shown.
func (c *Job) fit(result *Result) (err error) {
	result.budget = ResultBudget
	if in, ok := c.Args.Value.(Budgeter); ok {
		result.budget = in.Budget()
	}
	if c.capability.Uncut || c.capability.Risk == handoff.Forbidden {
		result.budget = 0
	}
	list, isList := result.Value.(interface{ Len() int })
	c.foundNothing = isList && list.Len() == 0
	if _, canCut := result.Value.(List); !canCut || !c.AsJSON {
		return nil
	}
	result.Value, result.encoded, err = fitBudget(result.Value, result.budget)
	maps.DeleteFunc(c.newlyShown, func(ref string, seq int64) bool { return !result.Value.(List).Shows(ref, seq) })
	return err
}
