package action

import (
	"context"
	"io"
	"maps"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/rawjson"
)

// A Caller is who an adapter says is calling.
type Caller struct {
	Actor  string // self-declared
	Via    audit.Via
	Person bool // at a terminal, or signed in to the web page
	config.Place

	// OnlyAgent narrows a caller who sees all accounts to one: an identity file's, or one with that name or id.
	OnlyAgent string
}

// A Request is one call of a capability.
type Request struct {
	Caller
	Name string // of a capability in the registry; for Refuse, whatever was asked for
	Args []byte // JSON, as it came
	// Local answers from stored state only, as resources do.
	Local bool
	// Hidden says that the result goes to no reader, as in completion, so its news does not count as shown.
	Hidden bool
	// SawUpTo, if set, is the last event that the caller had been shown when it chose to acknowledge.
	// A form says so itself, since it can be sent again after a later page has shown more.
	SawUpTo int64
	// AsJSON says that the reader gets Result.JSON, and so only as much of a list as fits the budget.
	AsJSON bool

	// An adapter that can put a Question to a person sets Ask if it can wait for
	// the answer, or else CanRelay, and then brings the Answer in its next call.
	Ask      func(context.Context, *Question) bool
	CanRelay bool
	Answer   *Answer

	// Stream receives the output of the capabilities whose output has no bound.
	Stream io.Writer

	// OfferedKey is the key for login to save. It is no argument, because arguments are logged.
	OfferedKey string
	// AskAgentID, if set, lets login ask a person for that.
	AskAgentID func(context.Context) string
}

// A Result is what a call returned.
type Result struct {
	Value any // the capability's output type, with its texts whole
	// Relay comes with confirmation_required, when the adapter should ask a person and call again.
	Relay *Relay

	budget  int
	encoded []byte // if the path had to encode it already
}

// JSON encodes the result. Its longest texts are cut if it would flood a model's context.
func (r Result) JSON() ([]byte, error) {
	if r.encoded != nil {
		return r.encoded, nil
	}
	_, text, err := fitBudget(r.Value, r.budget)
	return text, err
}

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

// keepsCallsWhole reports whether text still has all of each call that a result suggests. A need whose text was cut
// must not be filed.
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

// fit gives a result its budget. A list is cut to that before its call is logged, so that what is left out does not
// count as shown.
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
