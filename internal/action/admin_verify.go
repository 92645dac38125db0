package action

import (
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/mirror"
	"handoffd/internal/proof"
	"handoffd/store"
)

// VerifyInput is the input of verify_audit.
type VerifyInput struct {
	Checkpoints []string `json:"checkpoint,omitempty" range:"0,1000" each:"200" desc:"A SEQ:HASH kept elsewhere, which the log must still hold"`
	Mirror      bool     `json:"mirror,omitempty" desc:"Also use the PostgreSQL mirror's last event as a checkpoint"`

	parsed []audit.Checkpoint
}

func (in *VerifyInput) check(*call) []errcode.Problem {
	for _, text := range in.Checkpoints {
		checkpoint, err := audit.ParseCheckpoint(text)
		if err != nil {
			return []errcode.Problem{{Field: "checkpoint", Message: err.Error()}}
		}
		in.parsed = append(in.parsed, checkpoint)
	}
	return nil
}

func verifyAudit() *Capability {
	effects := reads(false)
	effects.Outside = "With mirror, it reads from PostgreSQL."
	return define(Capability{
		Name:    "verify_audit",
		Title:   "Check that the log is intact",
		Command: "audit verify",
		Purpose: "Check the hash chain, the erasures, the saved checkpoints and any given, " +
			"and that each handoff agrees with its events.",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: effects,
		Errors: []errcode.Code{
			errcode.NotConfigured, errcode.NotFound, errcode.ServiceUnavailable, errcode.ServiceRejected,
		},
	}, runVerify)
}

func runVerify(c *call, in *VerifyInput) (proof.Verification, error) {
	options := proof.VerifyOptions{Now: c.now(), Checkpoints: in.parsed, Progress: c.Progress}
	if in.Mirror {
		checkpoint, err := mirror.LastCheckpoint(c.ctx, c.store, c.settings.Timeout)
		if err != nil {
			return proof.Verification{}, err
		}
		options.Checkpoints = append(options.Checkpoints, checkpoint)
	}
	v, err := proof.Verify(c.ctx, c.store, options)
	if err != nil {
		return proof.Verification{}, err
	}
	v.Problem = c.masker.Text(v.Problem) // a damaged row can hold anything
	v.Ref = c.masker.Name(v.Ref)
	err = c.commit(func(tx *store.Tx) error { return c.author().Emit(tx, audit.Verified, v) })
	return v, err
}

// LastVerification returns what verify_audit last found, or nil. Like a feed, it is not logged.
func (e *Engine) LastVerification() (last *proof.Verification, err error) {
	err = e.store.Read(func(tx *store.Tx) (err error) {
		last, err = proof.Last(tx)
		return err
	})
	return last, err
}

func auditCheckpoint() *Capability {
	return define(Capability{
		Name:    "audit_checkpoint",
		Title:   "Print the log's checkpoint",
		Command: "audit checkpoint",
		Purpose: "The last event as SEQ:HASH. Kept elsewhere, it later reveals a cut tail or a rewritten chain.",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: reads(false),
	}, runCheckpoint)
}

func runCheckpoint(c *call, _ *struct{}) (audit.Checkpoint, error) {
	var head audit.Checkpoint
	// This is a write, so that the event named is on the disk before anyone relies on it.
	err := c.commit(func(tx *store.Tx) (err error) {
		tx.Durable()
		head, err = tx.Head()
		return err
	})
	return head, err
}
