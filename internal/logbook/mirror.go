package logbook

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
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

// MirrorVariable is the environment variable that names the mirror.
const MirrorVariable = "HANDOFFD_MIRROR_URL"

// FromEnvironment returns the mirror that MirrorVariable names.
func FromEnvironment(timeout time.Duration) (*Mirror, error) {
	const hint = "Set it as in postgres://USER@HOST/DATABASE, " +
		"with any special character of a password percent-encoded."
	url := strings.TrimSpace(os.Getenv(MirrorVariable))
	if url == "" {
		return nil, errcode.New(errcode.NotConfigured, hint, "%s is not set", MirrorVariable)
	}
	m, err := New(url, timeout)
	if err != nil {
		return nil, errcode.New(errcode.NotConfigured, hint, "%s %s", MirrorVariable, err)
	}
	return m, nil
}

// LastCheckpoint returns the last event that the mirror in MirrorVariable holds of the log in db.
func LastCheckpoint(ctx context.Context, db *store.Store, timeout time.Duration) (head audit.Checkpoint, err error) {
	m, err := FromEnvironment(timeout)
	if err != nil {
		return head, err
	}
	defer m.Close()
	id, _, err := Position(db)
	if err != nil {
		return head, err
	}
	head, err = m.Head(ctx, id)
	if err != nil {
		return head, explainMirror(ctx, err, head.Seq)
	}
	if head.Seq == 0 {
		const hint = "Run `handoffd audit mirror` first, and check that " + MirrorVariable +
			" names the right database."
		return head, errcode.New(errcode.NotFound, hint, "the mirror holds nothing of log %s", id)
	}
	return head, nil
}

// explainMirror gives the mirror's errors a code and a hint. held is the last seq that the mirror holds.
func explainMirror(ctx context.Context, err error, held int64) error {
	failure, failed := errors.AsType[*MirrorFailure](err)
	_, broken := errors.AsType[Broken](err)
	switch {
	case failed && ctx.Err() != nil:
		return ctx.Err()
	case failed && failure.Temporary:
		const hint = "Check the server and " + MirrorVariable + ", then run it again. Nothing is lost."
		return errcode.New(errcode.ServiceUnavailable, hint, "%s", err)
	case failed:
		const hint = "Check " + MirrorVariable + " and its user's privileges, then run it again."
		return errcode.New(errcode.ServiceRejected, hint, "%s", err)
	case broken:
		const hint = "Run `handoffd audit verify`."
		return errcode.New(errcode.ServiceRejected, hint, "%s; the mirror holds the events before it", err)
	case errors.Is(err, ErrDiverged):
		const hint = "If this file was restored from a backup or copied from another machine, go on with " +
			"`handoffd audit mirror --new-id`, which keeps what the mirror holds. " +
			"If not, the log was cut or rewritten: run `handoffd audit verify --mirror`."
		return errcode.New(errcode.ServiceRejected, hint, "%s: its event %d is missing or different here", err, held)
	}
	return err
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
		if err := poller.Sleep(ctx, wait); err != nil {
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
