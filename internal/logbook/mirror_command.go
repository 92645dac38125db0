package logbook

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/store"
)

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
