package action

import (
	"cmp"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/awake"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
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
			if a.Action == handoff.FilingAction { // those that wait were not shown its need
				err = by.VoidWaitingFilings(tx, a.Account, "the denial of "+string(a.Ref)+", which may be the same problem, was overruled")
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
	cred, err := c.CredentialFor(a.Account)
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
		if awake.Sleep(c.Ctx, lookForOutcomeEvery) != nil {
			return out, nil // the decision stands, and this is how far it has got
		}
	}
}
