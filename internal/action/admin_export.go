package action

import (
	"errors"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/proof"
	"handoffd/store"
)

// ExportInput is the input of export_audit.
type ExportInput struct {
	EventFilter
	Format string `json:"format,omitempty" is:"lower" enum:"jsonl csv" desc:"JSON lines by default. One of:"`
}

// Exported is the result of export_audit, whose events go to Request.Stream.
type Exported struct {
	Events int64 `json:"events"`
}

type exportDetail struct {
	UpTo int64 `json:"up_to"`
}

func exportAudit() *Capability {
	return define(Capability{
		Name:    "export_audit",
		Title:   "Write the log as JSON lines or CSV",
		Command: "audit export",
		Purpose: "The selected events, oldest first, each with what it takes to recompute its hash.",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: reads(false),
		Errors:  []errcode.Code{errcode.NotFound},
	}, runExport)
}

func runExport(c *call, in *ExportInput) (Exported, error) {
	var filter store.EventFilter
	// The export is on record before its first byte leaves, even if the process then dies.
	err := c.write(func(tx *store.Tx) error {
		head, err := tx.Head()
		if err != nil {
			return err
		}
		filter, err = in.resolve(c, tx)
		if err != nil {
			return err
		}
		filter.Before = head.Seq + 1
		return c.author().EmitAbout(tx, "", "", audit.Exported, exportDetail{UpTo: head.Seq})
	})
	if err != nil {
		return Exported{}, err
	}
	count, err := proof.Export(c.ctx, c.store, c.Stream, filter, proof.Format(in.Format))
	if unwritten, ok := errors.AsType[*proof.OutputError](err); ok {
		const hint = "Check where the output goes, and export again."
		return Exported{}, errcode.New(errcode.Cancelled, hint, "%s", c.masker.Text(unwritten.Error()))
	}
	return Exported{Events: count}, err
}
