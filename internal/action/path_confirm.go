package action

import (
	"cmp"
	"errors"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/internal/schema"
	"handoffd/store"
)

const approvalLife = 24 * time.Hour

// errGated rolls back a change that needs an approval, and sends Run to get one.
var errGated = errors.New("needs approval")

// A Relay is a question for the adapter to pass on, with the challenge that the Answer must quote.
type Relay struct {
	Question  *Question
	Challenge string
}

// An Answer is what a host says that a person replied to a Relay.
type Answer struct {
	Challenge string
	Yes       bool
}

// raise lifts the call's risk to high, for a reason found on the way.
func (c *call) raise(reason string) {
	if c.reason = reason; handoff.High.Above(c.risk) {
		c.risk = handoff.High
	}
}

// gate lets a transaction through if its risk needs nobody, or by using up the call's approval in it.
func (c *call) gate(tx *store.Tx) error {
	switch {
	case c.cleared, c.approval == nil && !c.risk.Gated():
		return nil
	case c.approval == nil, c.risk.Gated() && c.risk.Above(c.approval.Risk):
		return errGated
	}
	if used, err := c.useApproval(tx); err != nil || used {
		return err
	}
	e := errcode.New(errcode.PermissionDenied, "get_next_actions shows what came of it.", "approval %s has expired or has just been used", c.approval.ID)
	e.ApprovalID = c.approval.ID
	return e
}

func (c *call) useApproval(tx *store.Tx) (bool, error) {
	a, err := tx.Approval(c.approval.ID)
	if err != nil || a == nil || a.StateAt(c.now()) != handoff.Granted {
		return false, err
	}
	a.State, c.cleared, c.ref = handoff.Used, true, cmp.Or(c.ref, string(a.Ref))
	return true, c.author().SaveApproval(tx, audit.ApprovalUsed, a)
}

// confirm gives the call a granted approval for its arguments, or says why there is none yet.
func (c *call) confirm() error {
	outgrown := c.approval // granted, but for less than the risk is now
	c.approval = nil
	var a *handoff.Approval
	var question *Question
	err := c.store.Write(func(tx *store.Tx) (err error) {
		if outgrown != nil {
			if a, err = tx.Approval(outgrown.ID); err == nil && a != nil {
				err = c.author().Void(tx, a)
			}
			if err != nil {
				return err
			}
		}
		if a, err = c.request(tx); err != nil {
			return err
		}
		question, err = c.consult(tx, a)
		return err
	})
	if err == nil && question != nil && c.Ask != nil {
		answer := Answer{string(a.Challenge), c.Ask(c.ctx, question)}
		err = c.store.Write(func(tx *store.Tx) (err error) {
			if a, err = tx.Approval(a.ID); err != nil || a == nil {
				return cmp.Or[error](err, errcode.NoHandoff()) // erased meanwhile
			}
			return c.recordAnswer(tx, a, answer)
		})
		question = nil
	}
	if err != nil {
		return err
	}
	switch a.StateAt(c.now()) {
	case handoff.Granted:
		c.approval = a
		c.args.Value = schema.Decode(c.capability.Input(), []byte(a.Args), c.masker).Value
		return c.validate() // the approved deadline may have passed
	case handoff.Used: // out of band, while the dialog was open, so this call is now a repeat
		return nil
	}
	if question != nil {
		c.relay = &Relay{Question: question, Challenge: string(a.Challenge)}
	}
	return unapproved(a)
}

func unapproved(a *handoff.Approval) *errcode.Error {
	then := "It then runs by itself: wait_for_handoff or get_next_actions shows the outcome."
	if !Lookup(a.Action).Effects.Changes {
		then = "Then repeat this call."
	}
	e := errcode.New(errcode.ConfirmationRequired, "Ask a person to run `handoffd approve "+a.ID+"`. "+then,
		"%s needs a person's approval: %s Nothing was sent or changed.", a.Action, a.Reason)
	switch a.State {
	case handoff.Denied:
		e = errcode.New(errcode.PermissionDenied, "Do not ask again. Tell the person what you need and why.", "a person denied this %s call", a.Action)
	case handoff.Void:
		return errcode.New(errcode.PermissionDenied, "Run it again if you change your mind.", "not approved, so nothing was sent or changed")
	}
	e.ApprovalID = a.ID
	e.Ref = string(a.Ref)
	return e
}

// request returns the approval that is bound to this account and these arguments, making it if need be.
func (c *call) request(tx *store.Tx) (*handoff.Approval, error) {
	if in, ok := c.args.Value.(interface{ target() *Target }); ok && c.ref != "" {
		in.target().ID = c.ref // so that its UUID gets the same approval, or denial
	}
	args, err := c.approvalKey()
	if err != nil {
		return nil, err
	}
	now, digest := c.now(), audit.Digest(append([]byte(c.Name+"\n"), args...))
	a, err := tx.ApprovalFor(c.account, digest, now)
	if a != nil && (a.State == handoff.Denied || !c.risk.Above(a.Risk)) {
		c.ref = string(a.Ref)
		return a, c.amendApproval(tx, a)
	} else if a != nil {
		err = c.author().Void(tx, a)
	}
	if err != nil {
		return nil, err
	}
	if in, ok := c.args.Value.(holder); ok {
		if err := in.hold(c, tx); err != nil {
			return nil, err
		}
	}
	if args, err = rawjson.Marshal(c.args.Value); err != nil {
		return nil, err
	}
	a = &handoff.Approval{
		ID: "ap_" + randomID(10), Account: c.account, Action: c.Name, Args: string(args), ArgsDigest: digest,
		Risk: c.risk, Reason: cmp.Or(c.reason, "config.toml sets its risk to "+string(c.risk)+"."), Ref: null.Text(c.ref),
		State: handoff.Requested, RequestedBy: null.Text(c.Actor), RequestedAt: now, ExpiresAt: now.Add(approvalLife),
	}
	return a, c.author().SaveApproval(tx, audit.ApprovalRequested, a)
}

func (c *call) approvalKey() ([]byte, error) {
	if in, ok := c.args.Value.(amender); ok {
		return in.approvalKey()
	}
	return rawjson.Marshal(c.args.Value)
}

// amendApproval keeps what a repeated call adds, for when a is carried out.
func (c *call) amendApproval(tx *store.Tx, a *handoff.Approval) error {
	in, ok := c.args.Value.(amender)
	if !ok || a.State == handoff.Denied {
		return nil
	}
	approved := schema.Decode(c.capability.Input(), []byte(a.Args), c.masker).Value
	in.amend(approved)
	args, err := rawjson.Marshal(approved)
	if err != nil {
		return err
	}
	a.Args = string(args)
	return tx.SetApprovalArgs(a)
}

// consult takes the answer that came with the call, or else returns the question
// if the adapter can put it. A critical action is never asked about in band.
func (c *call) consult(tx *store.Tx, a *handoff.Approval) (*Question, error) {
	switch {
	case a.State != handoff.Requested || a.Risk == handoff.Critical || c.Ask == nil && !c.CanRelay:
		return nil, nil
	case c.Answer != nil:
		return nil, c.recordAnswer(tx, a, *c.Answer)
	}
	a.Challenge = null.Text(randomID(26))
	if err := tx.SaveApproval(a); err != nil {
		return nil, err
	}
	return c.question(tx, a)
}

// hear records an answer, if it is to the question last put. A host may decline
// without showing anything, so its no leaves the approval open for the CLI.
func (c *call) recordAnswer(tx *store.Tx, a *handoff.Approval, answer Answer) error {
	if a.StateAt(c.now()) != handoff.Requested || a.Challenge == "" || string(a.Challenge) != answer.Challenge {
		return nil
	}
	if a.Challenge = ""; answer.Yes {
		return c.decide(tx, a, handoff.Granted, audit.ApprovalGranted)
	} else if c.Person {
		return c.decide(tx, a, handoff.Void, audit.ApprovalDeclined)
	}
	return c.author().SaveApproval(tx, audit.ApprovalDeclined, a)
}

func (c *call) decide(tx *store.Tx, a *handoff.Approval, state handoff.ApprovalState, kind audit.Kind) error {
	a.State, a.Challenge = state, ""
	a.DecidedBy, a.DecidedVia, a.DecidedAt = null.Text(c.Actor), null.Text(c.Via), c.now()
	return c.author().SaveApproval(tx, kind, a)
}
