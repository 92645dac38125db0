package action

import (
	"context"
	"time"

	"handoffd/internal/handoff"
	"handoffd/internal/sender"
	"handoffd/store"
)

const (
	// lookEvery is how often a sender looks for the commit of a caller that is silent, as a suspended one is.
	lookEvery = 100 * time.Millisecond

	// A sender tries to store an outcome for an hour or more.
	storeRetries    = 3600
	storeRetryPause = time.Second
)

// Send is the life of a sender: it takes one job from link, makes the POST and
// records the outcome. The end of ctx only stops it from retrying that record,
// since the reply is the only chance to learn the id.
func Send(ctx context.Context, o Options, link *sender.Link) {
	uncancelled := context.WithoutCancel(ctx)
	_ = o.Store.Peek(nothing) // opens the file while the caller commits; a failure comes again below
	var job filingJob
	if err := link.Receive(uncancelled, &job); err != nil {
		return // the caller has died, or found that there is nothing to send
	}
	c := job.callFor(uncancelled, o)
	caller := followCaller(uncancelled, link)

	h, err := c.awaitCommit(&job, caller)
	if err == nil && h == nil {
		_ = link.Send(filingReport{Outcome: notPosted("it was never stored")})
		return
	}
	var outcome postOutcome
	switch {
	case err != nil:
		outcome = notPosted(c.masker.Text(err.Error()))
	case caller.failed():
		outcome = notPosted("it could not be stored safely")
	case h.State != handoff.Sending: // a person may have filed it again by now
		outcome = notPosted("it had been given up for lost before its turn came")
	default:
		outcome = c.post(&job)
	}
	outcome.CallerGone = isClosed(caller.gone)

	record := func(tx *store.Tx) error { return c.recordOutcome(tx, &job, outcome) }
	err = c.store.Insist(record)
	report := filingReport{Outcome: outcome, Stored: committed(err)}
	if report.Stored {
		report.Unsynced = c.asError(err)
	}
	_ = link.Send(report) // the caller may have gone
	for retry := 0; !committed(err) && retry < storeRetries; retry++ {
		if err := pause(ctx, storeRetryPause); err != nil {
			return
		}
		err = c.store.Insist(record)
	}
}

// awaitCommit returns the job's need once the caller has committed it, or nil if the caller never will.
func (c *call) awaitCommit(job *filingJob, caller *callerState) (h *handoff.Handoff, err error) {
	for {
		select {
		case <-caller.ended:
		case <-time.After(lookEvery):
		}
		final := isClosed(caller.ended) // asked before the read, so that the read sees how it ended
		err = c.store.Peek(func(tx *store.Tx) (err error) {
			h, err = job.handoff(tx)
			return err
		})
		if final || h != nil {
			return h, err
		}
	}
}

// post first gets need_sending to the disk, which a caller that died after its commit has not done.
func (c *call) post(job *filingJob) postOutcome {
	if err := c.store.Sync(); err != nil {
		return notPosted(c.masker.Text(err.Error()))
	}
	receipt, failure := c.client.File(c.ctx, job.Identity, job.Body)
	return postOutcome{Receipt: receipt, Failure: failure}
}

// A callerState is what a sender has heard from its caller since the job.
type callerState struct {
	ended   chan struct{}    // closed when its transaction is over, as it also is at its death
	message transactionEnded // set before ended is closed
	gone    chan struct{}    // closed when it no longer waits
}

func followCaller(ctx context.Context, link *sender.Link) *callerState {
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
