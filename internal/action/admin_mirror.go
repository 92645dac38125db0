package action

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/awake"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/mirror"
	"handoffd/store"
)

const (
	mirrorVariable = "HANDOFFD_MIRROR_URL"
	mirrorEvery    = 500 * time.Millisecond // how often a follower looks at the log
	mirrorBackoff  = 15 * time.Second       // its longest wait for PostgreSQL
)

// MirrorInput is the input of mirror_audit.
type MirrorInput struct {
	Follow bool `json:"follow,omitempty" desc:"Keep copying until stopped, and wait out failures of PostgreSQL"`
	NewID  bool `json:"new_id,omitempty" desc:"After a restore: if the mirror refuses this log, copy it under a new id and keep the old copy"`
}

// Mirrored is the result of mirror_audit.
type Mirrored struct {
	LogID      string `json:"log_id"`
	PreviousID string `json:"previous_id,omitempty" desc:"Set if new_id took effect"`
	Copied     int    `json:"copied" desc:"How many events this call added"`
	Seq        int64  `json:"seq" desc:"The last event that the mirror was seen to hold"`
}

func mirrorAudit() *Capability {
	return define(Capability{
		Name: "mirror_audit", Title: "Copy the audit log into PostgreSQL", Command: "audit mirror",
		Purpose: "Copy the events that the PostgreSQL database in " + mirrorVariable + " does not hold yet, and carry erasures over.",
		Risk:    handoff.Forbidden, Scope: AllAccounts, Errors: []errcode.Code{errcode.NotConfigured, errcode.ServiceUnavailable, errcode.ServiceRejected},
		Effects: Effects{
			Changes: true, Repeats: true, Outside: "Every account's events, with their texts, go to that database.",
			Affects: "Whoever can read that database.", Undo: "Only by deleting the rows there.", Next: "The next call goes on from there.",
		},
	}, func(c *call, in *MirrorInput) (Mirrored, error) {
		m, err := c.openMirror()
		if err != nil {
			return Mirrored{}, err
		}
		defer m.Close()
		p := &copier{call: c, mirror: m}
		if err = p.catchUp(); in.NewID && errors.Is(err, mirror.ErrDiverged) {
			if err = c.write(p.rename); err == nil {
				err = p.catchUp()
			}
		}
		if in.Follow {
			err = p.follow(err)
		}
		return p.out, c.mirrorError(err, p.out.Seq)
	})
}

func (c *call) openMirror() (*mirror.Mirror, error) {
	const hint = "Set it as in postgres://USER@HOST/DATABASE, with any special character of a password percent-encoded."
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

// mirrorAnchor returns the last event that the mirror holds of this log.
func (c *call) mirrorAnchor() (head audit.Checkpoint, err error) {
	m, err := c.openMirror()
	if err != nil {
		return head, err
	}
	defer m.Close()
	id, _, err := c.logPosition()
	if err != nil {
		return head, err
	}
	if head, err = m.Head(c.ctx, id); err == nil && head.Seq == 0 {
		return head, errcode.New(errcode.NotFound, "Run `handoffd audit mirror` first, and check that "+mirrorVariable+" names the right database.",
			"the mirror holds nothing of log %s", id)
	}
	return head, c.mirrorError(err, head.Seq)
}

func (c *call) logPosition() (id string, head audit.Checkpoint, err error) {
	err = c.store.Read(func(tx *store.Tx) error {
		if id, err = tx.MirrorID(); err == nil {
			head, err = tx.Head()
		}
		return err
	})
	return id, head, err
}

func (c *call) mirrorError(err error, held int64) error {
	failure, failed := errors.AsType[*mirror.Failure](err)
	_, broken := errors.AsType[mirror.Broken](err)
	switch {
	case failed && c.ctx.Err() != nil:
		return c.ctx.Err()
	case failed && failure.Passing:
		return errcode.New(errcode.ServiceUnavailable, "Check the server and "+mirrorVariable+", then run it again. Nothing is lost.", "%s", err)
	case failed:
		return errcode.New(errcode.ServiceRejected, "Check "+mirrorVariable+" and its user's privileges, then run it again.", "%s", err)
	case broken:
		return errcode.New(errcode.ServiceRejected, "Run `handoffd audit verify`.", "%s; the mirror holds the events before it", err)
	case errors.Is(err, mirror.ErrDiverged):
		return errcode.New(errcode.ServiceRejected, "If this file was restored from a backup or copied from another machine, go on with "+
			"`handoffd audit mirror --new-id`, which keeps what the mirror holds. If not, the log was cut or rewritten: run `handoffd audit verify --mirror`.",
			"%s: its event %d is missing or different here", err, held)
	}
	return err
}

// A copier is one call of mirror_audit.
type copier struct {
	*call
	mirror *mirror.Mirror
	out    Mirrored
	level  audit.Checkpoint // the log's head when catchUp last succeeded
}

// catchUp copies at least the events that exist when it starts. With nothing new, it leaves PostgreSQL alone.
func (p *copier) catchUp() error {
	id, goal, err := p.logPosition()
	if err != nil || goal == p.level {
		return err
	}
	machine, _ := os.Hostname()
	log := mirror.Log{ID: id, Machine: cmp.Or(machine, "unknown"), From: p.store.DurableEvents}
	for p.out.LogID = id; ; {
		copied, head, err := p.mirror.Extend(p.ctx, log)
		if p.out.Copied += copied; head.Hash != "" {
			p.out.Seq = head.Seq
		}
		if err != nil {
			return err
		} else if copied == 0 || head.Seq >= goal.Seq {
			p.level = goal
			return nil
		}
	}
}

// follow goes on from an attempt that ended in err, until the call is cancelled or waiting cannot help.
func (p *copier) follow(err error) error {
	for wait, failing := mirrorEvery, false; p.ctx.Err() == nil; {
		failure, _ := errors.AsType[*mirror.Failure](err)
		switch {
		case err == nil:
			if failing {
				p.log.Info("mirroring again", "seq", p.out.Seq)
			}
			wait, failing = mirrorEvery, false
		case failure == nil || !failure.Passing:
			return err
		case failing:
			wait = min(2*wait, mirrorBackoff)
		default:
			failing = true
			p.log.Warn("cannot mirror; will keep trying", "error", err)
		}
		if awake.Sleep(p.ctx, wait) == nil {
			err = p.catchUp()
		}
	}
	return nil
}

type renameDetail struct {
	Was string `json:"was"`
	ID  string `json:"id"`
}

func (p *copier) rename(tx *store.Tx) error {
	if err := tx.RenewMirrorID(); err != nil {
		return err
	}
	id, err := tx.MirrorID()
	if p.out.PreviousID = p.out.LogID; err != nil {
		return err
	}
	return p.author().Emit(tx, audit.LogRenamed, renameDetail{p.out.PreviousID, id})
}
