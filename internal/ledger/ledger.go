// Package ledger records who changed what. Every event is written by an Author,
// and a handoff or an approval changes only together with the events that say so.
package ledger

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"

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

// AddNotes puts notes after those already there. If there is no room it changes nothing, and reports that.
func AddNotes(tx *store.Tx, h *handoff.Handoff, notes string) (full bool, err error) {
	if notes == "" || h.ErasedAt != "" {
		return false, nil
	}
	local, err := tx.Local(h.Num)
	if err != nil {
		return false, err
	}
	merged, fits := local.Notes.With(notes)
	if merged == local.Notes {
		return !fits, nil
	}
	local.Notes = merged
	return false, tx.SetLocal(h, local)
}

// SetArchived archives or restores h, and plans its polls accordingly.
func (a Author) SetArchived(tx *store.Tx, h *handoff.Handoff, archived bool, schedule handoff.Schedule) error {
	if archived {
		if err := a.VoidFiling(tx, h); err != nil {
			return err
		}
	}
	return a.Edit(tx, h, func(now null.Time) []handoff.Change {
		kind := audit.Restored
		h.ArchivedAt = ""
		if archived {
			kind = audit.Archived
			h.ArchivedAt = now
		}
		h.Plan(now, schedule)
		if h.PollAt != "" && !h.Held(now) {
			h.PollAt = now // nothing watched it while it was archived
		}
		return Changed(kind, nil)
	})
}

// ArchiveCopies hides the handoffs that were tracked by id and have turned out to be known already.
func (a Author) ArchiveCopies(tx *store.Tx, account string, schedule handoff.Schedule) error {
	copies, err := tx.Copies(account)
	if err != nil {
		return err
	}
	for _, h := range copies {
		if err := a.SetArchived(tx, &h, true, schedule); err != nil {
			return err
		}
	}
	return nil
}

// dueKinds are the events that say that it has become a person's turn.
var dueKinds = map[handoff.Situation]audit.Kind{
	handoff.ToWithdraw:     audit.WithdrawalDue,
	handoff.DeliverableDue: audit.DeliverableDue,
	handoff.VerdictDue:     audit.VerdictDue,
	handoff.DisputeDue:     audit.DisputeDue,
}

// Announcing runs change, and logs it if that gives a person a new step to take on h.
func (a Author) Announcing(tx *store.Tx, h *handoff.Handoff, change func() error) error {
	before, err := tx.Standing(h, a.Now())
	if err := cmp.Or(err, change()); err != nil {
		return err
	}
	after, err := tx.Standing(h, a.Now())
	kind := dueKinds[after.Situation]
	// A new stage is news itself, unless it finds the checks made already.
	wasNews := after.State != before.State && (after.State == handoff.Concluded || len(after.Checks.Counted) == 0)
	if err != nil || kind == "" || wasNews || after.Turn != handoff.PersonsTurn || after.Situation == before.Situation {
		return err
	}
	return a.About(h).Emit(tx, kind, nil)
}

// AnnounceSilence logs, once, that the last message about h has gone unanswered for too long.
func (a Author) AnnounceSilence(tx *store.Tx, h *handoff.Handoff, schedule handoff.Schedule) error {
	if !h.PatienceEnded(a.Now()) {
		return nil
	}
	standing, err := tx.Standing(h, a.Now())
	if err != nil {
		return err
	}
	return a.Replan(tx, h, schedule, func(null.Time) []handoff.Change { return h.EndPatience(standing) })
}

// Replan is Edit for a change that bears on when h is polled, or on its alarm.
func (a Author) Replan(
	tx *store.Tx, h *handoff.Handoff, schedule handoff.Schedule, fn func(now null.Time) []handoff.Change,
) error {
	return a.Edit(tx, h, func(now null.Time) []handoff.Change {
		changes := fn(now)
		h.Plan(now, schedule)
		return changes
	})
}

// AnnounceFreeSlot tells of a freed slot to each of the account's needs that
// waits for one.
func (a Author) AnnounceFreeSlot(tx *store.Tx, account string) error {
	now := a.Now()
	refused, err := tx.Live(account, now)
	if err != nil {
		return err
	}
	for i := range refused {
		h := &refused[i]
		standing, err := tx.Standing(h, now)
		if err != nil {
			return err
		}
		if !standing.AwaitsSlot() {
			continue
		}
		if err := a.Edit(tx, h, func(null.Time) []handoff.Change { return Changed(audit.SlotFree, nil) }); err != nil {
			return err
		}
	}
	return nil
}

// RecordCheck makes check the latest of its criterion.
func (a Author) RecordCheck(tx *store.Tx, h *handoff.Handoff, check handoff.Check) error {
	return a.Announcing(tx, h, func() error {
		return cmp.Or(tx.SetCheck(h.Ref(), check), a.About(h).Emit(tx, audit.CheckRecorded, check))
	})
}

// SaveProposals stores an account's list, with an event if it differs from the last.
func (a Author) SaveProposals(tx *store.Tx, after store.Proposals) error {
	before, err := proposalsRow(tx, after.Account)
	if err != nil {
		return err
	}
	if after.CheckedAt < before.CheckedAt && before.CheckedAt <= a.Now() {
		return nil // a later request was answered first
	}
	if err := tx.SaveProposals(after); err != nil {
		return err
	}
	if reflect.DeepEqual(after.List, before.List) {
		return nil
	}
	return a.EmitAbout(tx, after.Account, "", audit.ProposalsChanged, nil)
}

// ForgetProposals removes an account's list, with an event unless it was empty.
func (a Author) ForgetProposals(tx *store.Tx, account string) error {
	before, err := proposalsRow(tx, account)
	if err != nil {
		return err
	}
	if err := tx.ForgetProposals(account); err != nil {
		return err
	}
	if len(before.List) == 0 {
		return nil
	}
	return a.EmitAbout(tx, account, "", audit.ProposalsChanged, nil)
}

// proposalsRow returns the account's stored row, or one with an empty list.
func proposalsRow(tx *store.Tx, account string) (store.Proposals, error) {
	rows, err := tx.Proposals(account)
	if len(rows) == 0 {
		return store.Proposals{List: []handoff.Proposal{}}, err
	}
	return rows[0], err
}
