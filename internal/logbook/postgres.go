package logbook

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed" // for the schema
	"encoding/json"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/store"
)

// This file keeps copies of audit logs in PostgreSQL.
//
// Its guarantees:
//
//   - A batch of events commits together with the erasures that it announces,
//     under a lock on the log's row. The last event held is the only cursor, so
//     any number of copiers, stopped at any point, leave no gap and no duplicate.
//   - Only events that extend the chain held are stored.
//   - No lock, setting or prepared statement outlives a transaction, so a pooler
//     may give each one another server connection.
//   - No error quotes any part of the URL.

//go:embed mirror.sql
var schema string

// transactionTimeout bounds one transaction, and so how long a stalled copier can hold up another.
const transactionTimeout = time.Minute

// A Mirror is one database. It connects when needed, and again after a failure.
type Mirror struct {
	config *pgx.ConnConfig
	conn   *pgx.Conn
}

// MirrorVariable is the environment variable that names the mirror.
const MirrorVariable = "HANDOFFD_MIRROR_URL"

// openMirror reads a URL or a keyword/value string. The timeout is for connecting, unless that has its own.
func openMirror(timeout time.Duration) (*Mirror, error) {
	const hint = "Set it as in postgres://USER@HOST/DATABASE, with any special character of a password percent-encoded."
	url := strings.TrimSpace(os.Getenv(MirrorVariable))
	config, err := pgx.ParseConfig(url)
	switch {
	case url == "":
		return nil, errcode.New(errcode.NotConfigured, hint, "%s is not set", MirrorVariable)
	case err != nil: // which quotes its input
		return nil, errcode.New(errcode.NotConfigured, hint,
			"%s is not a PostgreSQL URL or keyword/value string, or names a file that cannot be read", MirrorVariable)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, timeout)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // which prepares no named statement
	return &Mirror{config: config}, nil
}

// Close drops the connection, if there is one.
func (m *Mirror) Close() {
	if m.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = m.conn.Close(ctx)
		m.conn = nil
	}
}

// transact explains whatever PostgreSQL or the way to it does wrong.
func (m *Mirror) transact(parent context.Context, fn func(context.Context, pgx.Tx) error) error {
	ctx, cancel := context.WithTimeout(parent, transactionTimeout)
	defer cancel()
	if m.conn == nil {
		conn, err := pgx.ConnectConfig(ctx, m.config)
		if err != nil {
			return cmp.Or(parent.Err(), explain(err, false))
		}
		m.conn = conn
	}
	const begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '1min'"
	err := pgx.BeginTxFunc(ctx, m.conn, pgx.TxOptions{BeginQuery: begin}, func(tx pgx.Tx) error { return fn(ctx, tx) })
	if err != nil {
		m.Close()
		return cmp.Or(parent.Err(), explain(err, true))
	}
	return nil
}

func hasTables(ctx context.Context, tx pgx.Tx) (bool, error) {
	const query = `SELECT EXISTS (SELECT FROM pg_tables
		WHERE tablename = 'handoffd_events' AND schemaname = ANY (current_schemas(false)))`
	var exists bool
	err := tx.QueryRow(ctx, query).Scan(&exists)
	return exists, err
}

// install leaves existing tables alone, so that a machine's role need not own them.
func install(ctx context.Context, tx pgx.Tx) error {
	if err := execUnlessInstalled(ctx, tx, "SELECT pg_advisory_xact_lock(hashtext('handoffd'))"); err != nil {
		return err
	}
	// Whoever had the lock first may have made the tables meanwhile.
	return execUnlessInstalled(ctx, tx, schema)
}

func execUnlessInstalled(ctx context.Context, tx pgx.Tx, statement string) error {
	installed, err := hasTables(ctx, tx)
	if err != nil {
		return err
	}
	if installed {
		return nil
	}
	_, err = tx.Exec(ctx, statement)
	return err
}

func lastHeld(ctx context.Context, tx pgx.Tx, logID string) (audit.Checkpoint, error) {
	const query = "SELECT seq, hash FROM handoffd_events WHERE log_id = $1 ORDER BY seq DESC LIMIT 1"
	head := audit.Checkpoint{Hash: audit.Genesis}
	err := tx.QueryRow(ctx, query, logID).Scan(&head.Seq, &head.Hash)
	if errors.Is(err, pgx.ErrNoRows) {
		return head, nil
	}
	return head, err
}

// Head returns the last event held of a log, or seq 0 if there is none. It writes nothing.
func (m *Mirror) Head(ctx context.Context, logID string) (head audit.Checkpoint, err error) {
	err = m.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		installed, err := hasTables(ctx, tx)
		if err != nil {
			return err
		}
		if !installed {
			return nil
		}
		head, err = lastHeld(ctx, tx, logID)
		return err
	})
	return head, err
}

// A Log is the source of a copy.
type Log struct {
	ID, Machine string
	// From returns a batch of events in order, starting at seq.
	From func(seq int64) ([]audit.Event, error)
}

// Extend copies one batch, and returns its length and the last event now held.
func (m *Mirror) Extend(ctx context.Context, log Log) (copied int, head audit.Checkpoint, err error) {
	err = m.transact(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		head, err = lock(ctx, tx, log)
		if err != nil {
			return err
		}
		events, err := log.after(head)
		if len(events) == 0 {
			return err
		}
		copied = len(events)
		newest := events[copied-1]
		head = audit.Checkpoint{Seq: newest.Seq, Hash: newest.Hash}
		if err := insert(ctx, tx, log.ID, events); err != nil {
			return err
		}
		return erase(ctx, tx, log.ID, erasedSeqs(events))
	})
	if err != nil {
		return 0, audit.Checkpoint{}, err
	}
	return copied, head, nil
}

// lock waits for the log's other copiers, and returns how far they got.
func lock(ctx context.Context, tx pgx.Tx, log Log) (head audit.Checkpoint, err error) {
	if err := install(ctx, tx); err != nil {
		return head, err
	}
	_, err = tx.Exec(ctx, `INSERT INTO handoffd_logs VALUES ($1, $2, now())
		ON CONFLICT (id) DO UPDATE SET machine = excluded.machine, mirrored_at = excluded.mirrored_at`,
		log.ID, log.Machine)
	if err != nil {
		return head, err
	}
	return lastHeld(ctx, tx, log.ID)
}

// after returns the next events that chain on to head. A broken one is reported once it comes first.
func (log Log) after(head audit.Checkpoint) ([]audit.Event, error) {
	events, err := log.From(head.Seq)
	if err != nil {
		return nil, err
	}
	if head.Seq > 0 {
		if len(events) == 0 || events[0].Seq != head.Seq || events[0].Hash != head.Hash {
			return nil, errDiverged
		}
		events = events[1:]
	}
	for i, e := range events {
		intact := e.Seq == head.Seq+1 && e.Hash == e.Sum(head.Hash, e.DetailDigest())
		if !intact && i == 0 {
			return nil, errcode.New(errcode.ServiceRejected, "Run `handoffd audit verify`.",
				"the hash chain is broken at seq %d; the mirror holds the events before it", head.Seq+1)
		}
		if !intact {
			return events[:i], nil
		}
		head = audit.Checkpoint{Seq: e.Seq, Hash: e.Hash}
	}
	return events, nil
}

func insert(ctx context.Context, tx pgx.Tx, logID string, events []audit.Event) error {
	columns := []string{
		"log_id", "seq", "at", "kind", "action", "actor", "via", "session", "account",
		"ref", "risk", "approval", "outcome", "duration_ms", "detail", "hash",
	}
	rows := pgx.CopyFromSlice(len(events), func(i int) ([]any, error) {
		e := &events[i]
		return []any{
			logID, e.Seq, string(e.At), string(e.Kind), e.Action, e.Actor, e.Via, e.Session, e.Account,
			e.Ref, e.Risk, e.Approval, e.Outcome, e.DurationMS, string(e.Detail), e.Hash,
		}, nil
	})
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"handoffd_events"}, columns, rows)
	return err
}

// erasedSeqs returns the seqs whose erasure these events announce.
func erasedSeqs(events []audit.Event) []int64 {
	var seqs []int64
	for _, e := range events {
		if e.Kind != audit.Erased {
			continue
		}
		var detail struct {
			Seqs []int64 `json:"seqs"`
		}
		_ = json.Unmarshal(e.Detail, &detail) // a detail of any other shape announces nothing
		seqs = append(seqs, detail.Seqs...)
	}
	return seqs
}

// erase replaces the details of those events with their tombstones.
func erase(ctx context.Context, tx pgx.Tx, logID string, seqs []int64) error {
	if len(seqs) == 0 {
		return nil
	}
	// By hash, which also reaches the copies made under the log's earlier ids.
	_, err := tx.Exec(ctx, `UPDATE handoffd_events
		SET detail = '{"erased":"' || encode(sha256(convert_to(detail, 'UTF8')), 'hex') || '"}'
		WHERE hash = ANY (ARRAY(SELECT hash FROM handoffd_events WHERE log_id = $1 AND seq = ANY ($2)))
		AND detail !~ '^\{"erased":"[0-9a-f]{64}"\}$'`, logID, seqs)
	return err
}

var errDiverged = errcode.New(errcode.ServiceRejected,
	"If this file was restored from a backup or copied from another machine, go on with "+
		"`handoffd audit mirror --new-id`, which keeps what the mirror holds. "+
		"If not, the log was cut or rewritten: run `handoffd audit verify --mirror`.",
	"this log no longer extends what the mirror holds: the last event there is missing or different here")

// explain passes on the server's words only once connected. Before that, they
// and pgx's quote hosts, users and databases, where a mistyped URL puts its password.
func explain(err error, connected bool) error {
	const tryAgain = "Check the server and " + MirrorVariable + ", then run it again. Nothing is lost."
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case errors.As(err, new(*errcode.Error)), errors.As(err, new(*store.Error)): // it is the log's, not the mirror's
		return err
	case !refused:
		return errcode.New(errcode.ServiceUnavailable, tryAgain, "the mirror cannot be reached: %s", whyUnreachable(err))
	}
	class := refusal.Code[:min(2, len(refusal.Code))]
	if !connected {
		refusal.Message = whyNotConnected(class)
	}
	e := errcode.New(
		errcode.ServiceUnavailable,
		tryAgain,
		"the mirror refused: %s (SQLSTATE %s)",
		refusal.Message,
		refusal.Code,
	)
	if !slices.Contains(temporaryClasses, class) {
		e.Code = errcode.ServiceRejected
		e.Hint = "Check " + MirrorVariable + " and its user's privileges, then run it again."
	}
	return e
}

func whyUnreachable(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host name was not found"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted"
	}
	// The error lists each attempt, and by default one without TLS follows. Only the last says why it ended.
	if strings.HasSuffix(err.Error(), "server refused TLS connection") {
		return "it does not offer the TLS that sslmode asks for"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if pgconn.Timeout(err) || errors.Is(err, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	return "the connection failed"
}

// temporaryClasses are the SQLSTATE classes of connections, read-only
// standbys, deadlocks, resources, locks, restarts and I/O.
var temporaryClasses = []string{"08", "25", "40", "53", "55", "57", "58"}

func whyNotConnected(class string) string {
	switch class {
	case "28":
		return "it does not accept this user and password from here"
	case "3D":
		return "the database does not exist"
	case "42":
		return "the user may not connect, or the URL has an unknown parameter"
	case "53":
		return "it has too many connections, or lacks other resources"
	case "57":
		return "it is starting or stopping"
	default:
		return "it will not connect; a pooler says no more than that of a wrong user, password or database"
	}
}
