// Package mirror keeps copies of audit logs in PostgreSQL.
//
// Its guarantees:
//
//   - A batch of events commits together with the erasures that it announces,
//     under a lock on the log's row. The last event held is the only cursor, so
//     any number of copiers, stopped at any point, leave no gap and no duplicate.
//   - Only events that extend the chain held are stored.
//   - No error quotes any part of the URL.
package mirror

import (
	"context"
	_ "embed" // for the schema
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
)

//go:embed schema.sql
var schema string

// patience bounds one transaction, and so how long a stalled copier can hold up another.
const patience = time.Minute

// A Mirror is one database. It connects when needed, and again after a failure.
type Mirror struct {
	config *pgx.ConnConfig
	conn   *pgx.Conn
}

// New reads a URL or a keyword/value string. The timeout is for connecting, unless that has its own.
func New(url string, timeout time.Duration) (*Mirror, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, ErrBadURL
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = timeout
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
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

// transact returns a *Failure for whatever PostgreSQL or the way to it does wrong.
func (m *Mirror) transact(ctx context.Context, fn func(context.Context, pgx.Tx) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if m.conn == nil {
		if m.conn, err = pgx.ConnectConfig(ctx, m.config); err != nil {
			return explain(err, false)
		}
	}
	begin := pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '1min'"}
	if err = pgx.BeginTxFunc(ctx, m.conn, begin, func(tx pgx.Tx) error { return fn(ctx, tx) }); err != nil {
		m.Close()
		return explain(err, true)
	}
	return nil
}

func installed(ctx context.Context, tx pgx.Tx) (is bool, err error) {
	err = tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables
		WHERE tablename = 'handoffd_events' AND schemaname = ANY (current_schemas(false)))`).Scan(&is)
	return is, err
}

// install leaves existing tables alone, so that a machine's role need not own them.
func install(ctx context.Context, tx pgx.Tx) error {
	// The second look finds the tables of whoever had the lock first.
	for _, step := range []string{"SELECT pg_advisory_xact_lock(hashtext('handoffd'))", schema} {
		if is, err := installed(ctx, tx); err != nil || is {
			return err
		}
		if _, err := tx.Exec(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func last(ctx context.Context, tx pgx.Tx, log string) (audit.Checkpoint, error) {
	head := audit.Checkpoint{Hash: audit.Genesis}
	err := tx.QueryRow(ctx, "SELECT seq, hash FROM handoffd_events WHERE log_id = $1 ORDER BY seq DESC LIMIT 1", log).Scan(&head.Seq, &head.Hash)
	if errors.Is(err, pgx.ErrNoRows) {
		return head, nil
	}
	return head, err
}

// Head returns the last event held of a log, or seq 0 if there is none. It writes nothing.
func (m *Mirror) Head(ctx context.Context, log string) (head audit.Checkpoint, err error) {
	err = m.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		is, err := installed(ctx, tx)
		if is {
			head, err = last(ctx, tx, log)
		}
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
// Its error is ErrDiverged, a Broken, a *Failure, or that of log.From.
func (m *Mirror) Extend(ctx context.Context, log Log) (copied int, head audit.Checkpoint, err error) {
	var refusal error
	err = m.transact(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		if head, err = lock(ctx, tx, log); err != nil {
			return err
		}
		var events []audit.Event
		if events, refusal = log.after(head); refusal != nil || len(events) == 0 {
			return refusal
		}
		newest := &events[len(events)-1]
		copied, head = len(events), audit.Checkpoint{Seq: newest.Seq, Hash: newest.Hash}
		return insert(ctx, tx, log.ID, events)
	})
	if refusal != nil {
		return 0, head, refusal
	} else if err != nil {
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
		ON CONFLICT (id) DO UPDATE SET machine = excluded.machine, mirrored_at = excluded.mirrored_at`, log.ID, log.Machine)
	if err != nil {
		return head, err
	}
	return last(ctx, tx, log.ID)
}

// after returns the next events that chain on to head. A broken one is reported once it comes first.
func (log Log) after(head audit.Checkpoint) ([]audit.Event, error) {
	events, err := log.From(head.Seq)
	if err != nil {
		return nil, err
	}
	if head.Seq > 0 {
		if len(events) == 0 || events[0].Seq != head.Seq || events[0].Hash != head.Hash {
			return nil, ErrDiverged
		}
		events = events[1:]
	}
	for i := range events {
		if e := &events[i]; e.Seq == head.Seq+1 && e.Hash == e.Sum(head.Hash, e.DetailDigest()) {
			head = audit.Checkpoint{Seq: e.Seq, Hash: e.Hash}
		} else if i == 0 {
			return nil, Broken(head.Seq + 1)
		} else {
			return events[:i], nil
		}
	}
	return events, nil
}

func insert(ctx context.Context, tx pgx.Tx, log string, events []audit.Event) error {
	var erased []int64
	columns := []string{
		"log_id", "seq", "at", "kind", "action", "actor", "via", "session", "account",
		"ref", "risk", "approval", "outcome", "duration_ms", "detail", "hash",
	}
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"handoffd_events"}, columns, pgx.CopyFromSlice(len(events), func(i int) ([]any, error) {
		e := &events[i]
		if e.Kind == audit.Erased {
			for _, seq := range gjson.GetBytes(e.Detail, "seqs").Array() {
				erased = append(erased, seq.Int())
			}
		}
		return []any{
			log, e.Seq, string(e.At), string(e.Kind), e.Action, e.Actor, e.Via, e.Session, e.Account,
			e.Ref, e.Risk, e.Approval, e.Outcome, e.DurationMS, string(e.Detail), e.Hash,
		}, nil
	}))
	if err != nil || erased == nil {
		return err
	}
	// By hash, which also reaches the copies made under the log's earlier ids.
	_, err = tx.Exec(ctx, `UPDATE handoffd_events
		SET detail = '{"erased":"' || encode(sha256(convert_to(detail, 'UTF8')), 'hex') || '"}'
		WHERE hash = ANY (ARRAY(SELECT hash FROM handoffd_events WHERE log_id = $1 AND seq = ANY ($2)))
		AND detail !~ '^\{"erased":"[0-9a-f]{64}"\}$'`, log, erased)
	return err
}
