// Package ledger records who changed what. Every event is written by an Author,
// and a handoff or an approval changes only together with the events that say so.
package ledger

import (
	"context"
	"log/slog"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

// An Author is the stamp on events: who acts, and on what. It is a value, so
// narrowing it to another subject leaves the original as it was.
type Author struct {
	Action   string // the capability; empty for the watcher
	Actor    string
	Via      audit.Via
	Session  string
	Risk     handoff.Risk
	Approval string // the id of the approval that was used up for this

	Account string
	Ref     string

	Now      func() null.Time `json:"-"`
	Narrator *slog.Logger     `json:"-"` // if set, it is told each change once that is committed
}

// About returns the author with h as its subject.
func (a Author) About(h *handoff.Handoff) Author {
	a.Account = h.Account
	a.Ref = h.Ref()
	return a
}

// Event returns an event with the author's stamp. A nil detail is the empty object.
func (a Author) Event(kind audit.Kind, detail any) (*audit.Event, error) {
	text := []byte("{}")
	if detail != nil {
		var err error
		text, err = rawjson.Marshal(detail)
		if err != nil {
			return nil, err
		}
	}
	return &audit.Event{
		At:       a.Now(),
		Kind:     kind,
		Action:   null.Text(a.Action),
		Actor:    null.Text(a.Actor),
		Via:      null.Text(a.Via),
		Session:  null.Text(a.Session),
		Account:  null.Text(a.Account),
		Ref:      null.Text(a.Ref),
		Risk:     null.Text(a.Risk),
		Approval: null.Text(a.Approval),
		Detail:   audit.Fit(text, audit.MaxDetail),
	}, nil
}

// Emit logs a change to the author's subject.
func (a Author) Emit(tx *store.Tx, kind audit.Kind, detail any) error {
	e, err := a.Event(kind, detail)
	if err != nil {
		return err
	}
	if a.Narrator != nil {
		accountName := tx.AccountName(a.Account)
		tx.OnCommit(func() { a.narrate(e, accountName, detail) })
	}
	return tx.Append(e)
}

func (a Author) narrate(e *audit.Event, accountName string, detail any) {
	level := slog.LevelInfo
	attrs := []any{"ref", string(e.Ref), "account", accountName}
	if failure, ok := detail.(handoff.Failure); ok {
		level = slog.LevelWarn
		attrs = append(attrs, "cause", failure.Message)
	}
	a.Narrator.Log(context.Background(), level, string(e.Kind), append(attrs, "seq", e.Seq)...)
}

// Edit is the one way in which a handoff changes: it stores what fn does to h,
// together with the events that fn returns. A handoff with no number is new.
func (a Author) Edit(tx *store.Tx, h *handoff.Handoff, fn func(now null.Time) []handoff.Change) error {
	before := *h
	now := a.Now()
	changes := fn(now)
	for _, change := range changes {
		if change.Kind.Reaches(audit.Agent) {
			h.Unread = true
		}
	}
	if err := save(tx, &before, h, now); err != nil {
		return err
	}

	author := a.About(h)
	author.Now = func() null.Time { return now } // the row and its events give the same time
	for _, change := range changes {
		if failure, ok := change.Detail.(handoff.Failure); ok && h.ErasedAt != "" {
			failure.Message = "" // the service's errors can quote the need
			change.Detail = failure
		}
		if err := author.Emit(tx, change.Kind, change.Detail); err != nil {
			return err
		}
	}
	if before.Unread && !h.Unread {
		return tx.MarkHeard(h.Ref())
	}
	if before.State == handoff.Unconfirmed && h.ID != "" {
		return a.VoidWaitingFilings(tx, h.Account, h.Ref()+" has turned out to be filed, and may be the same problem")
	}
	return nil
}

func save(tx *store.Tx, before, h *handoff.Handoff, now null.Time) error {
	if h.Num != 0 {
		return tx.Update(before, h)
	}
	h.CreatedAt = now
	return tx.Insert(h)
}

// Changed is what an Edit returns for one event.
func Changed(kind audit.Kind, detail any) []handoff.Change {
	return []handoff.Change{{Kind: kind, Detail: detail}}
}

// EmitAbout logs an event of an account, as a change to the handoff ref if there is one.
func (a Author) EmitAbout(tx *store.Tx, account, ref string, kind audit.Kind, detail any) error {
	h, err := tx.Handoff(handoff.ParseRef(ref))
	if err != nil {
		return err
	}
	if h == nil {
		a.Account = account
		a.Ref = ""
		return a.Emit(tx, kind, detail)
	}
	return a.Edit(tx, h, func(null.Time) []handoff.Change { return Changed(kind, detail) })
}
