package logbook

import (
	"cmp"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// ExportInput is the input of export_audit.
type ExportInput struct {
	EventFilter
	Format string `json:"format,omitempty" is:"lower" enum:"jsonl csv" desc:"JSON lines by default. One of:"`
}

// ExportAudit is the capability export_audit.
var ExportAudit = action.Admin(action.Capability{
	Name:    "export_audit",
	Title:   "Write the log as JSON lines or CSV",
	Command: "audit export",
	Purpose: "The selected events, oldest first, each with what it takes to recompute its hash.",
	Scope:   action.AllAccounts,
}, runExport)

func runExport(c *action.Job, _ ledger.Author, in *ExportInput) (out Exported, err error) {
	var filter store.EventFilter
	// The export is on record before its first byte leaves, even if the process then dies.
	err = c.Record(func(tx *store.Tx, by ledger.Author) (err error) {
		filter, err = in.resolve(c.Env, tx)
		head, headErr := tx.Head()
		filter.Before = head.Seq + 1
		return cmp.Or(err, headErr, by.Emit(tx, audit.Exported, map[string]int64{"up_to": head.Seq}))
	})
	if err == nil {
		out.Events, err = Export(c.Ctx, c.Store, c.Stream, filter, Format(in.Format))
	}
	return out, err
}

// Exported is the result of export_audit, whose events go to Request.Stream.
type Exported struct {
	Events int64 `json:"events"`
}
