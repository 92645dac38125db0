package action

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/internal/proof"
	"handoffd/store"
)

// callDetail is the detail of a call event.
type callDetail struct {
	Args   json.RawMessage `json:"args" desc:"The arguments as given, masked"`
	Masked []string        `json:"masked,omitempty" desc:"The arguments that held a secret"`
}

func nothing(*store.Tx) error { return nil }

// failAfterCommit is a failure whose changes stand.
type failAfterCommit struct{ failure *errcode.Error }

func (f failAfterCommit) Error() string { return f.failure.Error() }

// write runs fn in a transaction, which commits only if the call passes the gate.
func (c *call) write(fn func(*store.Tx) error) error {
	cleared := c.cleared
	err := c.store.Write(func(tx *store.Tx) error {
		if err := fn(tx); err != nil {
			return err
		}
		return c.gate(tx)
	})
	if !store.Committed(err) {
		c.cleared = cleared // the approval's use was rolled back too
	}
	return err
}

// commit is write for a call's last step: the call event commits with the change.
// To commit the change and still fail, fn returns failAfterCommit.
func (c *call) commit(fn func(*store.Tx) error) error {
	var outcome failAfterCommit
	err := c.write(func(tx *store.Tx) error {
		if err := fn(tx); err != nil && !errors.As(err, &outcome) {
			return err
		}
		if err := c.gate(tx); err != nil {
			return err
		}
		return c.logCall(tx, outcome.failure)
	})
	c.logged = store.Committed(err)
	if err == nil && outcome.failure != nil {
		return outcome.failure
	}
	return err
}

// finish logs the call unless commit has, and returns what to answer.
func (c *call) finish(failure *errcode.Error) *errcode.Error {
	if c.logged {
		return failure
	}
	log := func(tx *store.Tx) error { return c.logAlone(tx, failure) }
	if failure != nil && failure.Code == errcode.StorageUnavailable {
		if c.store.SyncFailed() { // the call may have committed a change, so it belongs in the log
			_ = c.store.WritePatiently(log)
		}
		return failure
	}
	if err := c.store.Log(log); err != nil {
		return c.asError(err)
	}
	return failure
}

// logAlone logs a call that has no change to commit with.
func (c *call) logAlone(tx *store.Tx, failure *errcode.Error) error {
	if err := c.settleApproval(tx, failure); err != nil {
		return err
	}
	// A call that was refused early is still logged under the handoff that it named.
	if failure != nil && c.ref == "" && c.account != "" {
		h, err := tx.Find(c.account, gjson.GetBytes(c.args.JSON, "handoff_id").Str)
		if err != nil {
			return err
		}
		if h != nil {
			c.about(h)
		}
	}
	return c.logCall(tx, failure)
}

func (c *call) logCall(tx *store.Tx, failure *errcode.Error) error {
	detail := callDetail{Args: c.args.JSON, Masked: c.args.Masked}
	// The handoff may have been erased since the call read it. A successful read has no text to keep out.
	if c.ref != "" && (failure != nil || c.capability.Effects.Changes) {
		h, err := tx.Handoff(handoff.ParseRef(c.ref))
		if err != nil {
			return err
		}
		c.erased = h != nil && h.ErasedAt != ""
	}
	if c.foundNothing {
		detail.Args = proof.WithoutText(detail.Args)
	}
	if c.erased && !c.questioned {
		detail.Args = []byte(`{"handoff_id":"` + c.ref + `"}`)
	}
	e, err := c.author().Event(audit.Call, detail)
	if err != nil {
		return err
	}
	e.DurationMS = new(time.Since(c.start).Milliseconds())
	e.Outcome = "ok"
	if failure != nil {
		e.Outcome = null.Text(failure.Code)
	}
	if err := tx.Append(e); err != nil {
		return err
	}
	switch {
	case failure == nil:
		return c.saveShown(tx)
	case failure.Ref != "" && failure.Code != errcode.Cancelled && !c.questioned:
		return c.markTold(tx, failure.Ref, e.Seq)
	}
	return nil
}

// author returns the stamp for the call's events, as things stand.
func (c *call) author() ledger.Author {
	author := ledger.Author{
		Action:  c.Name,
		Actor:   c.Actor,
		Via:     c.Via,
		Session: c.session,
		Risk:    c.risk,
		Account: c.account,
		Ref:     c.ref,
		Now:     c.now,
	}
	if c.capability == nil {
		author.Action = c.masker.Name(c.Name)
	}
	if c.cleared && c.approval != nil {
		author.Approval = c.approval.ID
	}
	if c.narrate {
		author.Narrator = c.log
	}
	return author
}

// about makes h the subject of the call's events.
func (c *call) about(h *handoff.Handoff) {
	c.account = h.Account
	c.ref = h.Ref()
	c.erased = h.ErasedAt != ""
}

// find returns the handoff that the caller means by id, and makes it the call's subject.
func (c *call) find(tx *store.Tx, id string) (*handoff.Handoff, error) {
	h, err := tx.Find(c.scope, id)
	if err != nil {
		return nil, err
	}
	if h == nil {
		return nil, errcode.NoHandoff()
	}
	c.about(h)
	return h, nil
}
