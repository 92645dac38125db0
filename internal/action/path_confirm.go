package action

import (
	"cmp"
	"strconv"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/internal/schema"
	"handoffd/store"
)

// confirm gives the call a granted approval for its arguments, or says why there is none yet.
func (c *call) confirm() error {
	outgrown := c.approval // granted, but for less than the risk is now
	c.approval = nil
	var a *handoff.Approval
	var question *Question
	err := c.store.Write(func(tx *store.Tx) (err error) {
		if err := c.voidOutgrown(tx, outgrown); err != nil {
			return err
		}
		a, err = c.requestApproval(tx)
		if err != nil {
			return err
		}
		question, err = c.questionOrAnswer(tx, a)
		return err
	})
	if err != nil {
		return err
	}
	switch {
	case question != nil && c.Ask != nil:
		a, err = c.askInHost(a, question)
		if err != nil {
			return err
		}
	case question != nil:
		c.relay = &Relay{Question: question, Challenge: string(a.Challenge)}
	}

	switch a.StateAt(c.now()) {
	case handoff.Granted:
		c.approval = a
		c.args.Value = c.approvedInput(a)
		return c.validate() // the approved deadline may have passed
	case handoff.Used: // out of band, while the dialog was open, so this call is now a repeat
		return nil
	case handoff.Expired: // while the dialog was open
		if err := c.validate(); err != nil {
			return err
		}
		return errcode.New(errcode.PermissionDenied, "Call again if it is still wanted.",
			"approval %s expired before it was given, so nothing was sent or changed", a.ID)
	}
	e := unapproved(a)
	e.Message = sentences(e.Message, c.approvalNote)
	return e
}

func (c *call) voidOutgrown(tx *store.Tx, outgrown *handoff.Approval) error {
	if outgrown == nil {
		return nil
	}
	current, err := tx.Approval(outgrown.ID)
	if err != nil || current == nil {
		return err
	}
	return c.author().Void(tx, current)
}

func (c *call) approvedInput(a *handoff.Approval) any {
	return schema.Decode(c.capability.Input(), []byte(a.Args), c.masker).Value
}

// unapproved returns the error for a call whose approval has not been granted.
func unapproved(a *handoff.Approval) *errcode.Error {
	var e *errcode.Error
	switch a.State {
	case handoff.Void:
		return errcode.New(errcode.PermissionDenied, "Run it again if you change your mind.",
			"not approved, so nothing was sent or changed")
	case handoff.Denied:
		e = errcode.New(errcode.PermissionDenied, "Do not ask again. Tell the person what you need and why.",
			"a person denied this %s call", a.Action)
		if a.DenialReason != "" {
			e.Message += ": " + strconv.Quote(string(a.DenialReason))
		}
	default:
		then := "It then runs by itself: wait_for_handoff or get_next_actions shows the outcome."
		if !Lookup(a.Action).Effects.Changes {
			then = "Then repeat this call."
		}
		e = errcode.New(errcode.ConfirmationRequired, "Ask a person to run `handoffd approve "+a.ID+"`. "+then,
			"%s needs a person's approval: %s Nothing was sent or changed.", a.Action, a.Reason)
	}
	e.ApprovalID = a.ID
	e.Ref = string(a.Ref)
	return e
}

// requestApproval returns the approval that is bound to this account and these arguments, making it if need be.
func (c *call) requestApproval(tx *store.Tx) (*handoff.Approval, error) {
	earlier, digest, err := c.earlierApproval(tx)
	if err != nil {
		return nil, err
	}
	if earlier == nil {
		return c.newApproval(tx, digest)
	}
	if earlier.State == handoff.Denied || !c.risk.Above(earlier.Risk) {
		c.ref = string(earlier.Ref)
		return earlier, c.amendApproval(tx, earlier)
	}
	if err := c.author().Void(tx, earlier); err != nil {
		return nil, err
	}
	return c.newApproval(tx, digest)
}

// earlierApproval returns the approval or denial that still holds for the call, if any, and the digest that binds it.
func (c *call) earlierApproval(tx *store.Tx) (a *handoff.Approval, digest string, err error) {
	if in, ok := c.args.Value.(interface{ target() *Target }); ok && c.ref != "" {
		in.target().ID = c.ref // so that its UUID gets the same approval, or denial
	}
	key, err := c.approvalKey()
	if err != nil {
		return nil, "", err
	}
	digest = audit.Digest(append([]byte(c.Name+"\n"), key...))
	a, err = tx.ApprovalFor(c.account, digest, c.now())
	if a != nil && a.State == handoff.Denied && c.Person { // who may overrule it
		c.raise("It was denied before, as " + a.ID + ".")
		return nil, digest, nil
	}
	return a, digest, err
}

func (c *call) newApproval(tx *store.Tx, digest string) (*handoff.Approval, error) {
	now := c.now()
	expiresAt := now.Add(handoff.ApprovalLife)
	if in, ok := c.args.Value.(holder); ok {
		worksUntil, err := in.hold(c, tx)
		if err != nil {
			return nil, err
		}
		expiresAt = min(expiresAt, worksUntil)
	}
	args, err := rawjson.Marshal(c.args.Value)
	if err != nil {
		return nil, err
	}
	a := &handoff.Approval{
		ID:          "ap_" + randomID(10),
		Account:     c.account,
		Action:      c.Name,
		Args:        string(args),
		ArgsDigest:  digest,
		Risk:        c.risk,
		Reason:      cmp.Or(c.reason, "config.toml sets its risk to "+string(c.risk)+"."),
		Ref:         null.Text(c.ref),
		State:       handoff.Requested,
		RequestedBy: null.Text(c.Actor),
		RequestedAt: now,
		ExpiresAt:   expiresAt,
		Unheard:     true,
		MayRepeat:   c.mayRepeat,
	}
	return a, c.author().SaveApproval(tx, audit.ApprovalRequested, a)
}

func (c *call) approvalKey() ([]byte, error) {
	if in, ok := c.args.Value.(amender); ok {
		return in.approvalKey(), nil
	}
	return rawjson.Marshal(c.args.Value)
}

// amendApproval keeps what a repeated call adds.
func (c *call) amendApproval(tx *store.Tx, a *handoff.Approval) error {
	in, ok := c.args.Value.(amender)
	if !ok || a.State == handoff.Denied {
		return nil
	}
	return in.amend(c, tx)
}

func (c *call) decide(tx *store.Tx, a *handoff.Approval, state handoff.ApprovalState, kind audit.Kind) error {
	a.State = state
	a.Challenge = ""
	a.DecidedBy = null.Text(c.Actor)
	a.DecidedVia = null.Text(c.Via)
	a.DecidedAt = c.now()
	a.Unheard = state != handoff.Void // which is the asker's own no
	return c.author().SaveApproval(tx, kind, a)
}
