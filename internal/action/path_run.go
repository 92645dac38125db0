package action

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/duplicate"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/rawjson"
	"handoffd/internal/schema"
)

// A call is the state of one Request on its way through Run.
type call struct {
	*Engine
	Request
	ctx        context.Context
	capability *Capability
	args       schema.Arguments
	start      time.Time
	budget     int // 0 for none

	own   account.Credential // the caller's key, unless the caller is a person
	scope string             // the account that the caller may see; empty for all

	newlyShown map[string]int64 // by ref, the seq up to which the result shows unread news

	// What the call's events say:
	account  string
	ref      string
	erased   bool // no text may be stored for ref
	risk     handoff.Risk
	reason   string // why the risk was raised
	approval *handoff.Approval
	cleared  bool // the gate has been passed, and approval, if any, used up
	logged   bool

	questioned   bool     // it is about another need than ref, which is only the closest one
	foundNothing bool     // its words are not logged, or looking for an erased name would write it back
	carriedOut   bool     // on behalf of a caller who is not there
	mayRepeat    []string // see handoff.Approval
	approvalNote string   // how the approval that the call joined differs from what it asked

	relay *Relay // see Result
}

func (e *Engine) newCall(ctx context.Context, req Request) *call {
	e.keys.Ring() // the masker must know our keys before it sees any text
	req.Actor = e.masker.Name(req.Actor)
	return &call{Engine: e, Request: req, ctx: ctx, start: time.Now(), budget: resultBudget}
}

// Run takes a request through the one path, and answers only once its call
// event is committed. The one answer that goes unlogged is StorageUnavailable.
func (e *Engine) Run(ctx context.Context, req Request) (Result, *errcode.Error) {
	return e.newCall(ctx, req).answer()
}

// Do is Run for callers in Go: in is marshalled, and the result comes typed.
func Do[Out any](ctx context.Context, e *Engine, req Request, in any) (out Out, err error) {
	req.Args, err = rawjson.Marshal(in)
	if err != nil {
		return out, err
	}
	result, failure := e.Run(ctx, req)
	if failure != nil {
		return out, failure
	}
	return result.Value.(Out), nil
}

// Refuse logs a call that an adapter could not turn into a Request that runs.
// It returns the error to answer: the one given, unless that could not be logged.
func (e *Engine) Refuse(ctx context.Context, req Request, refusal *errcode.Error) *errcode.Error {
	c := e.newCall(ctx, req)
	c.args = schema.Decode(nil, req.Args, e.masker)
	c.identifyRefused()
	refusal.Message = e.masker.Label(refusal.Message, 200)
	return c.finish(refusal)
}

// carryOut runs an approved action as a call of its own, confined to its account.
func (e *Engine) carryOut(
	ctx context.Context, by Caller, cred account.Credential, a *handoff.Approval,
) (Result, *errcode.Error) {
	c := e.newCall(ctx, Request{Caller: Caller{Actor: by.Actor, Via: by.Via}, Name: a.Action, Args: []byte(a.Args)})
	c.own = cred
	c.approval = a
	c.carriedOut = true
	c.ref = string(a.Ref)
	return c.answer()
}

func (c *call) answer() (Result, *errcode.Error) {
	out, err := c.execute()
	search, isSearch := out.(interface{ isEmpty() bool })
	c.foundNothing = err == nil && isSearch && search.isEmpty()
	result := Result{Value: out, budget: c.budget}
	if err == nil && c.AsJSON {
		err = c.fitList(&result)
	}
	if failure := c.finish(c.asError(err)); failure != nil {
		return Result{Relay: c.relay}, failure
	}
	return result, nil
}

func (c *call) execute() (out any, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	c.capability = Lookup(c.Name)
	c.args = schema.Decode(c.capability.Input(), c.Args, c.masker)
	decision := c.Decide(c.Caller, c.capability)
	c.risk = decision.Risk
	if err := c.admit(decision); err != nil {
		c.identifyRefused()
		return nil, err
	}
	if err := c.identify(account.AllRoutes); err != nil {
		return nil, err
	}
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	out, err = c.attempt()
	if !errors.Is(err, errGated) {
		return out, err
	}
	err = c.confirm()
	if _, isRepeat := errors.AsType[duplicate.FiledError](err); err != nil && !isRepeat {
		return nil, err
	}
	out, err = c.attempt()
	if errors.Is(err, errGated) {
		return nil, errcode.New(errcode.PermissionDenied, "get_next_actions shows where things stand.",
			"the approval has been used elsewhere, or the risk has risen since it was given")
	}
	return out, err
}

// admit puts policy first, so that a forbidden call is not told how to correct its arguments.
func (c *call) admit(decision Decision) error {
	if err := decision.refusal(); err != nil {
		return err
	}
	return c.validate()
}

func (c *call) validate() error {
	problems := c.args.Problems
	if in, ok := c.args.Value.(checker); ok {
		problems = append(problems, in.check(c)...)
	}
	if len(problems) > 0 {
		return errcode.Invalid(problems...)
	}
	return nil
}

// attempt runs the capability. One that changes things meets the gate inside
// its own transaction (see write), so that a person is asked only about a change
// that would work. Any other meets it first.
func (c *call) attempt() (any, error) {
	if !c.capability.Effects.Changes && c.risk.Gated() {
		if err := c.write(nothing); err != nil {
			return nil, err
		}
	}
	return c.capability.run(c, c.args.Value)
}

// takeRateToken takes one request to the service from the rate limit.
func (c *call) takeRateToken() error {
	if c.limiter.AllowN(c.clock(), 1) {
		return nil
	}
	const hint = "Wait, then call again. To follow a handoff, use wait_for_handoff rather than a loop."
	e := errcode.New(errcode.RateLimited, hint,
		"this process has used up its rate_limit of %d requests a minute; nothing was sent", c.settings.RateLimit)
	e.RetryAfter = 1 + 59/c.settings.RateLimit // the seconds until the next token, rounded up
	return e
}
