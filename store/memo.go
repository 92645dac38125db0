package store

import (
	"modernc.org/sqlite"

	"handoffd/internal/audit"
)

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
