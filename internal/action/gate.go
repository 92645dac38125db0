package action

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/poller"
	"handoffd/store"
)

// A Plan is a change that has yet to pass the gate.
type Plan[Out any] struct {
	Ask   string // why a person must approve, if one must
	Free  bool   // it sends and changes nothing that a person could object to
	Draft *Draft // what it keeps while it waits for approval; without one, Apply is rehearsed
	Apply func(by ledger.Author) (Out, error)
}

// A Draft is what a plan leaves behind while it waits for approval.
type Draft struct {
	Key       null.Text // equal for the calls that share one approval, in place of their arguments
	Until     null.Time // after which it can no longer work
	MayRepeat []string  // see handoff.Approval

	// Hold stores the draft or, given the ref of one that waits already, adds to that. It may return a note for the
	// caller.
	Hold func(by ledger.Author, waiting null.Text) (note string, err error)
}

// Stands marks a failure after which the changes made so far are committed.
func Stands(failure *errcode.Error) error { return standing{failure: failure} }

type standing struct{ failure *errcode.Error }

func (s standing) Error() string { return s.failure.Error() }

// Commit makes a plan and carries it out in one transaction, past the gate. It is a call's last step, so its event
// commits too.
func Commit[Out any](c *Job, plan func(*store.Tx) (Plan[Out], error)) (Out, error) {
	return transact(c, plan, true)
}

// Step is Commit for a call that goes on afterwards.
func Step[Out any](c *Job, plan func(*store.Tx) (Plan[Out], error)) (Out, error) {
	return transact(c, plan, false)
}

// Finish is Commit for a plan that is only its Apply.
func Finish[Out any](c *Job, apply func(*store.Tx, ledger.Author) (Out, error)) (Out, error) {
	return Commit(c, func(tx *store.Tx) (Plan[Out], error) {
		return Plan[Out]{Apply: func(by ledger.Author) (Out, error) { return apply(tx, by) }}, nil
	})
}

// Record is Step for a plan that is only its Apply, and has no result.
func (c *Job) Record(apply func(*store.Tx, ledger.Author) error) error {
	_, err := Step(c, func(tx *store.Tx) (Plan[bool], error) {
		return Plan[bool]{Apply: func(by ledger.Author) (bool, error) { return true, apply(tx, by) }}, nil
	})
	return err
}

func transact[Out any](c *Job, plan func(*store.Tx) (Plan[Out], error), isLast bool) (out Out, err error) {
	wasCleared, approval := c.cleared, c.Approval
	var asked *request
	var outcome standing
	err = c.Store.Write(func(tx *store.Tx) error {
		p, err := plan(tx)
		if err != nil {
			return err
		}
		apply := func() (err error) {
			out, err = p.Apply(c.author())
			return err
		}
		if !p.Free {
			asked, err = c.gate(tx, p.Ask, p.Draft, apply)
		}
		if err != nil || asked != nil {
			return err
		}
		if err := apply(); err != nil && !errors.As(err, &outcome) {
			return err
		}
		if !isLast {
			return nil
		}
		return c.logCall(tx, outcome.failure)
	})
	if !store.Committed(err) { // so the approval was neither stored nor used
		c.cleared = wasCleared
		c.Approval = approval
	}
	c.logged = isLast && asked == nil && store.Committed(err)
	switch {
	case err != nil:
		return out, err
	case asked != nil:
		return out, asked
	case outcome.failure != nil:
		return out, outcome.failure
	}
	return out, nil
}

// Delegate takes a plan through the gate, leaves its draft to a watcher under a granted approval, and waits for what
// comes of that. If nobody had to approve it, the approval names nobody.
func Delegate[Out any](c *Job, plan func(*store.Tx) (Plan[Out], error)) (Decided, error) {
	_, err := Step(c, func(tx *store.Tx) (Plan[Out], error) {
		p, err := plan(tx)
		p.Apply = func(by ledger.Author) (out Out, err error) {
			if c.Approval == nil {
				_, err = p.Draft.Hold(by, "")
				c.Approval = c.newApproval("The daemon sends it, since the caller may end first.", p.Draft)
				c.Approval.Unheard = false
				c.cleared = true
			}
			c.Approval.State = handoff.Granted
			c.Approval.Outcome = ""
			c.Approval.Attempts = 0 // asking again starts afresh, or the answer would be an earlier attempt's
			return out, cmp.Or(err, by.SaveApproval(tx, audit.ApprovalGranted, c.Approval))
		}
		return p, err
	})
	if err != nil {
		return Decided{}, err
	}
	return c.awaitOutcome(c.Approval.ID, c.Now().Add(c.Settings.Timeout))
}

// A request is an approval that a call must have before it can go on.
type request struct {
	approval *handoff.Approval
	question *Question // if the adapter can put it
	note     string
}

func (r *request) Error() string { return "needs approval " + r.approval.ID }

// gate lets a plan through if it needs nobody, or by using up the call's approval. Otherwise it returns the request
// to a person. A change goes by any live approval or denial of it, whatever its risk is now.
func (c *Job) gate(tx *store.Tx, ask string, draft *Draft, apply func() error) (*request, error) {
	if c.cleared || c.risk == handoff.Forbidden || !c.risk.Gated() && !c.capability.Effects.Changes {
		return nil, nil
	}
	earlier, reason, err := c.weigh(tx, ask, draft)
	switch {
	case err != nil:
		return nil, err
	case c.Approval != nil && !c.risk.Above(c.Approval.Risk):
		return nil, c.useApproval(tx, nil)
	case earlier == nil && !c.risk.Gated():
		return nil, nil
	}

	c.Approval = nil
	// A person is asked only about a change that would work. A rehearsal spends the plan, so one that a person's own
	// answer may let through is not rehearsed again.
	if draft == nil && (c.Answer == nil || !c.Person) {
		if err := tx.Rehearse(apply); err != nil {
			return nil, err
		}
	}
	if earlier != nil && earlier.State != handoff.Denied && c.risk.Above(earlier.Risk) {
		if err := c.author().Void(tx, earlier); err != nil {
			return nil, err
		}
		earlier = nil
	}
	if earlier == nil && c.Person {
		return c.askInPlace(tx, reason, draft)
	}
	return c.request(tx, earlier, reason, draft)
}

// askInPlace has a person confirm their own call. Nothing is stored until they do, so backing out leaves nothing
// behind.
func (c *Job) askInPlace(tx *store.Tx, reason string, draft *Draft) (*request, error) {
	a := c.newApproval(reason, draft)
	a.Challenge = null.Text(audit.Digest([]byte(a.ArgsDigest + reason)))
	if c.Answer == nil || c.Answer.Challenge != string(a.Challenge) {
		a.ID = ""
		question, err := c.question(tx, a)
		return &request{approval: a, question: question}, err
	}
	if draft != nil {
		if _, err := draft.Hold(c.author(), ""); err != nil {
			return nil, err
		}
	}
	c.Approval = c.newApproval(reason, draft) // which now has the draft's ref
	if err := c.decide(tx, c.author(), c.Approval, handoff.Granted, audit.ApprovalGranted); err != nil {
		return nil, err
	}
	return nil, c.useApproval(tx, nil)
}

func (c *Job) newApproval(reason string, draft *Draft) *handoff.Approval {
	now := c.Now()
	a := &handoff.Approval{
		ID:          "ap_" + randomID(10),
		Account:     c.Account,
		Action:      c.Name,
		Args:        c.boundArguments(),
		ArgsDigest:  c.digest(draft),
		Risk:        c.risk,
		Reason:      reason,
		Ref:         null.Text(c.Ref),
		State:       handoff.Requested,
		RequestedBy: null.Text(c.Actor),
		RequestedAt: now,
		ExpiresAt:   now.Add(handoff.ApprovalLife),
		Unheard:     !c.Person,
	}
	if draft != nil {
		a.ExpiresAt = min(a.ExpiresAt, draft.Until)
		a.MayRepeat = draft.MayRepeat
	}
	return a
}

// weigh raises the call's risk if a person must approve it, and returns why, with the approval or denial that it
// goes by.
func (c *Job) weigh(tx *store.Tx, ask string, draft *Draft) (earlier *handoff.Approval, reason string, err error) {
	earlier, err = tx.ApprovalFor(c.Account, c.digest(draft), c.Now())
	if earlier != nil && earlier.State == handoff.Denied && c.Person { // who may overrule it
		ask = handoff.Sentences(ask, "It was denied before, as "+earlier.ID+".")
		earlier = nil
	}
	if ask != "" && handoff.High.Above(c.risk) {
		c.risk = handoff.High
	}
	return earlier, cmp.Or(ask, "config.toml sets its risk to "+string(c.risk)+"."), err
}

// digest binds an approval to the capability and its arguments, or to the draft's key.
func (c *Job) digest(draft *Draft) string {
	if draft != nil {
		return audit.Digest([]byte(c.Name + "\n" + string(draft.Key)))
	}
	return audit.Digest([]byte(c.Name + "\n" + c.boundArguments()))
}

func (c *Job) boundArguments() string {
	if in, ok := c.Args.Value.(interface{ target() *Target }); ok && c.Ref != "" {
		in.target().ID = c.Ref // so that its UUID gets the same approval, or denial
	}
	args, _ := rawjson.Marshal(c.Args.Value) // they were decoded from JSON
	return string(args)
}

// WasAsked reports whether a draft has a live approval or denial that the caller goes by.
func (c *Job) WasAsked(tx *store.Tx, draft *Draft) (bool, error) {
	earlier, _, err := c.weigh(tx, "", draft)
	return earlier != nil, err
}

// Foresee returns the error with which the gate would hold a plan back, or nil. It changes nothing.
func Foresee[Out any](c *Job, tx *store.Tx, p Plan[Out]) (*errcode.Error, error) {
	earlier, reason, err := c.weigh(tx, p.Ask, p.Draft)
	switch {
	case earlier != nil && earlier.State != handoff.Granted:
		return unapproved(earlier, c.capability), err
	case earlier == nil && c.risk.Gated():
		return errcode.New(errcode.ConfirmationRequired, "", "it needs a person's approval: %s", reason), err
	}
	return nil, err
}

// request joins the call to the approval that it goes by, or to a new one.
func (c *Job) request(tx *store.Tx, a *handoff.Approval, reason string, draft *Draft) (r *request, err error) {
	r = &request{approval: cmp.Or(a, &handoff.Approval{})}
	if draft != nil && r.approval.State != handoff.Denied {
		r.note, err = draft.Hold(c.author(), r.approval.Ref)
		if err != nil {
			return nil, err
		}
	}
	if a == nil {
		r.approval = c.newApproval(reason, draft)
		if err := c.author().SaveApproval(tx, audit.ApprovalRequested, r.approval); err != nil {
			return nil, err
		}
	}
	c.Ref = string(r.approval.Ref)
	r.question, err = c.questionOrAnswer(tx, r.approval)
	return r, err
}

// confirm gives the call the approval that it has asked for, or says why there is none yet.
func (c *Job) confirm(r *request) (err error) {
	a := r.approval
	switch {
	case a.ID == "" && c.Ask != nil && c.Ask(c.Ctx, r.question):
		c.Answer = &Answer{Challenge: string(a.Challenge), Yes: true}
		return nil
	case a.ID == "":
		c.relay = &Relay{Question: r.question, Challenge: string(a.Challenge)}
		return errcode.New(errcode.ConfirmationRequired, "Run it again if you change your mind.",
			"not confirmed, so nothing was sent or changed")
	case r.question != nil && c.Ask != nil:
		a, err = c.askInHost(a, r.question)
		if err != nil {
			return err
		}
	case r.question != nil:
		c.relay = &Relay{Question: r.question, Challenge: string(a.Challenge)}
	}

	switch a.StateAt(c.Now()) {
	case handoff.Granted:
		c.Approval = a
		c.Args.Value = Decode(c.capability.Input(), []byte(a.Args), c.Masker).Value
		return c.validate() // the approved deadline may have passed
	case handoff.Used: // out of band, while the dialog was open, so this call is now a repeat
		return nil
	case handoff.Expired: // while the dialog was open
		return cmp.Or[error](c.validate(), errcode.New(errcode.PermissionDenied, "Call again if it is still wanted.",
			"approval %s expired before it was given, so nothing was sent or changed", a.ID))
	}
	e := unapproved(a, c.capability)
	e.Message = handoff.Sentences(e.Message, r.note)
	return e
}

// unapproved returns the error for a call whose approval has not been granted.
func unapproved(a *handoff.Approval, capability *Capability) *errcode.Error {
	var e *errcode.Error
	switch a.State {
	case handoff.Void:
		return errcode.New(errcode.PermissionDenied, "Ask again if it is still wanted.",
			"its approval was withdrawn, so nothing was sent or changed")
	case handoff.Denied:
		e = errcode.New(errcode.PermissionDenied, "Do not ask again. Tell the person what you need and why.",
			"a person denied this call")
		if a.DenialReason != "" {
			e.Message += ": " + strconv.Quote(string(a.DenialReason))
		}
	default:
		then := "It then runs by itself: wait_for_handoff or get_next_actions shows the outcome."
		if !capability.Effects.Changes {
			then = "Then repeat this call."
		}
		e = errcode.New(errcode.ConfirmationRequired, "Ask a person to run `handoffd approve "+a.ID+"`. "+then,
			"it needs a person's approval: %s Nothing was sent or changed.", a.Reason)
	}
	e.ApprovalID = a.ID
	e.Ref = string(a.Ref)
	return e
}

// useApproval uses up the call's approval, and fails if it is no longer there to be used.
// A failure says why its action can never work.
func (c *Job) useApproval(tx *store.Tx, failure *errcode.Error) error {
	a, err := tx.Approval(c.Approval.ID)
	if err != nil {
		return err
	}
	if a == nil || a.StateAt(c.Now()) != handoff.Granted {
		e := errcode.New(errcode.PermissionDenied, "get_next_actions shows what came of it.",
			"approval %s has expired or has just been used", c.Approval.ID)
		e.ApprovalID = c.Approval.ID
		return e
	}
	a.Use()
	a.Unheard = c.carriedOut
	if failure != nil {
		a.Fail(handoff.OutcomeFailed, failure.Failure())
	}
	c.Approval = a
	c.cleared = true
	c.risk = a.Risk
	c.Ref = cmp.Or(c.Ref, string(a.Ref))
	return c.author().SaveApproval(tx, audit.ApprovalUsed, a)
}

// settleApproval deals with the approval of a call that ended without passing the gate.
// One that can never work is used up, and one that may yet is put off, so that neither is tried for ever.
func (c *Job) settleApproval(tx *store.Tx, failure *errcode.Error) error {
	if c.Approval == nil || c.cleared {
		return nil
	}
	a, err := tx.Approval(c.Approval.ID)
	switch {
	case a == nil || a.StateAt(c.Now()) != handoff.Granted:
		return err
	case failure == nil || !failure.Transient():
		return c.useApproval(tx, failure)
	case failure.Code == errcode.Cancelled:
		return nil
	}
	a.Postpone(failure.Failure(), c.Now())
	return tx.SaveApproval(a)
}

// MayCarryOut tells the watcher to leave out reads, whose answer only the agent can use, and what this process may
// never do.
func (p *Path) MayCarryOut(a *handoff.Approval) bool {
	capability := p.Lookup(a.Action)
	return capability != nil && capability.Effects.Changes && p.Decide(watcher, capability).Access != Never
}

// CarryOut runs an approved action for the watcher.
func (p *Path) CarryOut(ctx context.Context, cred account.Credential, a *handoff.Approval) error {
	if _, failure := p.carryOut(ctx, watcher, cred, a); failure != nil {
		return failure
	}
	return nil
}

var watcher = Caller{Actor: poller.Actor, Via: audit.ViaWatcher}

// carryOut runs an approved action as a call of its own, confined to its account.
func (p *Path) carryOut(
	ctx context.Context,
	by Caller,
	cred account.Credential,
	a *handoff.Approval,
) (Result, *errcode.Error) {
	c := p.newJob(ctx, Request{Caller: Caller{Actor: by.Actor, Via: by.Via}, Name: a.Action, Args: []byte(a.Args)})
	c.Own = cred
	c.Approval = a
	c.carriedOut = true
	c.Ref = string(a.Ref)
	return c.answer()
}
