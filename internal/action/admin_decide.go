package action

import (
	"context"
	"encoding/json"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/awake"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

const (
	// firstApproverHeadStart is how long a repeated approval leaves the action to the one before it.
	firstApproverHeadStart = 2 * time.Second
	lookForOutcomeEvery    = 20 * time.Millisecond
)

// ApproveInput is the input of approve.
type ApproveInput struct {
	ID    string `json:"approval_id" is:"required lower"`
	Typed string `json:"typed,omitempty" is:"lower" desc:"For a critical action, the approval's id as the person typed it"`
}

// DenyInput is the input of deny.
type DenyInput struct {
	ID     string `json:"approval_id" is:"required lower"`
	Reason string `json:"reason,omitempty" range:"0,500" desc:"Why, for the agent to read"`
}

// Decided is the result of approve and deny. Deciding the same again gives the same.
type Decided struct {
	ID    string                `json:"approval_id"`
	State handoff.ApprovalState `json:"state" desc:"An approval is granted until its action has run, and then used; or it is denied or void"`
	Ref   null.Text             `json:"ref"`
	handoff.Fate
	Warnings []string        `json:"warnings,omitempty" desc:"The fields in which a secret was masked"`
	Result   json.RawMessage `json:"result,omitempty" desc:"The action's result, if this call ran it"`
	Error    *errcode.Error  `json:"error,omitempty" desc:"The action's error, if it failed"`
}

// Failed reports whether the approved action failed.
func (d Decided) Failed() bool { return d.Error != nil }

func approve() *Capability {
	effects := changesLocally("That depends on the action.")
	effects.Network = true
	effects.Outside = "Those of the action."
	return define(Capability{
		Name:  "approve",
		Title: "Approve a waiting action",
		Purpose: "Grant an approval. The action then runs once: " +
			"here if its key is at hand, else in the next watcher that has it. " +
			"Approving again gives the same answer, or tries again if nothing reached the service.",
		Command: "approve",
		Risk:    handoff.Forbidden,
		Scope:   PersonOnly,
		Effects: effects,
		Errors:  []errcode.Code{errcode.NotFound, errcode.PermissionDenied},
	}, runApprove)
}

func runApprove(c *call, in *ApproveInput) (Decided, error) {
	var a *handoff.Approval
	var repeated bool
	err := c.commit(func(tx *store.Tx) (err error) {
		a, err = c.findApproval(tx, in.ID)
		if err != nil {
			return err
		}
		state := a.StateAt(c.now())
		repeated = state == handoff.Granted || state == handoff.Used || a.Outcome == handoff.OutcomeDuplicate
		switch {
		case repeated:
			return nil
		case state != handoff.Requested:
			return c.notOpen(tx, a, "approved")
		case a.Risk == handoff.Critical && in.Typed != a.ID:
			return errcode.InvalidField("typed", "must be the approval's id, because the action is critical")
		}
		return c.decide(tx, a, handoff.Granted, audit.ApprovalGranted)
	})
	if err != nil {
		return Decided{}, err
	}
	if a.State != handoff.Granted || !Lookup(a.Action).Effects.Changes {
		return c.awaitOutcome(a.ID, "")
	}
	cred, err := c.credentialFor(a.Account)
	if err != nil { // the answer then says whose key it waits for
		return c.awaitOutcome(a.ID, "")
	}
	if repeated && a.Attempts == 0 {
		out, err := c.awaitOutcome(a.ID, min(a.DecidedAt, c.now()).Add(firstApproverHeadStart))
		if err != nil || out.Kind != handoff.FateNeedsKey {
			return out, err
		}
	}
	return c.carryOutHere(cred, a)
}

// carryOutHere runs the action of a granted approval. Another process may be
// quicker, so the answer comes from what is stored, and this run only adds details.
func (c *call) carryOutHere(cred account.Credential, a *handoff.Approval) (Decided, error) {
	result, failure := c.carryOut(c.ctx, c.Caller, cred, a)
	out, err := c.awaitOutcome(a.ID, "")
	switch {
	case err != nil && failure != nil: // which may hold an id that could not be stored
		return out, failure
	case err != nil:
		return out, err
	case failure == nil:
		out.Result, err = result.JSON()
	case failure.ApprovalID != a.ID:
		if out.Kind == handoff.FateNeedsKey {
			return out, failure // not even the attempt could be stored
		}
		if out.Failed() || failure.Code == errcode.StorageUnavailable {
			out.Error = failure
		}
	}
	return out, err
}

// awaitOutcome returns what became of an approval. It waits while its need
// is being sent, and until startBy for another process to begin with it.
func (c *call) awaitOutcome(id string, startBy null.Time) (out Decided, err error) {
	giveUp := time.Now().Add(c.settings.Timeout + firstApproverHeadStart)
	for {
		err = c.store.Read(func(tx *store.Tx) error {
			a, err := c.findApproval(tx, id)
			if err != nil {
				return err
			}
			out, err = c.decided(tx, a)
			return err
		})
		unsettled := out.Kind == handoff.FateSending || out.Kind == handoff.FateNeedsKey && c.now() < startBy
		if err != nil || !unsettled || time.Now().After(giveUp) {
			return out, err
		}
		if awake.Sleep(c.ctx, lookForOutcomeEvery) != nil {
			return out, nil // the decision stands, and this is how far it has got
		}
	}
}

func (c *call) decided(tx *store.Tx, a *handoff.Approval) (Decided, error) {
	q, err := c.question(tx, a)
	if err != nil {
		return Decided{}, err
	}
	out := Decided{ID: a.ID, State: q.State, Ref: q.Fate.Ref, Fate: q.Fate, Warnings: c.args.Masked}
	if q.Failed() {
		out.Error = &errcode.Error{Code: errcode.Code(a.FailureCode), Message: string(a.Failure), Hint: q.Next}
		if a.FailureCode == "" { // no process was left to record one
			out.Error.Code = errcode.OutcomeUnknown
		}
		if a.Failure == "" {
			out.Error.Message = q.Note
		}
	}
	return out, nil
}

func deny() *Capability {
	return define(Capability{
		Name:  "deny",
		Title: "Deny a waiting action",
		Purpose: "Refuse an approval, or take back one that has not been used. " +
			"The same call, or the same need with any deadline, is then refused for 24 hours.",
		Command: "deny",
		Risk:    handoff.Forbidden,
		Scope:   PersonOnly,
		Effects: changesLocally("It cannot be undone."),
		Errors:  []errcode.Code{errcode.NotFound, errcode.PermissionDenied},
	}, runDeny)
}

func runDeny(c *call, in *DenyInput) (out Decided, err error) {
	err = c.commit(func(tx *store.Tx) error {
		a, err := c.findApproval(tx, in.ID)
		if err != nil {
			return err
		}
		if err := c.recordDenial(tx, a, null.Text(in.Reason)); err != nil {
			return err
		}
		out, err = c.decided(tx, a)
		return err
	})
	return out, err
}

// recordDenial denies a. If it is denied already, only a new reason changes anything.
func (c *call) recordDenial(tx *store.Tx, a *handoff.Approval, reason null.Text) error {
	h, err := tx.Handoff(handoff.ParseRef(string(a.Ref)))
	if err != nil {
		return err
	}
	if h != nil && h.ErasedAt != "" {
		reason = ""
	}
	switch a.StateAt(c.now()) {
	case handoff.Requested, handoff.Granted:
	case handoff.Denied:
		if reason == "" || reason == a.DenialReason {
			return nil
		}
	default:
		return c.notOpen(tx, a, "denied")
	}
	a.DenialReason = reason
	a.ExpiresAt = c.now().Add(handoff.ApprovalLife)
	return c.decide(tx, a, handoff.Denied, audit.ApprovalDenied)
}

// notOpen is the error for a decision that comes too late.
func (c *call) notOpen(tx *store.Tx, a *handoff.Approval, wanted string) error {
	q, err := c.question(tx, a)
	if err != nil {
		return err
	}
	hint := q.Next
	if hint == "" {
		hint = "`handoffd approvals` lists what still waits."
	}
	e := errcode.New(errcode.PermissionDenied, hint,
		"%s can no longer be %s. %s", a.ID, wanted, sentences(q.Note, q.Decision))
	e.ApprovalID = a.ID
	return e
}

// carryOut runs an approved action as a call of its own, confined to its account.
func (e *Engine) carryOut(
	ctx context.Context, by Caller, cred account.Credential, a *handoff.Approval,
) (Result, *errcode.Error) {
	c := e.newCall(ctx, Request{Caller: Caller{Actor: by.Actor, Via: by.Via}, Name: a.Action, Args: []byte(a.Args)})
	c.own = cred
	c.approval = a
	c.ref = string(a.Ref)
	return c.answer()
}
