package logbook

import (
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// VerifyInput is the input of verify_audit.
type VerifyInput struct {
	Checkpoints []string `json:"checkpoint,omitempty" range:"0,1000" each:"200" desc:"A SEQ:HASH kept elsewhere, which the log must still hold"`
	Mirror      bool     `json:"mirror,omitempty" desc:"Also use the PostgreSQL mirror's last event as a checkpoint"`

	parsed []audit.Checkpoint
}

func (in *VerifyInput) Check(*action.Env) []errcode.Problem {
	for _, text := range in.Checkpoints {
		checkpoint, err := audit.ParseCheckpoint(text)
		if err != nil {
			return []errcode.Problem{{Field: "checkpoint", Message: err.Error()}}
		}
		in.parsed = append(in.parsed, checkpoint)
	}
	return nil
}

// VerifyAudit is the capability verify_audit.
var VerifyAudit = action.Admin(action.Capability{
	Name:    "verify_audit",
	Title:   "Check that the log is intact",
	Command: "audit verify",
	Purpose: "Check the hash chain, the erasures, the saved checkpoints and any given, " +
		"and that each handoff agrees with its events.",
	Scope:   action.AllAccounts,
	Effects: action.Effects{Outside: "With mirror, it reads from PostgreSQL."},
}, runVerify)

func runVerify(c *action.Job, _ ledger.Author, in *VerifyInput) (Verification, error) {
	if in.Mirror {
		checkpoint, err := LastCheckpoint(c.Ctx, c.Store, c.Settings.Timeout)
		if err != nil {
			return Verification{}, err
		}
		in.parsed = append(in.parsed, checkpoint)
	}
	v, err := Verify(c.Ctx, c.Store, in.parsed...)
	if err != nil {
		return Verification{}, err
	}
	v.At = c.Now()
	v.Problem = c.Masker.Text(v.Problem) // a damaged row can hold anything
	v.Ref = c.Masker.Name(v.Ref)
	return action.Finish(c, func(tx *store.Tx, by ledger.Author) (Verification, error) { return v, by.Emit(tx, audit.Verified, v) })
}

// AuditCheckpoint is the capability audit_checkpoint.
var AuditCheckpoint = action.Admin(action.Capability{
	Name:    "audit_checkpoint",
	Title:   "Print the log's checkpoint",
	Command: "audit checkpoint",
	Purpose: "The last event as SEQ:HASH. Kept elsewhere, it later reveals a cut tail or a rewritten chain.",
	Scope:   action.AllAccounts,
}, runCheckpoint)

// runCheckpoint writes, so that the event named is on the disk before anyone relies on it.
func runCheckpoint(c *action.Job, _ ledger.Author, _ *struct{}) (audit.Checkpoint, error) {
	return action.Finish(c, func(tx *store.Tx, _ ledger.Author) (audit.Checkpoint, error) {
		tx.Durable()
		return tx.Head()
	})
}
