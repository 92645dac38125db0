package action

import (
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// callDetail is the detail of a call event.
type callDetail struct {
	Args   json.RawMessage `json:"args" desc:"The arguments as given, masked"`
	Masked []string        `json:"masked,omitempty" desc:"The arguments that held a secret"`
}

// finish logs the call unless commit has, and returns what to answer.
func (c *Job) finish(failure *errcode.Error) *errcode.Error {
	if c.logged {
		return failure
	}
	log := func(tx *store.Tx) error { return c.logAlone(tx, failure) }
	if failure != nil && failure.Code == errcode.StorageUnavailable {
		if c.Store.SyncFailed() { // the call may have committed a change, so it belongs in the log
			_ = c.Store.WritePatiently(log)
		}
		return failure
	}
	if err := c.Store.Log(log); err != nil {
		return c.AsError(err)
	}
	return failure
}

// logAlone logs a call that has no change to commit with.
func (c *Job) logAlone(tx *store.Tx, failure *errcode.Error) error {
	if err := c.settleApproval(tx, failure); err != nil {
		return err
	}
	// A call that was refused early is still logged under the handoff that it named.
	if failure != nil && c.Ref == "" && c.Account != "" {
		h, err := tx.Find(c.Account, gjson.GetBytes(c.Args.JSON, "handoff_id").Str)
		if err != nil {
			return err
		}
		if h != nil {
			c.About(h)
		}
	}
	return c.logCall(tx, failure)
}

func (c *Job) logCall(tx *store.Tx, failure *errcode.Error) error {
	detail := callDetail{Args: c.Args.JSON, Masked: c.Args.Masked}
	// The handoff may have been erased since the call read it. A successful read has no text to keep out.
	if c.Ref != "" && (failure != nil || c.capability.Effects.Changes) {
		h, err := tx.Handoff(handoff.ParseRef(c.Ref))
		if err != nil {
			return err
		}
		c.erased = h != nil && h.ErasedAt != ""
	}
	if c.foundNothing {
		detail.Args = audit.WithoutText(detail.Args)
	}
	if c.erased && !c.Questioned {
		detail.Args = []byte(`{"handoff_id":"` + c.Ref + `"}`)
	}
	e, err := c.author().Event(audit.Call, detail)
	if err != nil {
		return err
	}
	e.DurationMS = new(time.Since(c.Began).Milliseconds())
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
	case failure.Ref != "" && failure.Code != errcode.Cancelled && !c.Questioned:
		return c.markTold(tx, failure.Ref, e.Seq)
	}
	return nil
}

// author returns the stamp for the call's events, as things stand.
func (c *Job) author() ledger.Author {
	author := ledger.Author{
		Action:   c.Name,
		Actor:    c.Actor,
		Via:      c.Via,
		Session:  c.path.Session,
		Risk:     c.risk,
		Account:  c.Account,
		Ref:      c.Ref,
		Now:      c.path.Now,
		Narrator: c.path.Narrator,
	}
	if c.capability == nil {
		author.Action = c.Masker.Name(c.Name)
	}
	if c.cleared && c.Approval != nil {
		author.Approval = c.Approval.ID
	}
	return author
}
