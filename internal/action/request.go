package action

import (
	"context"
	"io"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/config"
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

	// Progress, if set, is told now and then how far a long call has got.
	Progress func(done, total int64)
	// Stream receives the output of the capabilities whose output has no bound.
	Stream io.Writer

	// OfferedKey is the key for login to save. It is no argument, because arguments are logged.
	OfferedKey string
	// LoginPrompts, if set, let login put its questions to a person.
	LoginPrompts *account.Prompts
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
