package filing

import (
	"context"
	"log/slog"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/mask"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/poller"
	"handoffd/store"
)

// A sender makes a filing outlive its caller.
//
// Hosts kill their servers soon after a quit, and a terminal signals a whole process group. So
// the POST is made by a sender: this same program, in a session of its own, sharing no stream
// with the host and with no key in its arguments or environment. The order of the steps leaves
// no moment at which the caller's death strands a need:
//
//  1. The caller starts a sender, and hears that it is of the same version.
//  2. In the transaction that moves the need to sending, it gives the sender the job.
//  3. The sender learns from the database whether that transaction committed.
//     If so, it syncs it, makes the POST, records the Outcome and sends its senderReport.
//  4. The caller, if it is still there, logs its call and answers.

const (
	// commitPollInterval is how often a sender looks for the commit of a silent caller, such as a suspended one.
	commitPollInterval = 100 * time.Millisecond

	// A sender tries to store an outcome for an hour or more.
	storeRetries    = 3600
	storeRetryPause = time.Second
)

// A Sender is the detached side of a filing.
type Sender struct {
	Store    *store.Store
	Client   *connex.Client
	Masker   *mask.Masker
	Schedule handoff.Schedule
	Now      func() time.Time
}

// Run takes one job from link, makes the POST and records the outcome. The end of ctx
// only stops it from retrying that record, since the reply is the only chance to learn the id.
func (s Sender) Run(ctx context.Context, link *Link) {
	uncancelled := context.WithoutCancel(ctx)
	// This opens the file while the caller commits. A failure comes again below.
	_ = s.Store.Peek(func(*store.Tx) error { return nil })
	var job job
	if err := link.Receive(uncancelled, &job); err != nil {
		return // the caller has died, or found that there is nothing to send
	}
	job.Author.Now = func() null.Time { return null.At(s.Now()) }
	s.Masker.Add(job.Identity.Key)
	caller := followCaller(uncancelled, link)

	h, err := s.awaitCommit(&job, caller)
	var outcome Outcome
	switch {
	case err != nil:
		outcome = NotPosted(s.Masker.Text(err.Error()))
	case h == nil:
		_ = link.Send(senderReport{Outcome: NotPosted("it was never stored")})
		return
	case caller.failed():
		outcome = NotPosted("it could not be stored safely")
	case h.State != handoff.Sending: // a person may have filed it again by now
		outcome = NotPosted("it had been given up for lost before its turn came")
	default:
		outcome = s.post(uncancelled, &job)
	}
	outcome.CallerGone = isClosed(caller.gone)
	s.record(ctx, link, &job, outcome)
}

// awaitCommit returns the job's need once the caller has committed it, or nil if the caller never will.
func (s Sender) awaitCommit(job *job, caller *callerState) (h *handoff.Handoff, err error) {
	for {
		select {
		case <-caller.ended:
		case <-time.After(commitPollInterval):
		}
		final := isClosed(caller.ended) // asked before the read, so that the read sees how it ended
		err = s.Store.Peek(func(tx *store.Tx) (err error) {
			h, err = job.handoff(tx)
			return err
		})
		if final || h != nil {
			return h, err
		}
	}
}

// post first gets need_sending to the disk, which a caller that died after its commit has not done.
func (s Sender) post(ctx context.Context, job *job) Outcome {
	if err := s.Store.Sync(); err != nil {
		return NotPosted(s.Masker.Text(err.Error()))
	}
	body, _ := rawjson.Marshal(job.Need) // strings always marshal
	receipt, failure := s.Client.File(ctx, job.Identity, body)
	return Outcome{Receipt: receipt, Failure: failure}
}

// record stores the outcome and reports it after the first try, so that the caller has the id whatever storage does.
func (s Sender) record(ctx context.Context, link *Link, job *job, outcome Outcome) {
	try := func() error {
		return s.Store.WritePatiently(func(tx *store.Tx) error { return job.Record(tx, outcome, s.Schedule) })
	}
	err := try()
	report := senderReport{Outcome: outcome, Stored: store.Committed(err)}
	if report.Stored {
		report.Unsynced = errcode.From(err, s.Masker, slog.New(slog.DiscardHandler))
	}
	_ = link.Send(report) // the caller may have gone
	for retry := 0; !store.Committed(err) && retry < storeRetries; retry++ {
		if poller.Sleep(ctx, storeRetryPause) != nil {
			return
		}
		err = try()
	}
}

// A callerState is what a sender has heard from its caller since the job.
type callerState struct {
	ended   chan struct{}    // closed when its transaction is over, as it also is at its death
	message TransactionEnded // set before ended is closed
	gone    chan struct{}    // closed when it no longer waits
}

func followCaller(ctx context.Context, link *Link) *callerState {
	caller := &callerState{ended: make(chan struct{}), gone: make(chan struct{})}
	go func() {
		_ = link.Receive(ctx, &caller.message)
		close(caller.ended)
		link.AwaitClose(ctx)
		close(caller.gone)
	}()
	return caller
}

func (s *callerState) failed() bool { return isClosed(s.ended) && s.message.Failed }

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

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
