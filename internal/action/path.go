// Package action is the one path that every call takes, and the person's side of its gate.
//
// A capability is declared as data, in the package of its subject. Path.Run takes each call through
// decode, mask, policy, validate, gate, run and audit. The path owns each transaction, and hands out
// the author of events only past the gate. Adapters only translate and say who is calling.
package action

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/mask"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/poller"
	"handoffd/store"
)

// A Path runs capabilities for one process.
type Path struct {
	*poller.Parts
	Registry []*Capability
	ReadOnly bool

	limiter *rate.Limiter
	lastOwn atomic.Pointer[account.Credential] // see OwnCredential
}

// New returns a path. It touches neither the disk nor the network.
func New(parts *poller.Parts, registry []*Capability) *Path {
	p := &Path{Parts: parts, Registry: registry, limiter: rate.NewLimiter(rate.Inf, 0)}
	if n := parts.Settings.RateLimit; n > 0 {
		p.limiter = rate.NewLimiter(rate.Limit(n)/60, n)
	}
	return p
}

// Lookup returns the capability with that name, or nil.
func (p *Path) Lookup(name string) *Capability {
	if i := slices.IndexFunc(p.Registry, func(c *Capability) bool { return c.Name == name }); i >= 0 {
		return p.Registry[i]
	}
	return nil
}

// A Job is one call on its way along the path. Beyond its Env, it has what work outside a transaction needs.
type Job struct {
	*Env
	Ctx    context.Context
	Store  *store.Store
	Client *connex.Client
	Masker *mask.Masker
	Log    *slog.Logger
	Hook   *poller.HookStarter
	Began  time.Time

	capability   *Capability
	risk         handoff.Risk
	cleared      bool // the gate has been passed, and the approval, if any, used up
	carriedOut   bool // on behalf of a caller who is not there
	logged       bool
	foundNothing bool   // its words are not logged, or looking for an erased name would write it back
	relay        *Relay // see Result
}

func (p *Path) newJob(ctx context.Context, req Request) *Job {
	p.Keys.Ring() // the masker must know our keys before it sees any text
	req.Actor = p.Masker.Name(req.Actor)
	return &Job{
		Env:    &Env{Request: req, Settings: p.Settings, Keys: p.Keys, path: p},
		Ctx:    ctx,
		Store:  p.Store,
		Client: p.Client,
		Masker: p.Masker,
		Log:    p.Log,
		Hook:   p.HookStarter,
		Began:  time.Now(),
	}
}

// Run takes a request along the path, and answers only once its call event
// is committed. The one answer that goes unlogged is StorageUnavailable.
func (p *Path) Run(ctx context.Context, req Request) (Result, *errcode.Error) {
	return p.newJob(ctx, req).answer()
}

// Do is Run for callers in Go: in is marshalled, and the result comes typed.
func Do[Out any](ctx context.Context, p *Path, req Request, in any) (out Out, err error) {
	req.Args, err = rawjson.Marshal(in)
	if err != nil {
		return out, err
	}
	result, failure := p.Run(ctx, req)
	if failure != nil {
		return out, failure
	}
	return result.Value.(Out), nil
}

// Refuse logs a call that an adapter could not turn into a Request that runs.
// It returns the error to answer: the one given, unless that could not be logged.
func (p *Path) Refuse(ctx context.Context, req Request, refusal *errcode.Error) *errcode.Error {
	c := p.newJob(ctx, req)
	c.Args = Decode(nil, req.Args, p.Masker)
	c.identifyRefused()
	refusal.Message = p.Masker.Label(refusal.Message, 200)
	return c.finish(refusal)
}

func (c *Job) answer() (Result, *errcode.Error) {
	out, err := c.execute()
	result := Result{Value: out}
	if err == nil {
		err = c.fit(&result)
	}
	failure := c.AsError(err)
	answer := c.finish(failure)
	if answer != failure && c.capability.NeedsNoFile {
		answer = failure
		if failure != nil { // its cause must be told, under the code of an answer that is not logged
			failure.Code = errcode.StorageUnavailable
		}
	}
	if answer != nil {
		return Result{Relay: c.relay}, answer
	}
	return result, nil
}

func (c *Job) execute() (out any, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	c.capability = c.path.Lookup(c.Name)
	c.Args = Decode(c.capability.Input(), c.Request.Args, c.Masker)
	decision := c.path.Decide(c.Caller, c.capability)
	c.risk = decision.Risk
	// Policy comes first, so that a forbidden call is not told how to correct its arguments.
	if err := cmp.Or(decision.refusal(), c.validate()); err != nil {
		c.identifyRefused()
		return nil, err
	}
	if err := cmp.Or(c.identify(account.AllRoutes), c.Ctx.Err()); err != nil {
		return nil, err
	}

	for {
		out, err = c.attempt()
		asked, isGated := errors.AsType[*request](err)
		if !isGated {
			return out, err
		}
		if err := c.confirm(asked); err != nil {
			return nil, err
		}
	}
}

func (c *Job) validate() error {
	problems := c.Args.Problems
	if in, ok := c.Args.Value.(Checker); ok {
		problems = append(problems, in.Check(c.Env)...)
	}
	if len(problems) > 0 {
		return errcode.Invalid(problems...)
	}
	return nil
}

// attempt runs the capability. One that changes things meets the gate with its plan. Any other meets it first.
func (c *Job) attempt() (any, error) {
	if !c.capability.Effects.Changes && c.risk.Gated() {
		if err := c.Record(func(*store.Tx, ledger.Author) error { return nil }); err != nil {
			return nil, err
		}
	}
	return c.capability.run(c, c.Args.Value)
}

// AsError gives any error its code; nil stays nil.
func (c *Job) AsError(err error) *errcode.Error { return errcode.From(err, c.Masker, c.Log) }

// TakeRateToken takes one request to the service from the rate limit.
func (c *Job) TakeRateToken() error {
	if c.path.limiter.AllowN(c.path.Clock(), 1) {
		return nil
	}
	const hint = "Wait, then call again. To follow a handoff, use wait_for_handoff rather than a loop."
	e := errcode.New(errcode.RateLimited, hint,
		"this process has used up its rate_limit of %d requests a minute; nothing was sent", c.Settings.RateLimit)
	e.RetryAfter = 1 + 59/c.Settings.RateLimit // the seconds until the next token, rounded up
	return e
}

// Poll asks the service about one id, within the rate limit.
func (c *Job) Poll(ctx context.Context, cred account.Credential, id null.Text) (poller.Poll, error) {
	if err := c.TakeRateToken(); err != nil {
		return poller.Poll{}, err
	}
	return c.path.Ask(ctx, cred, string(id))
}

func randomID(n int) string { return strings.ToLower(rand.Text()[:n]) }

// callDetail is the detail of a call event.
type callDetail struct {
	Args   json.RawMessage `json:"args" desc:"The arguments as given, masked"`
	Masked []string        `json:"masked,omitempty" desc:"The arguments that held a secret"`
}

// finish logs the call unless commit has, and returns what to answer.
func (c *Job) finish(failure *errcode.Error) *errcode.Error {
	if c.logged {
		return failure
	}
	log := func(tx *store.Tx) error { return c.logAlone(tx, failure) }
	if failure != nil && failure.Code == errcode.StorageUnavailable {
		if c.Store.SyncFailed() { // the call may have committed a change, so it belongs in the log
			_ = c.Store.WritePatiently(log)
		}
		return failure
	}
	if err := c.Store.Log(log); err != nil {
		return c.AsError(err)
	}
	return failure
}

// logAlone logs a call that has no change to commit with.
func (c *Job) logAlone(tx *store.Tx, failure *errcode.Error) error {
	if err := c.settleApproval(tx, failure); err != nil {
		return err
	}
	// A call that was refused early is still logged under the handoff that it named.
	if failure != nil && c.Ref == "" && c.Account != "" {
		h, err := tx.Find(c.Account, gjson.GetBytes(c.Args.JSON, "handoff_id").Str)
		if err != nil {
			return err
		}
		if h != nil {
			c.About(h)
		}
	}
	return c.logCall(tx, failure)
}

func (c *Job) logCall(tx *store.Tx, failure *errcode.Error) error {
	detail := callDetail{Args: c.Args.JSON, Masked: c.Args.Masked}
	// The handoff may have been erased since the call read it. A successful read has no text to keep out.
	if c.Ref != "" && (failure != nil || c.capability.Effects.Changes) {
		h, err := tx.Handoff(handoff.ParseRef(c.Ref))
		if err != nil {
			return err
		}
		c.erased = h != nil && h.ErasedAt != ""
	}
	if c.foundNothing {
		detail.Args = audit.WithoutText(detail.Args)
	}
	if c.erased && !c.Questioned {
		detail.Args = []byte(`{"handoff_id":"` + c.Ref + `"}`)
	}
	e, err := c.author().Event(audit.Call, detail)
	if err != nil {
		return err
	}
	e.DurationMS = new(time.Since(c.Began).Milliseconds())
	e.Outcome = "ok"
	if failure != nil {
		e.Outcome = null.Text(failure.Code)
	}
	if err := tx.Append(e); err != nil {
		return err
	}
	switch {
	case failure == nil:
		return c.saveShown(tx)
	case failure.Ref != "" && failure.Code != errcode.Cancelled && !c.Questioned:
		return c.markTold(tx, failure.Ref, e.Seq)
	}
	return nil
}

// author returns the stamp for the call's events, as things stand.
func (c *Job) author() ledger.Author {
	author := ledger.Author{
		Action:   c.Name,
		Actor:    c.Actor,
		Via:      c.Via,
		Session:  c.path.Session,
		Risk:     c.risk,
		Account:  c.Account,
		Ref:      c.Ref,
		Now:      c.path.Now,
		Narrator: c.path.Narrator,
	}
	if c.capability == nil {
		author.Action = c.Masker.Name(c.Name)
	}
	if c.cleared && c.Approval != nil {
		author.Approval = c.Approval.ID
	}
	return author
}
