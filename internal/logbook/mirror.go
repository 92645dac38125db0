package logbook

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/poller"
	"handoffd/store"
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
	m, err := openMirror(c.Settings.Timeout)
	if err != nil {
		return Mirrored{}, err
	}
	defer m.Close()
	copier := &Copier{Store: c.Store, Mirror: m, Logger: c.Log, Author: by}
	err = copier.catchUp(c.Ctx)
	// Only the first attempt may take a new id: a log that diverges while it is followed is an error.
	if in.NewID && errors.Is(err, errDiverged) {
		if err = c.Store.Write(copier.renewID); err == nil {
			err = copier.catchUp(c.Ctx)
		}
	}
	if in.Follow {
		err = copier.follow(c.Ctx, err)
	}
	return copier.progress, err
}

// LastCheckpoint returns the last event that the mirror in MirrorVariable holds of the log in db.
func LastCheckpoint(ctx context.Context, db *store.Store, timeout time.Duration) (head audit.Checkpoint, err error) {
	m, err := openMirror(timeout)
	if err != nil {
		return head, err
	}
	defer m.Close()
	id, _, err := Position(db)
	if err != nil {
		return head, err
	}
	head, err = m.Head(ctx, id)
	if err == nil && head.Seq == 0 {
		const hint = "Run `handoffd audit mirror` first, and check that " + MirrorVariable +
			" names the right database."
		return head, errcode.New(errcode.NotFound, hint, "the mirror holds nothing of log %s", id)
	}
	return head, err
}

const (
	followInterval = 500 * time.Millisecond // how often a follower looks at the log
	longestBackoff = 15 * time.Second       // its longest wait for PostgreSQL
)

// Mirrored is what a Copier has done.
type Mirrored struct {
	LogID      string `json:"log_id"`
	PreviousID string `json:"previous_id,omitempty" desc:"Set if new_id took effect"`
	Copied     int    `json:"copied" desc:"How many events this call added"`
	Seq        int64  `json:"seq" desc:"The last event that the mirror was seen to hold"`
}

// A Copier copies one store's log into a mirror.
type Copier struct {
	Store  *store.Store
	Mirror *Mirror
	Logger *slog.Logger // is told when following fails, and when it recovers

	Author ledger.Author

	progress Mirrored
	caughtUp audit.Checkpoint // the log's head when catchUp last succeeded
}

// follow goes on from an attempt that ended with err, until ctx ends. It waits out every failure that may pass.
func (c *Copier) follow(ctx context.Context, err error) error {
	wait := followInterval
	wasFailing := false
	for ctx.Err() == nil {
		failure, failing := errors.AsType[*errcode.Error](err)
		switch {
		case err != nil && (!failing || failure.Code != errcode.ServiceUnavailable):
			return err
		case failing && wasFailing:
			wait = min(2*wait, longestBackoff)
		case failing:
			c.Logger.Warn("cannot mirror; will keep trying", "error", err)
		case wasFailing:
			c.Logger.Info("mirroring again", "seq", c.progress.Seq)
			wait = followInterval
		}
		wasFailing = failing
		if err := poller.Sleep(ctx, wait); err != nil {
			break
		}
		err = c.catchUp(ctx)
	}
	return nil
}

// catchUp copies up to the log's present head. With nothing new, it leaves PostgreSQL alone.
func (c *Copier) catchUp(ctx context.Context) error {
	id, goal, err := Position(c.Store)
	if err != nil {
		return err
	}
	if goal == c.caughtUp {
		return nil
	}
	c.progress.LogID = id
	machine, _ := os.Hostname() // it is only a label
	log := Log{ID: id, Machine: machine, From: c.Store.DurableEvents}
	for {
		copied, head, err := c.Mirror.Extend(ctx, log)
		if err != nil {
			return err
		}
		c.progress.Copied += copied
		c.progress.Seq = head.Seq
		if copied == 0 || head.Seq >= goal.Seq {
			c.caughtUp = goal
			return nil
		}
	}
}

type renameDetail struct {
	Was string `json:"was"`
	ID  string `json:"id"`
}

func (c *Copier) renewID(tx *store.Tx) error {
	if err := tx.RenewMirrorID(); err != nil {
		return err
	}
	id, err := tx.MirrorID()
	if err != nil {
		return err
	}
	c.progress.PreviousID = c.progress.LogID
	return c.Author.Emit(tx, audit.LogRenamed, renameDetail{Was: c.progress.PreviousID, ID: id})
}

// Position returns the id under which a mirror keeps the store's log, and that log's head.
func Position(db *store.Store) (id string, head audit.Checkpoint, err error) {
	err = db.Read(func(tx *store.Tx) (err error) {
		id, err = tx.MirrorID()
		if err != nil {
			return err
		}
		head, err = tx.Head()
		return err
	})
	return id, head, err
}
