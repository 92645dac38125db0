package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"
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
