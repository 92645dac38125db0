package logbook

import (
	"context"
	_ "embed" // for the schema
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"handoffd/internal/audit"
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

// transact returns a *MirrorFailure for whatever PostgreSQL or the way to it does wrong.
func (m *Mirror) transact(ctx context.Context, fn func(context.Context, pgx.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	if m.conn == nil {
		conn, err := pgx.ConnectConfig(ctx, m.config)
		if err != nil {
			return explain(err, false)
		}
		m.conn = conn
	}
	const begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '1min'"
	err := pgx.BeginTxFunc(ctx, m.conn, pgx.TxOptions{BeginQuery: begin}, func(tx pgx.Tx) error { return fn(ctx, tx) })
	if err != nil {
		m.Close()
		return explain(err, true)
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
