package rig

import (
	"database/sql"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
)

// DBPath is where the database is.
func (r *Rig) DBPath() string { return filepath.Join(r.Home, "handoffd.db") }

// DB opens the database until the test ends, as a user's shell would, for
// holding a lock or a transaction. It never creates the file.
func (r *Rig) DB() *sql.DB {
	r.tb.Helper()
	db := r.open()
	r.tb.Cleanup(func() { _ = db.Close() })
	return db
}

func (r *Rig) open() *sql.DB {
	r.tb.Helper()
	path := url.URL{Path: "/" + strings.TrimPrefix(filepath.ToSlash(r.DBPath()), "/")}
	db, err := sql.Open("sqlite", "file://"+path.EscapedPath()+"?mode=rw&_pragma=busy_timeout(30000)")
	check(r.tb, err)
	return db
}

// Exec runs statements on a connection of its own, and returns their error.
func (r *Rig) Exec(statements string, args ...any) error {
	r.tb.Helper()
	db := r.open()
	defer db.Close()
	_, err := db.Exec(statements, args...)
	return err
}

// Strings returns a query's rows as sqlite3 prints them: columns joined by "|",
// and NULL empty. It leaves no connection open.
func (r *Rig) Strings(query string, args ...any) (lines []string) {
	r.tb.Helper()
	db := r.open()
	defer db.Close()
	rows, err := db.Query(query, args...)
	check(r.tb, err)
	defer rows.Close()
	columns, err := rows.Columns()
	check(r.tb, err)
	cells := make([]any, len(columns))
	for i := range cells {
		cells[i] = new(sql.NullString)
	}
	for rows.Next() {
		check(r.tb, rows.Scan(cells...))
		for i, cell := range cells {
			columns[i] = cell.(*sql.NullString).String
		}
		lines = append(lines, strings.Join(columns, "|"))
	}
	check(r.tb, rows.Err())
	return lines
}

// Text is Strings with the rows joined by line ends.
func (r *Rig) Text(query string, args ...any) string {
	r.tb.Helper()
	return strings.Join(r.Strings(query, args...), "\n")
}

// Int returns a query's one number.
func (r *Rig) Int(query string, args ...any) int {
	r.tb.Helper()
	n, err := strconv.Atoi(r.Text(query, args...))
	check(r.tb, err)
	return n
}
