package filing

import (
	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// A job is a caller's first message to its sender: one attempt to file one need.
type job struct {
	Num     int64
	SentAt  null.Time
	Sending audit.Checkpoint // the attempt's need_sending, which exists only if its transaction committed
	Need    handoff.Need

	Identity config.Identity
	Author   ledger.Author // so that the sender's events say what the caller's own would
}

// TransactionEnded is a caller's second and last message. A sender does not depend on it.
type TransactionEnded struct{ Failed bool }

// A senderReport is a sender's one message to its caller.
type senderReport struct {
	Outcome  Outcome
	Stored   bool           // if not, the sender is still trying
	Unsynced *errcode.Error // set if it is stored, but may not be on the disk
}

// Ref returns the ref of the job's need.
func (job *job) Ref() string { return handoff.FormatRef(job.Num) }

// handoff returns the job's need, or nil unless this very attempt has committed.
// The hash tells it from another that took its place after a rollback.
func (job *job) handoff(tx *store.Tx) (*handoff.Handoff, error) {
	event, err := tx.Event(job.Sending.Seq)
	if err != nil || event == nil || event.Hash != job.Sending.Hash {
		return nil, err
	}
	return tx.Handoff(job.Num)
}

// Record stores the outcome of a job. Doing so again changes nothing, so both the sender and its caller may try.
func (job *job) Record(tx *store.Tx, outcome Outcome, schedule handoff.Schedule) error {
	h, err := job.handoff(tx)
	if err != nil || h == nil {
		return err
	}
	unsettled := h.SentAt == job.SentAt && (h.State == handoff.Sending || h.State == handoff.Unconfirmed)
	if outcome.Failure != nil && !unsettled {
		return nil
	}
	if err := outcome.Apply(tx, job.Author, h, schedule); err != nil {
		return err
	}
	return account.RecordAnswer(tx, job.Author, job.Identity, "", outcome.Failure)
}
