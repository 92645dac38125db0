package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// A conn is one connection with its prepared statements. Its errors are all *Error.
type conn struct {
	store *Store
	sql   *sql.Conn
	stmts map[string]*sql.Stmt

	memo        memo
	dataVersion int64
}

func (s *Store) newConn() (*conn, error) {
	if err := s.checkInPlace(); err != nil {
		return nil, err
	}
	c, err := s.db.Conn(context.Background())
	if err != nil {
		return nil, s.fail(err)
	}
	return &conn{store: s, sql: c, stmts: map[string]*sql.Stmt{}}, nil
}

func (c *conn) close() {
	if c == nil {
		return
	}
	for _, stmt := range c.stmts {
		_ = stmt.Close()
	}
	_ = c.sql.Close()
}

func (c *conn) prepare(query string) (stmt *sql.Stmt, err error) {
	if !strings.HasPrefix(query, "SELECT") {
		c.memo = nil
	}
	if stmt = c.stmts[query]; stmt == nil {
		if stmt, err = c.sql.PrepareContext(context.Background(), query); err == nil {
			c.stmts[query] = stmt
		}
	}
	return stmt, c.store.fail(err)
}

func (c *conn) exec(query string, args ...any) error {
	stmt, err := c.prepare(query)
	if err == nil {
		_, err = stmt.Exec(args...)
	}
	return c.store.fail(err)
}

// scan reads one row into dest, and leaves dest alone if there is none.
func (c *conn) scan(query string, args []any, dest ...any) error {
	stmt, err := c.prepare(query)
	if err == nil {
		if err = stmt.QueryRow(args...).Scan(dest...); errors.Is(err, sql.ErrNoRows) {
			return nil
		}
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

func (c *conn) read(fn func(*Tx) error) error {
	if err := c.store.checkInPlace(); err != nil {
		return err
	}
	if err := c.begin("BEGIN"); err != nil {
		return err
	}
	defer func() { _ = c.keeping("ROLLBACK") }()
	return fn(&Tx{conn: c})
}

// collect returns every row as a T; fields says where in a T the columns go.
func collect[T any](tx *Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	var row, zero T
	all := []T{}
	err := tx.each(query, args, fields(&row), func() error {
		all, row = append(all, row), zero
		return nil
	})
	return all, err
}

// one returns the first of what collect returned, or nil.
func one[T any](all []T, err error) (*T, error) {
	if err != nil || len(all) == 0 {
		return nil, err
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
		w.terms, w.args = append(w.terms, term), append(w.args, args...)
	}
}

func (w *conditions) String() string {
	return " WHERE " + strings.Join(append(w.terms[:len(w.terms):len(w.terms)], "1"), " AND ")
}

func placeholders(n int) string { return strings.Repeat("?, ", n-1) + "?" }
