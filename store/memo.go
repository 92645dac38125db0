package store

// A connection remembers its last few lookups by key, which spares a call that
// changes nothing all its queries. The memo is dropped when another connection
// commits, and by any statement of its own but a SELECT, unless that is run
// through keeping. Forgetting is thus the default, and always correct.
type memo map[lookup]any

const memoSize = 64

// A lookup names a remembered value.
type lookup struct {
	what, key, account string
	num                int64
}

// begin starts a transaction, and checks that the memo still holds.
func (c *conn) begin(statement string) error {
	if err := c.keeping(statement); err != nil {
		return err
	}
	kept, seen := c.memo, c.dataVersion
	err := c.scan("PRAGMA data_version", nil, &c.dataVersion)
	if err != nil {
		_ = c.exec("ROLLBACK")
	} else if c.dataVersion == seen {
		c.memo = kept
	}
	return err
}

// keeping is exec for a statement that changes nothing remembered.
func (c *conn) keeping(query string, args ...any) error {
	kept := c.memo
	err := c.exec(query, args...)
	if err == nil {
		c.memo = kept
	}
	return err
}

// remember returns what read returned last time, or calls it.
func remember[V any](tx *Tx, l lookup, read func(*V) error) (V, error) {
	v, ok := tx.memo[l].(V)
	if ok {
		return v, nil
	}
	err := read(&v)
	if err == nil {
		tx.note(l, v)
	}
	return v, err
}

func (c *conn) note(l lookup, v any) {
	if c.memo == nil || len(c.memo) == memoSize {
		c.memo = memo{}
	}
	c.memo[l] = v
}
