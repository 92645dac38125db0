package action

import (
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/mirror"
)

// MirrorInput is the input of mirror_audit.
type MirrorInput struct {
	Follow bool `json:"follow,omitempty" desc:"Keep copying until stopped, and wait out failures of PostgreSQL"`
	NewID  bool `json:"new_id,omitempty" desc:"After a restore: if the mirror refuses this log, copy it under a new id and keep the old copy"`
}

// Mirrored is the result of mirror_audit.
type Mirrored = mirror.Progress

func mirrorAudit() *Capability {
	return define(Capability{
		Name:    "mirror_audit",
		Title:   "Copy the audit log into PostgreSQL",
		Command: "audit mirror",
		Purpose: "Copy the events that the PostgreSQL database in " + mirror.URLVariable +
			" does not hold yet, and carry erasures over.",
		Risk:   handoff.Forbidden,
		Scope:  AllAccounts,
		Errors: []errcode.Code{errcode.NotConfigured, errcode.ServiceUnavailable, errcode.ServiceRejected},
		Effects: Effects{
			Changes: true,
			Repeats: true,
			Outside: "Every account's events, with their texts, go to that database.",
			Affects: "Whoever can read that database.",
			Undo:    "Only by deleting the rows there.",
			Next:    "The next call goes on from there.",
		},
	}, copyToMirror)
}

func copyToMirror(c *call, in *MirrorInput) (Mirrored, error) {
	m, err := mirror.FromEnvironment(c.settings.Timeout)
	if err != nil {
		return Mirrored{}, err
	}
	defer m.Close()
	copier := &mirror.Copier{Store: c.store, Mirror: m, Logger: c.log, NewID: in.NewID, Author: c.author()}
	run := copier.Copy
	if in.Follow {
		run = copier.Follow
	}
	progress, err := run(c.ctx)
	return progress, mirror.Explain(c.ctx, err, progress.Seq)
}
