package action

import (
	"cmp"
	"slices"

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

// ListApprovals is the capability list_approvals.
var ListApprovals = Read(Capability{
	Name:  "list_approvals",
	Title: "List what waits for approval",
	Purpose: "The approvals that wait for a person, then those granted but not yet carried out; " +
		"the oldest 200 of each.",
	Command: "approvals",
	Risk:    handoff.Forbidden,
	Scope:   AllAccounts,
}, runListApprovals)

func runListApprovals(c *Env, tx *store.Tx, in *ApprovalsInput) (Approvals, error) {
	out := Approvals{Approvals: []Question{}, History: in.All && in.ID == ""}
	approvals, err := c.selectApprovals(tx, in)
	for _, a := range approvals {
		if a.StateAt(c.Now()) == handoff.Requested {
			out.Waiting++
		}
		if !in.All && len(out.Approvals) == cmp.Or(in.Limit, maxPage) {
			out.More++
			continue
		}
		question, err := c.question(tx, &a)
		if err != nil {
			return out, err
		}
		out.Approvals = append(out.Approvals, *question)
	}
	return out, err
}

func (c *Env) selectApprovals(tx *store.Tx, in *ApprovalsInput) ([]handoff.Approval, error) {
	if in.ID != "" {
		a, err := c.findApproval(tx, in.ID)
		if err != nil {
			return nil, err
		}
		return []handoff.Approval{*a}, nil
	}
	if in.All {
		return tx.ApprovalHistory(c.Scope)
	}
	return tx.OpenApprovals(c.Scope, c.Now())
}

// findApproval returns the approval with that id, and makes its subject the call's.
// A handoff's ref names its one open approval, or else its last.
func (c *Env) findApproval(tx *store.Tx, name string) (*handoff.Approval, error) {
	named, err := tx.ApprovalsNamed(name)
	open := slices.DeleteFunc(slices.Clone(named), func(a handoff.Approval) bool { return !a.OpenAt(c.Now()) })
	switch {
	case err != nil:
		return nil, err
	case len(named) == 0:
		return nil, errcode.New(errcode.NotFound, "`handoffd approvals` lists them.", "there is no approval with that id or ref")
	case len(open) > 1:
		return nil, errcode.InvalidField("approval_id",
			"must be an approval's id, since several are open for "+name+"; `handoffd approvals` lists them")
	}
	a := &append(open, named...)[0]
	c.Account = a.Account
	c.Ref = string(a.Ref)
	return a, nil
}
