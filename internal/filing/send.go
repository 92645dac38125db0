package filing

import (
	"cmp"
	"errors"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/internal/tracking"
	"handoffd/store"
)

// This file is the caller's side of a filing. sender.go has the other, and the order of the steps.

var (
	errWouldSend  = errors.New("the need would be sent")
	errSenderDied = errors.New("it ended before it was given the need")
)

// withOutcome adds what came of the POST to a failure of the database, and puts the id where a person can find it.
func withOutcome(c *action.Job, failure *errcode.Error, job *job, report senderReport) *errcode.Error {
	failure.Ref = job.Ref()
	failure.HandoffID = string(report.Outcome.Receipt.Record.ID)
	if failure.HandoffID == "" {
		failure.Message = "sending " + failure.Ref + " brought no id, and then storage failed: " + failure.Message
		return failure
	}
	failure.Message = "the need WAS filed as " + failure.HandoffID + ", but then storage failed: " + failure.Message
	failure.Hint = "Keep this id and do not file again. " + failure.Hint
	if !report.Stored {
		failure.Hint += " If " + failure.Ref + " then stays unconfirmed, link it to this id with update_handoff."
		c.Log.Error("a need was filed, but its id is not stored yet",
			"ref", failure.Ref, "handoff_id", failure.HandoffID)
	}
	return failure
}

func (f *filer) stillSending(ref string) *errcode.Error {
	hint := "Its outcome will be recorded, and get_handoff shows it."
	if f.Via == audit.ViaCLI && !f.Person {
		hint = "get_handoff shows its outcome. A sandbox, such as Codex's, ends the sending with this command, " +
			"which leaves the need unconfirmed. There, file with handoffd's MCP tools instead."
	}
	e := errcode.New(errcode.Cancelled, hint, "the call was cancelled, but %s is still being sent", ref)
	e.Ref = ref
	e.State = handoff.Sending
	return e
}

// send has a sender file the need, and waits for the outcome.
func (f *filer) send() (Filing, error) {
	// This trial is always rolled back, unless it stores a draft. It spares a process for a call that sends nothing.
	_, err := action.Step(f.Job, func(tx *store.Tx) (action.Plan[Filing], error) {
		plan, err := f.plan(tx, nil)
		plan.Apply = func(ledger.Author) (Filing, error) { return Filing{}, errWouldSend }
		return plan, err
	})
	if !errors.Is(err, errWouldSend) {
		return Filing{}, err
	}
	if err := f.TakeRateToken(); err != nil {
		return Filing{}, err
	}

	link, err := f.start(f.Ctx, f.Own.Identity.Key)
	if err != nil {
		return f.recordNoSender(err)
	}
	defer link.Close()
	if link.Confined && f.Via != audit.ViaWatcher && f.hasDaemon() {
		return f.leaveToDaemon()
	}

	var given *job // set once the sender has it, whether or not the transaction then commits
	_, err = action.Step(f.Job, func(tx *store.Tx) (action.Plan[Filing], error) {
		return f.plan(tx, func(by ledger.Author, h *handoff.Handoff) error {
			sending, err := tx.Head()
			if err != nil {
				return err
			}
			attempt := &job{Num: h.Num, SentAt: h.SentAt, Sending: sending, Need: h.Need, Identity: f.Own.Identity, Author: by}
			if link.Send(attempt) != nil {
				return errSenderDied
			}
			given = attempt
			return nil
		})
	})
	switch {
	case errors.Is(err, errSenderDied):
		return f.recordNoSender(err)
	case given == nil:
		return Filing{}, err
	}
	return f.awaitSender(link, given, err)
}

func (f *filer) hasDaemon() (has bool) {
	_ = f.Store.Read(func(tx *store.Tx) (err error) { // the filing's own transaction reports a failure
		has, err = account.HasDaemon(tx, f.Account, f.Now())
		return err
	})
	return has
}

// leaveToDaemon is for a sender that would die with its host. The daemon then sends the need, as it does an
// approved one.
func (f *filer) leaveToDaemon() (Filing, error) {
	outcome, err := action.Delegate(f.Job, func(tx *store.Tx) (action.Plan[Filing], error) { return f.plan(tx, nil) })
	if err != nil {
		return Filing{}, err
	}
	return action.Finish(f.Job, func(tx *store.Tx, by ledger.Author) (Filing, error) {
		h, err := f.Find(tx, f.Ref)
		if err == nil && (outcome.Failed() || h.ID != "") { // the caller hears it now, so it is no news
			err = by.Edit(tx, h, func(null.Time) []handoff.Change {
				h.Unread = false
				return nil
			})
		}
		switch {
		case err != nil:
			return Filing{}, err
		case outcome.Failed():
			return Filing{}, action.Stands(outcome.Error.About(h))
		case h.ID == "":
			return Filing{}, action.Stands(f.stillSending(h.Ref()))
		}
		status, err := tracking.StatusOf(f.Env, tx, h)
		out, answerErr := f.answer(tx, status)
		return out, cmp.Or(err, answerErr)
	})
}

// recordNoSender stores the need as not_sent, and returns the error to answer.
func (f *filer) recordNoSender(cause error) (Filing, error) {
	if err := f.Ctx.Err(); err != nil {
		return Filing{}, err
	}
	outcome := NotPosted("the process that sends it could not start: " + f.Masker.Text(cause.Error()))
	return action.Commit(f.Job, func(tx *store.Tx) (action.Plan[Filing], error) {
		return f.plan(tx, func(by ledger.Author, h *handoff.Handoff) error {
			if err := outcome.Apply(tx, by, h, f.Settings.Schedule); err != nil {
				return err
			}
			refusal := outcome.Refusal(h)
			refusal.Hint = "Nothing reached the service. If handoffd was upgraded, moved or removed, " +
				"a person must restart this host or daemon. Then file it again."
			return action.Stands(refusal)
		})
	})
}

// awaitSender answers a call whose job the sender has. txErr is how the job's
// transaction ended: one that fails in its sync has still committed.
func (f *filer) awaitSender(link *Link, job *job, txErr error) (Filing, error) {
	_ = link.Send(TransactionEnded{Failed: txErr != nil}) // a dead sender shows below
	ctx, cancel := connex.WithTimeout(f.Ctx, f.Settings.Timeout+handoff.AbandonedAfter)
	defer cancel()
	var report senderReport
	receiveErr := link.Receive(ctx, &report)

	switch {
	case !store.Committed(txErr):
		return Filing{}, txErr
	case txErr != nil && report.Outcome.NeverSent():
		failure := f.AsError(txErr)
		failure.Message = "the need was not sent: " + failure.Message
		return Filing{}, failure
	case receiveErr != nil && f.Ctx.Err() != nil:
		return Filing{}, f.stillSending(job.Ref())
	case receiveErr != nil:
		report = senderReport{Outcome: Unreported()}
	}
	out, err := action.Finish(
		f.Job,
		func(tx *store.Tx, _ ledger.Author) (Filing, error) { return f.conclude(tx, job, report) },
	)
	if report.Stored {
		link.AwaitClose(ctx) // so that the sender has let go of the file when the call returns
	}
	if _, refused := errors.AsType[*errcode.Error](err); err == nil || refused {
		return out, err
	}
	return out, withOutcome(f.Job, f.AsError(err), job, report)
}

// conclude returns the answer to a filing, and stores its outcome if the sender has not.
func (f *filer) conclude(tx *store.Tx, job *job, report senderReport) (Filing, error) {
	if !report.Stored {
		if err := job.Record(tx, report.Outcome, f.Settings.Schedule); err != nil {
			return Filing{}, err
		}
	}
	h, err := f.Find(tx, job.Ref())
	if err != nil {
		return Filing{}, err
	}
	if narrator := job.Author.Narrator; narrator != nil {
		tx.OnCommit(func() { narrator.Info("filing ended", "ref", h.Ref(), "state", string(h.State)) })
	}
	switch {
	case report.Unsynced != nil:
		return Filing{}, action.Stands(withOutcome(f.Job, report.Unsynced, job, report))
	case report.Outcome.Failure != nil && h.ID == "":
		return Filing{}, action.Stands(report.Outcome.Refusal(h))
	}
	status, err := tracking.StatusOf(f.Env, tx, h)
	if err != nil {
		return Filing{}, err
	}
	return f.answer(tx, status)
}
