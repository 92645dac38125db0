package action

import (
	"context"
	"errors"

	"handoffd/internal/audit"
	"handoffd/internal/awake"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/sender"
	"handoffd/store"
)

// This file is the caller's side of a filing. Package sender has the other, and the order of the steps.

var (
	errWouldSend  = errors.New("the need would be sent")
	errSenderDied = errors.New("it ended before it was given the need")
)

// send has a sender file the need, and waits for the outcome.
func (c *call) send(in *FileInput) (Filing, error) {
	// This trial is always rolled back. It spares a process for a call that sends nothing.
	err := c.write(func(tx *store.Tx) error {
		if _, err := c.clearToSend(tx, in); err != nil {
			return err
		}
		return errWouldSend
	})
	if !errors.Is(err, errWouldSend) {
		return Filing{}, err
	}
	if err := c.takeRateToken(); err != nil {
		return Filing{}, err
	}
	link, err := c.startSender(c.ctx, c.own.Identity.Key)
	if err != nil {
		return Filing{}, c.recordNoSender(in, err)
	}
	defer link.Close()

	var job *sender.Job // set once the sender has it, whether or not the transaction then commits
	err = c.write(func(tx *store.Tx) error {
		h, err := c.markSending(tx, in)
		if err != nil {
			return err
		}
		job, err = c.handOver(tx, link, h)
		return err
	})
	switch {
	case errors.Is(err, errSenderDied):
		return Filing{}, c.recordNoSender(in, err)
	case job == nil:
		return Filing{}, err
	}
	return c.awaitSender(link, job, err)
}

// markSending moves the need to sending, in the same transaction as the check for
// duplicates and the use of the approval.
func (c *call) markSending(tx *store.Tx, in *FileInput) (*handoff.Handoff, error) {
	h, err := c.clearToSend(tx, in)
	if err != nil {
		return nil, err
	}
	return h, c.storeNeed(tx, h, in, handoff.Sending, audit.NeedSending)
}

// handOver gives the sender the job of filing h, whose need_sending is the newest event of tx.
func (c *call) handOver(tx *store.Tx, link *sender.Link, h *handoff.Handoff) (*sender.Job, error) {
	job, err := sender.NewJob(tx, c.author(), c.own, h)
	if err != nil {
		return nil, err
	}
	if err := link.Send(job); err != nil {
		return nil, errSenderDied
	}
	return job, nil
}

// recordNoSender stores the need as not_sent, and returns the error to answer.
func (c *call) recordNoSender(in *FileInput, cause error) error {
	if c.ctx.Err() != nil {
		return c.ctx.Err()
	}
	outcome := sender.NotPosted("the process that sends it could not start: " + c.masker.Text(cause.Error()))
	return c.commit(func(tx *store.Tx) error {
		h, err := c.markSending(tx, in)
		if err != nil {
			return err
		}
		if err := outcome.Apply(tx, c.author(), h, c.settings.Schedule); err != nil {
			return err
		}
		refusal := outcome.Refusal(h)
		refusal.Hint = "Nothing reached the service. If handoffd was upgraded, moved or removed, " +
			"a person must restart this host or daemon. Then file it again."
		return failAfterCommit{refusal}
	})
}

// awaitSender answers a call whose job the sender has. txErr is how the job's
// transaction ended: one that fails in its sync has still committed.
func (c *call) awaitSender(link *sender.Link, job *sender.Job, txErr error) (Filing, error) {
	_ = link.Send(sender.TransactionEnded{Failed: txErr != nil}) // a dead sender shows below
	ctx, cancel := awake.WithTimeout(c.ctx, c.settings.Timeout+handoff.AbandonedAfter)
	defer cancel()
	var report sender.Report
	receiveErr := link.Receive(ctx, &report)
	switch {
	case !store.Committed(txErr):
		return Filing{}, txErr
	case txErr != nil && report.Outcome.NeverSent():
		failure := c.asError(txErr)
		failure.Message = "the need was not sent: " + failure.Message
		return Filing{}, failure
	case receiveErr != nil && c.ctx.Err() != nil:
		return Filing{}, stillSending(job)
	case receiveErr != nil:
		report = sender.Report{Outcome: sender.Unreported()}
	}
	out, err := c.answerFiling(job, report)
	if report.Stored {
		link.AwaitClose(ctx) // so that the sender has let go of the file when the call returns
	}
	return out, err
}

// answerFiling logs the call, and with it the outcome if the sender has not stored that.
func (c *call) answerFiling(job *sender.Job, report sender.Report) (out Filing, err error) {
	err = c.commit(func(tx *store.Tx) error {
		if !report.Stored {
			if err := job.Record(tx, report.Outcome, c.settings.Schedule); err != nil {
				return err
			}
		}
		h, err := c.find(tx, job.Ref())
		if err != nil {
			return err
		}
		if c.narrate {
			tx.OnCommit(func() { c.log.Info("filing ended", "ref", h.Ref(), "state", string(h.State)) })
		}
		if report.Unsynced != nil {
			return failAfterCommit{c.withOutcome(report.Unsynced, job, report)}
		}
		if report.Outcome.Failure != nil && h.ID == "" {
			return failAfterCommit{report.Outcome.Refusal(h)}
		}
		out, err = c.filing(tx, h)
		return err
	})
	_, refused := errors.AsType[*errcode.Error](err)
	if err == nil || refused && c.logged {
		return out, err
	}
	return out, c.withOutcome(c.asError(err), job, report)
}

// withOutcome adds what came of the POST to a failure of the database, and puts the id where a person can find it.
func (c *call) withOutcome(failure *errcode.Error, job *sender.Job, report sender.Report) *errcode.Error {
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
		c.log.Error("a need was filed, but its id is not stored yet",
			"ref", failure.Ref, "handoff_id", failure.HandoffID)
	}
	return failure
}

func stillSending(job *sender.Job) *errcode.Error {
	ref := job.Ref()
	hint := "Its outcome will be recorded. get_handoff, or `handoffd show " + ref + "`, shows it."
	e := errcode.New(errcode.Cancelled, hint, "the call was cancelled, but %s is still being sent", ref)
	e.Ref = ref
	e.State = handoff.Sending
	return e
}

// A SenderStarter returns the link to a new sender, which is running. It keeps key
// out of the sender's arguments and environment.
type SenderStarter func(ctx context.Context, key string) (*sender.Link, error)
