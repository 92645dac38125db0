package action

import (
	"cmp"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

// callDetail is the detail of a call event.
type callDetail struct {
	Args   json.RawMessage `json:"args" desc:"The arguments as given, masked"`
	Masked []string        `json:"masked,omitempty" desc:"The arguments that held a secret"`
}

func nothing(*store.Tx) error { return nil }

// kept is a failure whose changes stand.
type kept struct{ failure *Error }

func (k kept) Error() string { return k.failure.Error() }

// committed reports whether the transaction that returned err took effect.
func committed(err error) bool { return err == nil || errors.Is(err, store.ErrUnsynced) }

// write runs fn in a transaction, which commits only if the call passes the gate.
func (c *call) write(fn func(*store.Tx) error) error {
	cleared := c.cleared
	err := c.store.Write(func(tx *store.Tx) error {
		if err := fn(tx); err != nil {
			return err
		}
		return c.gate(tx)
	})
	if !committed(err) {
		c.cleared = cleared // the approval's use was rolled back too
	}
	return err
}

// commit is write for a call's last step: the call event commits with the change.
// To commit the change and still fail, fn returns kept.
func (c *call) commit(fn func(*store.Tx) error) error {
	var outcome kept
	err := c.write(func(tx *store.Tx) error {
		if err := fn(tx); err != nil && !errors.As(err, &outcome) {
			return err
		}
		if err := c.gate(tx); err != nil {
			return err
		}
		return c.logCall(tx, outcome.failure)
	})
	c.logged = committed(err)
	if err == nil && outcome.failure != nil {
		return outcome.failure
	}
	return err
}

// finish logs the call unless commit has, and returns what to answer.
func (c *call) finish(failure *Error) *Error {
	if c.logged {
		return failure
	}
	log := c.store.Log
	storageFailed := failure != nil && failure.Code == StorageUnavailable
	if storageFailed {
		if !c.store.SyncFailed() {
			return failure
		}
		log = c.store.Insist // the call may have committed a change, so it belongs in the log
	}
	err := log(func(tx *store.Tx) error {
		// An approved call that can never work must not be tried for ever.
		if c.approval != nil && !c.cleared && (failure == nil || !failure.transient()) {
			if _, err := c.useApproval(tx); err != nil {
				return err
			}
		}
		if failure != nil && c.ref == "" && c.account != "" {
			if h, err := tx.Find(c.account, gjson.GetBytes(c.args.json, "handoff_id").Str); err != nil {
				return err
			} else if h != nil {
				c.about(h)
			}
		}
		return c.logCall(tx, failure)
	})
	if storageFailed {
		return failure
	}
	return cmp.Or(c.asError(err), failure)
}

func (c *call) logCall(tx *store.Tx, failure *Error) error {
	detail := callDetail{c.args.json, c.args.masked}
	// The handoff may have been erased since the call read it. A successful read has no text to keep out.
	if c.ref != "" && (failure != nil || c.capability.Effects.Changes) {
		h, err := tx.Handoff(handoff.ParseRef(c.ref))
		if err != nil {
			return err
		}
		c.erased = h != nil && h.ErasedAt != ""
	}
	if c.erased {
		detail.Args = []byte(`{"handoff_id":"` + c.ref + `"}`)
	}
	e, err := c.event(audit.Call, detail)
	if err != nil {
		return err
	}
	if e.Outcome, e.DurationMS = "ok", new(time.Since(c.start).Milliseconds()); failure != nil {
		e.Outcome = null.Text(failure.Code)
	}
	return tx.Append(e)
}

func (c *call) event(kind audit.Kind, detail any) (*audit.Event, error) {
	e := &audit.Event{
		At: cmp.Or(c.at, c.now()), Kind: kind, Action: null.Text(c.Name), Actor: null.Text(c.Actor), Via: null.Text(c.Via),
		Session: null.Text(c.session), Account: null.Text(c.account), Ref: null.Text(c.ref), Risk: null.Text(c.risk),
		Detail: []byte("{}"),
	}
	if c.capability == nil {
		e.Action = null.Text(label(c.masker, c.Name, nameLength))
	}
	if c.cleared && c.approval != nil {
		e.Approval = null.Text(c.approval.ID)
	}
	if detail == nil {
		return e, nil
	}
	text, err := rawjson.Marshal(detail)
	e.Detail = audit.Fit(text, audit.MaxDetail)
	return e, err
}

// emit logs a change to whatever the call is about.
func (c *call) emit(tx *store.Tx, kind audit.Kind, detail any) error {
	e, err := c.event(kind, detail)
	if err != nil {
		return err
	}
	if c.narrate {
		level, attrs := slog.LevelInfo, []any{"ref", string(e.Ref), "account", string(e.Account)}
		if failure, ok := detail.(handoff.Failure); ok {
			level, attrs = slog.LevelWarn, append(attrs, "cause", failure.Message)
		}
		tx.OnCommit(func() { c.log.Log(c.ctx, level, string(kind), append(attrs, "seq", e.Seq)...) })
	}
	return tx.Append(e)
}

// about makes h the subject of the call's events.
func (c *call) about(h *handoff.Handoff) {
	c.account, c.ref, c.erased = h.Account, h.Ref(), h.ErasedAt != ""
}

// find returns the handoff that the caller means by id, and makes it the call's subject.
func (c *call) find(tx *store.Tx, id string) (*handoff.Handoff, error) {
	h, err := tx.Find(c.scope, id)
	if err != nil {
		return nil, err
	} else if h == nil {
		return nil, noHandoff()
	}
	c.about(h)
	return h, nil
}

// edit is the one way in which a handoff changes: it stores what fn does to h,
// together with the events that fn returns. A handoff with no number is new.
func (c *call) edit(tx *store.Tx, h *handoff.Handoff, fn func(now null.Time) []handoff.Change) error {
	before, now := *h, c.now()
	changes := fn(now)
	for _, change := range changes {
		h.Unread = h.Unread || change.Kind.News()
	}
	h.Attention = h.Urgency(now)
	var err error
	if h.Num == 0 {
		h.CreatedAt = now
		err = tx.Insert(h)
	} else {
		err = tx.Update(&before, h)
	}
	subject := *c
	subject.about(h)
	subject.at = now
	for _, change := range changes {
		if failure, ok := change.Detail.(handoff.Failure); ok && subject.erased {
			failure.Message = "" // the service's errors can quote the need
			change.Detail = failure
		}
		if err == nil {
			err = subject.emit(tx, change.Kind, change.Detail)
		}
	}
	return err
}

func changed(kind audit.Kind, detail any) []handoff.Change {
	return []handoff.Change{{Kind: kind, Detail: detail}}
}

// emitAbout logs an event of the account, as a change to the handoff ref if there is one.
func (c *call) emitAbout(tx *store.Tx, account, ref string, kind audit.Kind, detail any) error {
	h, err := tx.Handoff(handoff.ParseRef(ref))
	if err != nil {
		return err
	} else if h != nil {
		return c.edit(tx, h, func(null.Time) []handoff.Change {
			h.Unread = h.Unread || kind == audit.ApprovalDenied // the agent has to learn of it
			return changed(kind, detail)
		})
	}
	subject := *c
	subject.account, subject.ref = account, ""
	return subject.emit(tx, kind, detail)
}
