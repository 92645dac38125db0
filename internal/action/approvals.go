package action

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/poller"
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
		return nil, errcode.New(
			errcode.NotFound,
			"`handoffd approvals` lists them.",
			"there is no approval with that id or ref",
		)
	case len(open) > 1:
		return nil, errcode.InvalidField("approval_id",
			"must be an approval's id, since several are open for "+name+"; `handoffd approvals` lists them")
	}
	a := &append(open, named...)[0]
	c.Account = a.Account
	c.Ref = string(a.Ref)
	return a, nil
}

const (
	// firstApproverHeadStart is how long a repeated approval leaves the action to the one before it.
	firstApproverHeadStart = 2 * time.Second
	lookForOutcomeEvery    = 20 * time.Millisecond
)

// ApproveInput is the input of approve.
type ApproveInput struct {
	ID       string `json:"approval_id" is:"required lower"`
	Typed    string `json:"typed,omitempty" is:"lower" desc:"For a critical action, the approval's id as the person typed it"`
	Overrule bool   `json:"overrule,omitempty" desc:"Approve it although it was denied"`
}

// Approve is the capability approve.
var Approve = Admin(Capability{
	Name:  "approve",
	Title: "Approve a waiting action",
	Purpose: "Grant an approval. The action then runs once: " +
		"here if its key is at hand, else in the next watcher that has it. " +
		"Approving again gives the same answer, or tries again if nothing reached the service. " +
		"A person may approve what was denied.",
	Command: "approve",
	Scope:   PersonOnly,
	Effects: Effects{
		Changes: true,
		Undo:    "That depends on the action.",
		Network: true,
		Outside: "Those of the action.",
	},
}, runApprove)

func runApprove(c *Job, _ ledger.Author, in *ApproveInput) (Decided, error) {
	var a *handoff.Approval
	repeated, err := Finish(c, func(tx *store.Tx, by ledger.Author) (repeated bool, err error) {
		a, err = c.findApproval(tx, in.ID)
		if err != nil {
			return false, err
		}
		switch state := a.StateAt(c.Now()); {
		case state == handoff.Granted, state == handoff.Used:
			return true, nil
		case state == handoff.Denied && in.Overrule && c.Now() < a.ExpiresAt:
			a.DenialReason = ""
			a.Uncompared = true
			a.Unheard = true
			if a.Action == handoff.FilingAction { // those that wait were not shown its need
				err = by.VoidWaitingFilings(
					tx,
					a.Account,
					"the denial of "+string(a.Ref)+", which may be the same problem, was overruled",
				)
			}
		case state != handoff.Requested:
			return false, c.tooLate(tx, a, "approved")
		}
		if a.Risk == handoff.Critical && in.Typed != a.ID {
			return false, errcode.InvalidField("typed", "must be the approval's id, because the action is critical")
		}
		return false, cmp.Or(err, c.decide(tx, by, a, handoff.Granted, audit.ApprovalGranted))
	})
	if err != nil {
		return Decided{}, err
	}
	if a.State != handoff.Granted || !c.path.MayCarryOut(a) {
		return c.awaitOutcome(a.ID, "")
	}
	cred := account.Credential{Key: store.Key{Account: a.Account}}
	if c.Lookup(a.Action).Effects.Network {
		cred, err = c.CredentialFor(a.Account)
	}
	if err != nil { // the answer then says whose key it waits for
		return c.awaitOutcome(a.ID, "")
	}
	if repeated && a.Attempts == 0 {
		out, err := c.awaitOutcome(a.ID, min(a.DecidedAt, c.Now()).Add(firstApproverHeadStart))
		if err != nil || out.Kind != handoff.FateNeedsKey {
			return out, err
		}
	}
	return c.carryOutHere(cred, a)
}

// carryOutHere runs the action of a granted approval. Another process may be
// quicker, so the answer comes from what is stored, and this run only adds details.
func (c *Job) carryOutHere(cred account.Credential, a *handoff.Approval) (Decided, error) {
	result, failure := c.path.carryOut(c.Ctx, c.Caller, cred, a)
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
func (c *Job) awaitOutcome(id string, startBy null.Time) (out Decided, err error) {
	giveUp := time.Now().Add(c.Settings.Timeout + firstApproverHeadStart)
	for {
		err = c.Store.Read(func(tx *store.Tx) error {
			a, err := c.findApproval(tx, id)
			if err != nil {
				return err
			}
			out, err = c.decided(tx, a)
			return err
		})
		unsettled := out.Kind == handoff.FateSending || out.Kind == handoff.FateNeedsKey && c.Now() < startBy
		if err != nil || !unsettled || time.Now().After(giveUp) {
			return out, err
		}
		if poller.Sleep(c.Ctx, lookForOutcomeEvery) != nil {
			return out, nil // the decision stands, and this is how far it has got
		}
	}
}

// DenyInput is the input of deny.
type DenyInput struct {
	ID     string `json:"approval_id" is:"required lower"`
	Reason string `json:"reason,omitempty" range:"0,500" desc:"Why, for the agent to read"`
}

// Deny is the capability deny.
var Deny = Change(Capability{
	Name:  "deny",
	Title: "Deny a waiting action",
	Purpose: "Refuse an approval, or take back one that has not been used. " +
		"The same call, or the same need with any deadline, is then refused for 24 hours.",
	Command: "deny",
	Risk:    handoff.Forbidden,
	Scope:   PersonOnly,
	Effects: Effects{Undo: "Approving it after all overrules the denial."},
}, runDeny)

// runDeny denies an approval. If it is denied already, only a new reason changes anything.
func runDeny(c *Env, tx *store.Tx, in *DenyInput) (plan Plan[Decided], err error) {
	a, err := c.findApproval(tx, in.ID)
	if err != nil {
		return plan, err
	}
	if a.State != handoff.Denied && !a.OpenAt(c.Now()) {
		return plan, c.tooLate(tx, a, "denied")
	}
	h, err := tx.HandoffByRef(a.Ref)
	reason := null.Text(in.Reason)
	if h != nil && h.ErasedAt != "" {
		reason = ""
	}
	plan.Apply = func(by ledger.Author) (Decided, error) {
		if a.State != handoff.Denied || reason != "" && reason != a.DenialReason {
			a.DenialReason = reason
			a.Unheard = true
			a.ExpiresAt = c.Now().Add(handoff.ApprovalLife)
			if err := c.decide(tx, by, a, handoff.Denied, audit.ApprovalDenied); err != nil {
				return Decided{}, err
			}
		}
		return c.decided(tx, a)
	}
	return plan, err
}

// Decided is the result of approve and deny. Deciding the same again gives the same.
type Decided struct {
	ID    string                `json:"approval_id"`
	State handoff.ApprovalState `json:"state" desc:"An approval is granted until its action has run, and then used; or it is denied or void"`
	Ref   null.Text             `json:"ref"`
	handoff.Fate
	Trouble  string          `json:"trouble,omitempty" desc:"Why no watcher may carry it out"`
	Warnings []string        `json:"warnings,omitempty" desc:"The fields in which a secret was masked"`
	Result   json.RawMessage `json:"result,omitempty" desc:"The action's result, if this call ran it"`
	Error    *errcode.Error  `json:"error,omitempty" desc:"The action's error, if it failed"`
}

// Failed reports whether the approved action failed.
func (d Decided) Failed() bool { return d.Error != nil }

func (c *Env) decided(tx *store.Tx, a *handoff.Approval) (Decided, error) {
	q, err := c.question(tx, a)
	if err != nil {
		return Decided{}, err
	}
	out := Decided{ID: a.ID, State: q.State, Ref: q.Fate.Ref, Fate: q.Fate, Trouble: q.Trouble, Warnings: c.Args.Masked}
	if q.Failed() {
		out.Error = &errcode.Error{
			Code:    cmp.Or(errcode.Code(a.FailureCode), errcode.OutcomeUnknown), // no process was left to record one
			Message: cmp.Or(string(a.Failure), q.Note),
			Hint:    q.Next,
		}
	}
	return out, nil
}

// tooLate is the error for a decision on an approval that has ended.
func (c *Env) tooLate(tx *store.Tx, a *handoff.Approval, wanted string) error {
	h, err := tx.HandoffByRef(a.Ref)
	fate := c.Fate(a, h)
	e := errcode.New(errcode.PermissionDenied, cmp.Or(fate.Next, "`handoffd approvals` lists what still waits."),
		"%s can no longer be %s. %s", a.ID, wanted, handoff.Sentences(fate.Note, fate.Decision))
	e.ApprovalID = a.ID
	return cmp.Or[error](err, e)
}
