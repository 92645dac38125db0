package logbook

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/awake"
	"handoffd/internal/ledger"
	"handoffd/store"
)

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

	// NewID lets a log that has diverged from its copy go on under a new id, which Author logs.
	// It applies to the first attempt only: a log that diverges while it is followed is an error.
	NewID  bool
	Author ledger.Author

	progress Mirrored
	caughtUp audit.Checkpoint // the log's head when catchUp last succeeded
}

// Copy copies at least the events that exist when it starts.
// Its error is ErrDiverged, a Broken, a *MirrorFailure, or the store's.
func (c *Copier) Copy(ctx context.Context) (Mirrored, error) {
	err := c.firstAttempt(ctx)
	return c.progress, err
}

// Follow is Copy until ctx ends, which is no error. It waits out every failure that may pass.
func (c *Copier) Follow(ctx context.Context) (Mirrored, error) {
	err := c.firstAttempt(ctx)
	wait := followInterval
	wasFailing := false
	for ctx.Err() == nil {
		failing := err != nil
		switch {
		case failing && !isTemporary(err):
			return c.progress, err
		case failing && wasFailing:
			wait = min(2*wait, longestBackoff)
		case failing:
			c.Logger.Warn("cannot mirror; will keep trying", "error", err)
		case wasFailing:
			c.Logger.Info("mirroring again", "seq", c.progress.Seq)
			wait = followInterval
		}
		wasFailing = failing
		if err := awake.Sleep(ctx, wait); err != nil {
			break
		}
		err = c.catchUp(ctx)
	}
	return c.progress, nil
}

func (c *Copier) firstAttempt(ctx context.Context) error {
	err := c.catchUp(ctx)
	if !c.NewID || !errors.Is(err, ErrDiverged) {
		return err
	}
	if err := c.Store.Write(c.renewID); err != nil {
		return err
	}
	return c.catchUp(ctx)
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
	log := Log{ID: id, Machine: machineName(), From: c.Store.DurableEvents}
	for {
		copied, head, err := c.Mirror.Extend(ctx, log)
		c.progress.Copied += copied
		if head.Hash != "" { // PostgreSQL answered
			c.progress.Seq = head.Seq
		}
		if err != nil {
			return err
		}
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

func machineName() string {
	name, err := os.Hostname()
	if err != nil || name == "" {
		return "unknown"
	}
	return name
}
