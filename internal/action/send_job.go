package action

import (
	"context"

	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

// A filingJob is a caller's first message to its sender: one attempt to file one need.
type filingJob struct {
	Num     int64
	SentAt  null.Time
	Sending audit.Checkpoint // the attempt's need_sending, which exists only if its transaction committed
	Body    []byte

	Identity config.Identity
	Key      store.Key

	// What the sender's events say, as the caller's own would:
	Action     string
	Actor      string
	Via        Via
	Session    string
	Risk       handoff.Risk
	ApprovalID string
}

// transactionEnded is a caller's second and last message. A sender does not depend on it.
type transactionEnded struct{ Failed bool }

// A filingReport is a sender's one message to its caller.
type filingReport struct {
	Outcome  postOutcome
	Stored   bool   // if not, the sender is still trying
	Unsynced *Error // set if it is stored, but may not be on the disk
}

func (c *call) newFilingJob(tx *store.Tx, h *handoff.Handoff) (*filingJob, error) {
	sending, err := tx.Head()
	if err != nil {
		return nil, err
	}
	body, err := rawjson.Marshal(h.Need)
	if err != nil {
		return nil, err
	}
	job := &filingJob{
		Num: h.Num, SentAt: h.SentAt, Sending: sending, Body: body,
		Identity: c.own.Identity, Key: c.own.Key,
		Action: c.Name, Actor: c.Actor, Via: c.Via, Session: c.session, Risk: c.risk,
	}
	if c.approval != nil {
		job.ApprovalID = c.approval.ID
	}
	return job, nil
}

// callFor returns a call that stands in for the job's caller, on an engine of its own.
func (job *filingJob) callFor(ctx context.Context, o Options) *call {
	e := New(o)
	e.session = job.Session
	e.masker.Add(job.Identity.Key)
	c := &call{
		Engine:  e,
		Request: Request{Name: job.Action, Caller: Caller{Actor: job.Actor, Via: job.Via}},
		ctx:     ctx,
		own:     credential{Identity: job.Identity, Key: job.Key},
		risk:    job.Risk,
		cleared: true,
	}
	if job.ApprovalID != "" {
		c.approval = &handoff.Approval{ID: job.ApprovalID}
	}
	return c
}

// handoff returns the job's need, or nil unless this very attempt has committed.
// The hash tells it from another that took its place after a rollback.
func (job *filingJob) handoff(tx *store.Tx) (*handoff.Handoff, error) {
	event, err := tx.Event(job.Sending.Seq)
	if err != nil || event == nil || event.Hash != job.Sending.Hash {
		return nil, err
	}
	return tx.Handoff(job.Num)
}
