package action

import (
	"errors"
	"os"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/mirror"
)

const mirrorVariable = "HANDOFFD_MIRROR_URL"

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
		Purpose: "Copy the events that the PostgreSQL database in " + mirrorVariable +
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
	m, err := c.openMirror()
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
	return progress, c.mirrorError(err, progress.Seq)
}

func (c *call) openMirror() (*mirror.Mirror, error) {
	const hint = "Set it as in postgres://USER@HOST/DATABASE, " +
		"with any special character of a password percent-encoded."
	url := strings.TrimSpace(os.Getenv(mirrorVariable))
	if url == "" {
		return nil, errcode.New(errcode.NotConfigured, hint, "%s is not set", mirrorVariable)
	}
	m, err := mirror.New(url, c.settings.Timeout)
	if err != nil {
		return nil, errcode.New(errcode.NotConfigured, hint, "%s %s", mirrorVariable, err)
	}
	return m, nil
}

// mirrorCheckpoint returns the last event that the mirror holds of this log.
func (c *call) mirrorCheckpoint() (head audit.Checkpoint, err error) {
	m, err := c.openMirror()
	if err != nil {
		return head, err
	}
	defer m.Close()
	id, _, err := mirror.Position(c.store)
	if err != nil {
		return head, err
	}
	head, err = m.Head(c.ctx, id)
	if err != nil {
		return head, c.mirrorError(err, head.Seq)
	}
	if head.Seq == 0 {
		const hint = "Run `handoffd audit mirror` first, and check that " + mirrorVariable +
			" names the right database."
		return head, errcode.New(errcode.NotFound, hint, "the mirror holds nothing of log %s", id)
	}
	return head, nil
}

// mirrorError gives the mirror's errors a code and a hint. held is the last seq that the mirror holds.
func (c *call) mirrorError(err error, held int64) error {
	failure, failed := errors.AsType[*mirror.Failure](err)
	_, broken := errors.AsType[mirror.Broken](err)
	switch {
	case failed && c.ctx.Err() != nil:
		return c.ctx.Err()
	case failed && failure.Temporary:
		const hint = "Check the server and " + mirrorVariable + ", then run it again. Nothing is lost."
		return errcode.New(errcode.ServiceUnavailable, hint, "%s", err)
	case failed:
		const hint = "Check " + mirrorVariable + " and its user's privileges, then run it again."
		return errcode.New(errcode.ServiceRejected, hint, "%s", err)
	case broken:
		const hint = "Run `handoffd audit verify`."
		return errcode.New(errcode.ServiceRejected, hint, "%s; the mirror holds the events before it", err)
	case errors.Is(err, mirror.ErrDiverged):
		const hint = "If this file was restored from a backup or copied from another machine, go on with " +
			"`handoffd audit mirror --new-id`, which keeps what the mirror holds. " +
			"If not, the log was cut or rewritten: run `handoffd audit verify --mirror`."
		return errcode.New(errcode.ServiceRejected, hint, "%s: its event %d is missing or different here", err, held)
	}
	return err
}
