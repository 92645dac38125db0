package action

import (
	"context"
	"encoding/json"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

const maxPage = 200

// ApprovalsInput is the input of list_approvals.
type ApprovalsInput struct {
	ID string `json:"approval_id,omitempty" is:"lower" desc:"Show only this approval, whatever its state"`
}

// Approvals is the result of list_approvals.
type Approvals struct {
	Approvals []Question `json:"approvals"`
}

func listApprovals() *Capability {
	return define(Capability{
		Name:  "list_approvals",
		Title: "List what waits for approval",
		Purpose: "The approvals that wait for a person, then those granted but not yet carried out; " +
			"the oldest 200 of each.",
		Command: "approvals",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: reads(false),
		Errors:  []errcode.Code{errcode.NotFound},
	}, runListApprovals)
}

func runListApprovals(c *call, in *ApprovalsInput) (Approvals, error) {
	c.budget = 0
	out := Approvals{Approvals: []Question{}}
	err := c.store.Read(func(tx *store.Tx) error {
		approvals, err := c.selectApprovals(tx, in.ID)
		if err != nil {
			return err
		}
		for i := range approvals {
			question, err := c.question(tx, &approvals[i])
			if err != nil {
				return err
			}
			out.Approvals = append(out.Approvals, *question)
		}
		return nil
	})
	return out, err
}

func (c *call) selectApprovals(tx *store.Tx, id string) ([]handoff.Approval, error) {
	if id != "" {
		a, err := c.findApproval(tx, id)
		if err != nil {
			return nil, err
		}
		return []handoff.Approval{*a}, nil
	}
	pending, err := tx.Approvals("", handoff.Requested, c.now(), maxPage)
	if err != nil {
		return nil, err
	}
	granted, err := tx.Approvals("", handoff.Granted, c.now(), maxPage)
	return append(pending, granted...), err
}

// findApproval returns the approval with that id, and makes its subject the call's.
func (c *call) findApproval(tx *store.Tx, id string) (*handoff.Approval, error) {
	a, err := tx.Approval(id)
	if err != nil {
		return nil, err
	}
	if a == nil {
		const hint = "`handoffd approvals` lists them."
		return nil, errcode.New(errcode.NotFound, hint, "there is no approval with that id")
	}
	c.account = a.Account
	c.ref = string(a.Ref)
	return a, nil
}

// ApproveInput is the input of approve.
type ApproveInput struct {
	ID    string `json:"approval_id" is:"required lower"`
	Typed string `json:"typed,omitempty" is:"lower" desc:"For a critical action, the approval's id as the person typed it"`
}

// DenyInput is the input of deny.
type DenyInput struct {
	ID string `json:"approval_id" is:"required lower"`
}

// Decided is the result of approve and deny.
type Decided struct {
	ID     string                `json:"approval_id"`
	State  handoff.ApprovalState `json:"state" desc:"An approval is granted until its action has run, and then used; or it is denied"`
	Ref    null.Text             `json:"ref"`
	Note   string                `json:"note"`
	Result json.RawMessage       `json:"result,omitempty" desc:"The action's result, if it ran"`
	Error  *errcode.Error        `json:"error,omitempty" desc:"The action's error, if it failed"`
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
			"here if its key is at hand, else in the next watcher that has it.",
		Command: "approve",
		Risk:    handoff.Forbidden,
		Scope:   PersonOnly,
		Effects: effects,
		Errors:  []errcode.Code{errcode.NotFound, errcode.PermissionDenied},
	}, runApprove)
}

func runApprove(c *call, in *ApproveInput) (Decided, error) {
	var a *handoff.Approval
	err := c.commit(func(tx *store.Tx) (err error) {
		a, err = c.findApproval(tx, in.ID)
		if err != nil {
			return err
		}
		if a.StateAt(c.now()) != handoff.Requested {
			return c.notOpen(a)
		}
		if a.Risk == handoff.Critical && in.Typed != a.ID {
			return errcode.InvalidField("typed", "must be the approval's id, because the action is critical")
		}
		return c.decide(tx, a, handoff.Granted, audit.ApprovalGranted)
	})
	if err != nil {
		return Decided{}, err
	}
	return c.carryOutHere(a), nil
}

func deny() *Capability {
	return define(Capability{
		Name:  "deny",
		Title: "Deny a waiting action",
		Purpose: "Refuse an approval, or take back one that has not been used. " +
			"The same call is then refused until the approval expires.",
		Command: "deny",
		Risk:    handoff.Forbidden,
		Scope:   PersonOnly,
		Effects: changesLocally("It cannot be undone."),
		Errors:  []errcode.Code{errcode.NotFound, errcode.PermissionDenied},
	}, runDeny)
}

func runDeny(c *call, in *DenyInput) (Decided, error) {
	var a *handoff.Approval
	err := c.commit(func(tx *store.Tx) (err error) {
		a, err = c.findApproval(tx, in.ID)
		if err != nil {
			return err
		}
		state := a.StateAt(c.now())
		if state != handoff.Requested && state != handoff.Granted {
			return c.notOpen(a)
		}
		return c.decide(tx, a, handoff.Denied, audit.ApprovalDenied)
	})
	if err != nil {
		return Decided{}, err
	}
	return Decided{ID: a.ID, State: a.State, Ref: a.Ref, Note: "Denied. Nothing was sent or changed."}, nil
}

func (c *call) notOpen(a *handoff.Approval) error {
	e := errcode.New(errcode.PermissionDenied, "If the action is still wanted, the agent must ask again.",
		"approval %s is already %s", a.ID, a.StateAt(c.now()))
	e.ApprovalID = a.ID
	return e
}

// carryOutHere runs the action of a granted approval if this process can, and says what came of it.
func (c *call) carryOutHere(a *handoff.Approval) Decided {
	out := Decided{ID: a.ID, State: handoff.Granted, Ref: a.Ref}
	if !Lookup(a.Action).Effects.Changes {
		out.Note = "Approved. The agent's next identical call will be answered."
		return out
	}
	cred, err := c.credentialFor(a.Account)
	if err != nil {
		out.Note = "Approved. Its key is not at hand here, so the next watcher that has it will carry it out."
		return out
	}
	result, failure := c.carryOut(c.ctx, c.Caller, cred, a)
	// A watcher may have been quicker, so the state is read again. If that fails, "granted" is still true.
	_ = c.store.Read(func(tx *store.Tx) error {
		current, err := tx.Approval(a.ID)
		if current != nil {
			out.State = current.State
		}
		return err
	})
	switch {
	case failure == nil:
		out.Note = "Approved and done."
		if f, ok := result.Value.(Filing); ok && f.Tracking.Duplicate {
			out.Note = "Approved, but the same need has been filed meanwhile, so nothing was sent."
			out.Ref = null.Text(f.Tracking.Ref)
		}
		out.Result, _ = result.JSON()
	case failure.ApprovalID == a.ID && out.State == handoff.Used:
		out.Note = "Approved, and another process has just carried it out."
	case out.State == handoff.Granted:
		out.Note = "Approved, but it could not run yet. A watcher will try again."
		out.Error = failure
	default:
		out.Note = "Approved, but it failed."
		out.Error = failure
	}
	return out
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
