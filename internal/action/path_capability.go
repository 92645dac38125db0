package action

import (
	"reflect"
	"slices"
	"sync"

	"handoffd/internal/approval"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/schema"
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

// Effects say what a capability does.
type Effects = approval.Effects

// reads returns the effects of a capability that only shows things.
func reads(network bool) Effects {
	e := Effects{
		Network: network,
		Repeats: true,
		Outside: "None.",
		Affects: "Only the caller, who gets to read the result.",
		Undo:    "Nothing changes, but what is read stays read.",
		Next:    "The caller's next identical call is answered, once.",
	}
	if network {
		e.Outside = "It may read from ConnexAgents."
	}
	return e
}

// changesLocally returns the effects of a capability that changes only the database.
func changesLocally(undo string) Effects {
	return Effects{
		Changes: true,
		Repeats: true,
		Outside: "None: nothing changes at ConnexAgents.",
		Affects: "Whoever uses this account on this machine.",
		Undo:    undo,
		Next:    "The change is made once, and logged.",
	}
}

// A Capability is one thing that handoffd can do.
type Capability struct {
	Name    string
	Title   string
	Purpose string // a tool's description
	Command string // the CLI's words for it
	Tool    bool   // it is an MCP tool
	Risk    handoff.Risk
	Raised  string // when the risk rises to high, if it can
	Scope   Scope
	Effects Effects
	Errors  []errcode.Code // besides those of the path itself; see Codes
	Lenient bool           // unknown arguments are dropped, as connexagents-mcp does

	// SetsFlag says that its first call sets a flag at the service. Hosts are then not told that it only reads,
	// but read-only mode allows it.
	SetsFlag bool

	includes []string // capabilities whose results it can show, so that what gates them gates it

	replacesFile bool // it must find the database unopened, and works without one
	rechecksKey  bool // it starts with recheckKey, so identify may use the key last found

	out   reflect.Type
	run   func(c *call, in any) (any, error)
	input func() *schema.Schema
}

// define binds a capability to its typed function. In is a flat struct whose
// tags give the input schema, and may implement checker, holder and amender.
func define[In, Out any](c Capability, run func(*call, *In) (Out, error)) *Capability {
	c.out = reflect.TypeFor[Out]()
	c.run = func(call *call, in any) (any, error) { return run(call, in.(*In)) }
	c.input = sync.OnceValue(func() *schema.Schema { return schema.Input(reflect.TypeFor[In](), c.Lenient) })
	return &c
}

// A checker is an input with rules that its tags cannot state. It also sees
// input that broke those, so that all problems are reported at once.
type checker interface {
	check(c *call) []errcode.Problem
}

// A holder is an input that leaves something behind while it waits for approval.
// It must also fix whatever in it would mean something else later.
type holder interface {
	// hold returns the time after which the call can no longer work.
	hold(c *call, tx *store.Tx) (null.Time, error)
}

// An amender is an input with a part that its approval is not bound to.
type amender interface {
	// approvalKey is equal for the calls that share one approval.
	approvalKey() []byte
	// amend keeps the unbound part of a repeated call.
	amend(c *call, tx *store.Tx) error
}

// Input returns the schema of the arguments. Do not modify it.
func (c *Capability) Input() *schema.Schema { return c.input() }

// Output returns the schema of the result.
func (c *Capability) Output() *schema.Schema { return schema.Of(c.out) }

// Codes returns every code with which the capability can fail.
func (c *Capability) Codes() []errcode.Code {
	codes := []errcode.Code{
		errcode.InvalidInput, errcode.PolicyViolation, errcode.StorageUnavailable, errcode.Cancelled, errcode.Internal,
	}
	codes = append(codes, c.Errors...)
	if c.Scope == OwnAccount { // a new key is first tried at the service
		codes = append(codes, errcode.NotConfigured, errcode.Unauthorized, errcode.ServiceUnavailable)
	}
	if c.Risk != handoff.Forbidden { // [risk] can gate it
		codes = append(codes, errcode.ConfirmationRequired, errcode.PermissionDenied, errcode.NotConfigured)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}
