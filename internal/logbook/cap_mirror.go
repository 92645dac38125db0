package logbook

import (
	"handoffd/internal/action"
	"handoffd/internal/ledger"
)

// MirrorInput is the input of mirror_audit.
type MirrorInput struct {
	Follow bool `json:"follow,omitempty" desc:"Keep copying until stopped, and wait out failures of PostgreSQL"`
	NewID  bool `json:"new_id,omitempty" desc:"After a restore: if the mirror refuses this log, copy it under a new id and keep the old copy"`
}

// MirrorAudit is the capability mirror_audit.
var MirrorAudit = action.Admin(action.Capability{
	Name:    "mirror_audit",
	Title:   "Copy the audit log into PostgreSQL",
	Command: "audit mirror",
	Purpose: "Copy the events that the PostgreSQL database in " + MirrorVariable +
		" does not hold yet, and carry erasures over.",
	Scope: action.AllAccounts,
	Effects: action.Effects{
		Changes: true,
		Outside: "Every account's events, with their texts, go to that database.",
		Affects: "Whoever can read that database.",
		Undo:    "Only by deleting the rows there.",
		Next:    "The next call goes on from there.",
	},
}, copyToMirror)

func copyToMirror(c *action.Job, by ledger.Author, in *MirrorInput) (Mirrored, error) {
	m, err := FromEnvironment(c.Settings.Timeout)
	if err != nil {
		return Mirrored{}, err
	}
	defer m.Close()
	copier := &Copier{Store: c.Store, Mirror: m, Logger: c.Log, NewID: in.NewID, Author: by}
	run := copier.Copy
	if in.Follow {
		run = copier.Follow
	}
	progress, err := run(c.Ctx)
	return progress, explainMirror(c.Ctx, err, progress.Seq)
}
