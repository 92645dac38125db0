package action

import (
	"cmp"
	"reflect"
	"slices"
	"sync"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// A Scope says whose data a capability reaches, and so who may call it.
type Scope string

// The scopes.
const (
	NoAccount   Scope = "none"         // no stored handoffs
	OwnAccount  Scope = "own_account"  // the caller's; a person's is all of them
	AllAccounts Scope = "all_accounts" // people and scripts, never MCP
	PersonOnly  Scope = "person"       // all accounts, for a person at a terminal or the web page
)

// A Capability is one thing that handoffd can do.
type Capability struct {
	Name    string       `json:"name"`
	Title   string       `json:"title"`
	Purpose string       `json:"purpose"` // a tool's description
	Command string       `json:"command"` // the CLI's words for it
	Tool    bool         `json:"tool"`    // it is an MCP tool
	Risk    handoff.Risk `json:"risk"`
	Raised  string       `json:"high_risk_when,omitempty"`
	Scope   Scope        `json:"scope"`
	Effects Effects      `json:"side_effects"`

	Errors      []errcode.Code `json:"-"` // besides those that Codes derives
	Lenient     bool           `json:"-"` // unknown arguments are dropped, as connexagents-mcp does
	Uncut       bool           `json:"-"` // its result has no budget
	NeedsNoFile bool           `json:"-"` // it finds the database unopened, and is answered even if that cannot log it
	RechecksKey bool           `json:"-"` // it starts with Glance, so it may be given the key last found

	// SetsFlag says that its first call sets a flag at the service. Hosts are then not told that it only reads,
	// but read-only mode allows it.
	SetsFlag bool `json:"-"`

	out   reflect.Type
	run   func(c *Job, in any) (any, error)
	input func() *Schema
}

// Read binds a capability to a function that reads in one transaction.
func Read[In, Out any](c Capability, read func(*Env, *store.Tx, *In) (Out, error)) *Capability {
	return Work(c, func(c *Job, in *In) (out Out, err error) {
		err = c.Store.Read(func(tx *store.Tx) (err error) {
			out, err = read(c.Env, tx, in)
			return err
		})
		return out, err
	})
}

// Change binds a capability to a function that plans one change. The path commits it, past the gate.
func Change[In, Out any](c Capability, plan func(*Env, *store.Tx, *In) (Plan[Out], error)) *Capability {
	c.Effects.Changes = true
	return Work(c, func(c *Job, in *In) (Out, error) {
		return Commit(c, func(tx *store.Tx) (Plan[Out], error) { return plan(c.Env, tx, in) })
	})
}

// Admin binds a capability that no agent may call over MCP. It has no gate to wait for, so it gets its author at once.
func Admin[In, Out any](c Capability, run func(*Job, ledger.Author, *In) (Out, error)) *Capability {
	c.Risk = handoff.Forbidden
	return Work(c, func(c *Job, in *In) (Out, error) { return run(c, c.author(), in) })
}

// Work binds a capability to a function that uses the network or files, and commits plans between. In is
// a flat struct whose tags give the input schema, and may implement Checker and Budgeter.
func Work[In, Out any](c Capability, run func(*Job, *In) (Out, error)) *Capability {
	c.Effects.complete()
	c.out = reflect.TypeFor[Out]()
	c.run = func(job *Job, in any) (any, error) { return run(job, in.(*In)) }
	c.input = sync.OnceValue(func() *Schema { return inputSchema(reflect.TypeFor[In](), c.Lenient) })
	return &c
}

// A Checker is an input with rules that its tags cannot state. It also sees
// input that broke those, so that all problems are reported at once.
type Checker interface {
	Check(*Env) []errcode.Problem
}

// Input returns the schema of the arguments. Do not modify it.
func (c *Capability) Input() *Schema { return c.input() }

// Output returns the schema of the result.
func (c *Capability) Output() *Schema { return schemaOf(c.out) }

// Codes returns every code with which the capability can fail.
func (c *Capability) Codes() []errcode.Code {
	codes := append([]errcode.Code{
		errcode.InvalidInput, errcode.PolicyViolation, errcode.StorageUnavailable, errcode.Cancelled, errcode.Internal,
		errcode.NotFound, errcode.NotConfigured, errcode.PermissionDenied, errcode.ConfirmationRequired,
	}, c.Errors...)
	if c.Scope != NoAccount { // even a read first tries a new key at the service
		codes = append(codes, errcode.Unauthorized, errcode.RateLimited,
			errcode.ServiceUnavailable, errcode.ServiceRejected, errcode.UnexpectedResponse)
	}
	slices.Sort(codes)
	return codes
}

// Effects say what a capability does, in the words put to whoever must approve it.
// A declaration may leave out the words that are usual for one that reads, or that changes only the database.
type Effects struct {
	Changes  bool   `json:"changes" desc:"It changes more than the log and the cache"`
	Replaces bool   `json:"replaces" desc:"It may overwrite or hide something"`
	Network  bool   `json:"network" desc:"It may talk to the service"`
	Adds     bool   `json:"-"` // each call changes something more
	Repeats  bool   `json:"idempotent" desc:"Calling it again changes nothing more"`
	Outside  string `json:"outside"`
	Affects  string `json:"affects"`
	Undo     string `json:"undo"`
	Next     string `json:"next"`
}

func (e *Effects) complete() {
	usual := Effects{
		Outside: "None.",
		Affects: "Only the caller, who gets to read the result.",
		Next:    "The caller's next identical call is answered, once.",
	}
	if e.Network {
		usual.Outside = "It may read from ConnexAgents."
	}
	if e.Changes {
		usual = Effects{
			Outside: "None: nothing changes at ConnexAgents.",
			Affects: "Whoever uses this account on this machine.",
			Next:    "The change is made once, and logged.",
		}
	}
	e.Repeats = !e.Adds
	e.Outside = cmp.Or(e.Outside, usual.Outside)
	e.Affects = cmp.Or(e.Affects, usual.Affects)
	e.Undo = cmp.Or(e.Undo, "Nothing changes, but what is read stays read.")
	e.Next = cmp.Or(e.Next, usual.Next)
}
