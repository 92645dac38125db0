package action

import (
	"cmp"

	"handoffd/internal/approval"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

const maxPage = 200

// ApprovalsInput is the input of list_approvals.
type ApprovalsInput struct {
	ID  string `json:"approval_id,omitempty" is:"lower" desc:"Show only this approval, whatever its state"`
	All bool   `json:"all,omitempty" desc:"List every approval ever asked for, oldest first, with what became of it"`

	Limit int `json:"limit,omitempty" range:"1,200" desc:"How many to list of those that wait; default 200"`
}

// Approvals is the result of list_approvals.
type Approvals struct {
	Approvals []Question `json:"approvals"`
	More      int        `json:"more,omitempty" desc:"How many more wait, or are granted but not carried out"`
	History   bool       `json:"-"`
	Waiting   int        `json:"-"` // for a person, listed or not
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
	out := Approvals{Approvals: []Question{}, History: in.All && in.ID == ""}
	err := c.store.Read(func(tx *store.Tx) error {
		approvals, err := c.selectApprovals(tx, in)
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
		if in.ID != "" || in.All {
			return nil
		}
		return c.countApprovals(tx, &out)
	})
	return out, err
}

func (c *call) countApprovals(tx *store.Tx, out *Approvals) (err error) {
	out.Waiting, err = tx.CountApprovals(c.scope, handoff.Requested, c.now())
	if err != nil {
		return err
	}
	granted, err := tx.CountApprovals(c.scope, handoff.Granted, c.now())
	out.More = max(0, out.Waiting+granted-len(out.Approvals))
	return err
}

func (c *call) selectApprovals(tx *store.Tx, in *ApprovalsInput) ([]handoff.Approval, error) {
	if in.ID != "" {
		a, err := c.findApproval(tx, in.ID)
		if err != nil {
			return nil, err
		}
		return []handoff.Approval{*a}, nil
	}
	if in.All {
		return tx.ApprovalHistory(c.scope)
	}
	limit := cmp.Or(in.Limit, maxPage)
	pending, err := tx.Approvals(c.scope, handoff.Requested, c.now(), limit)
	if err != nil {
		return nil, err
	}
	granted, err := tx.Approvals(c.scope, handoff.Granted, c.now(), limit)
	return append(pending, granted...), err
}

// findApproval returns the approval with that id, and makes its subject the call's.
func (c *call) findApproval(tx *store.Tx, id string) (*handoff.Approval, error) {
	a, err := approval.Named(tx, id, c.now())
	if err != nil {
		return nil, err
	}
	if a == nil {
		const hint = "`handoffd approvals` lists them."
		return nil, errcode.New(errcode.NotFound, hint, "there is no approval with that id or ref")
	}
	c.account = a.Account
	c.ref = string(a.Ref)
	return a, nil
}
