package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"math"
	"strings"

	"modernc.org/sqlite"

	"handoffd/internal/audit"
)

// A conn is one connection with its prepared statements. Its errors are all *Error.
type conn struct {
	store *Store
	sql   *sql.Conn
	stmts map[string]*sql.Stmt
	memo  memo
}

func (s *Store) newConn() (*conn, error) {
	if err := s.checkInPlace(); err != nil {
		return nil, err
	}
	pooled, err := s.db.Conn(context.Background())
	if err != nil {
		return nil, s.fail(err)
	}
	c := &conn{store: s, sql: pooled, stmts: map[string]*sql.Stmt{}}
	err = pooled.Raw(func(driverConn any) error {
		driverConn.(sqlite.HookRegisterer).RegisterPreUpdateHook(c.memo.rowChanging)
		return nil
	})
	if err != nil {
		c.close()
		return nil, s.fail(err)
	}
	return c, nil
}

func (c *conn) close() {
	if c == nil {
		return
	}
	c.closeStatements()
	_ = c.sql.Close()
}

func (c *conn) prepare(query string) (*sql.Stmt, error) {
	if stmt, ok := c.stmts[query]; ok {
		return stmt, nil
	}
	stmt, err := c.sql.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, c.store.fail(err)
	}
	c.stmts[query] = stmt
	return stmt, nil
}

func (c *conn) exec(query string, args ...any) error {
	stmt, err := c.prepare(query)
	if err != nil {
		return err
	}
	_, err = stmt.Exec(args...)
	return c.store.fail(err)
}

// scan reads one row into dest, and leaves dest alone if there is none.
func (c *conn) scan(query string, args []any, dest ...any) error {
	stmt, err := c.prepare(query)
	if err != nil {
		return err
	}
	err = stmt.QueryRow(args...).Scan(dest...)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return c.store.fail(err)
}

// each scans every row into dest and calls fn, whose error it returns as it is.
func (c *conn) each(query string, args, dest []any, fn func() error) error {
	stmt, err := c.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return c.store.fail(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return c.store.fail(err)
		}
		if err := fn(); err != nil {
			return err
		}
	}
	return c.store.fail(rows.Err())
}

// begin starts a transaction with the given form of BEGIN.
func (c *conn) begin(statement string) error {
	if err := c.exec(statement); err != nil {
		return err
	}
	var dataVersion int64
	if err := c.scan("PRAGMA data_version", nil, &dataVersion); err != nil {
		c.rollback()
		return err
	}
	c.memo.began(dataVersion)
	return nil
}

// rollback ends the transaction. After some errors SQLite has already done so.
func (c *conn) rollback() {
	c.memo.rolledBack()
	_ = c.exec("ROLLBACK")
}

// rollbackTo undoes what was done since the savepoint.
func (c *conn) rollbackTo(savepoint string) error {
	c.memo.rolledBack()
	return c.exec("ROLLBACK TO " + savepoint)
}

func (c *conn) read(fn func(*Tx) error) error {
	if err := c.store.checkInPlace(); err != nil {
		return err
	}
	if err := c.begin("BEGIN"); err != nil {
		return err
	}
	defer c.rollback()
	return fn(&Tx{conn: c})
}

// discard closes a connection whose settings were changed, so that the pool cannot hand it out again.
func (c *conn) discard() {
	c.closeStatements()
	_ = c.sql.Raw(func(any) error { return driver.ErrBadConn })
}

func (c *conn) closeStatements() {
	for _, stmt := range c.stmts {
		_ = stmt.Close()
	}
}

// collect returns every row as a T; fields says where in a T the columns go.
func collect[T any](tx *Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	var row, zero T
	all := []T{}
	err := tx.each(query, args, fields(&row), func() error {
		all = append(all, row)
		row = zero
		return nil
	})
	return all, err
}

// one returns the first of what collect returned, or nil.
func one[T any](all []T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, nil
	}
	return &all[0], nil
}

// alone is the fields function for a row of one column.
func alone[T any](v *T) []any { return []any{v} }

// conditions builds a WHERE clause from fixed fragments; values are always bound.
type conditions struct {
	terms []string
	args  []any
}

func (w *conditions) add(when bool, term string, args ...any) {
	if when {
		w.terms = append(w.terms, term)
		w.args = append(w.args, args...)
	}
}

func (w *conditions) String() string {
	if len(w.terms) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.terms, " AND ")
}

func placeholders(n int) string { return strings.Repeat("?, ", n-1) + "?" }

// NoLimit is the limit with which a query selects every row.
const NoLimit = math.MaxInt32

const memoSize = 64

// A memo holds a connection's last few lookups by key, so that a call that only adds to the log
// runs no other query. SQLite decides when it is out of date, so no statement has to take care:
//
//   - It tells the memo of each row that this connection changes, by any statement or trigger.
//   - Its data_version, read as each transaction begins, shows that another connection has committed.
//   - A rollback after any change empties the memo.
type memo struct {
	values map[lookup]any    // never read from audit_events
	head   *audit.Checkpoint // the log's head as this connection last committed it, or nil

	dataVersion int64
	uncommitted bool // the open transaction has changed a row
}

// A lookup names a remembered value.
type lookup struct {
	what    string
	key     string
	account string
	num     int64
}

func (m *memo) forget() {
	m.values = nil
	m.head = nil
}

// rowChanging is the connection's pre-update hook.
func (m *memo) rowChanging(change sqlite.SQLitePreUpdateData) {
	m.uncommitted = true
	m.head = nil
	if change.TableName != "audit_events" {
		m.values = nil
	}
}

func (m *memo) began(dataVersion int64) {
	if dataVersion != m.dataVersion {
		m.forget()
	}
	m.dataVersion = dataVersion
	m.uncommitted = false
}

func (m *memo) rolledBack() {
	if m.uncommitted {
		m.forget()
	}
}

// remember returns the value that read filled in last time, or calls it. read must not look at audit_events.
func remember[V any](tx *Tx, l lookup, read func(*V) error) (V, error) {
	m := &tx.memo
	value, ok := m.values[l].(V)
	if ok {
		return value, nil
	}
	if err := read(&value); err != nil {
		return value, err
	}
	if m.values == nil || len(m.values) == memoSize {
		m.values = map[lookup]any{}
	}
	m.values[l] = value
	return value, nil
}
