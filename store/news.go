package store

// LastChange returns the seq of the latest change to a handoff.
func (tx *Tx) LastChange(ref string) (seq int64, err error) {
	const query = `SELECT coalesce(max(seq), 0) FROM audit_events INDEXED BY audit_changes_by_ref
		WHERE ref = ? AND kind <> 'call'`
	err = tx.scan(query, []any{ref}, &seq)
	return seq, err
}

// Shown returns the seq up to which a reader has been shown a handoff's changes, or 0.
func (tx *Tx) Shown(ref, reader string) (seq int64, err error) {
	err = tx.scan("SELECT seq FROM shown WHERE ref = ? AND reader = ?", []any{ref, reader}, &seq)
	return seq, err
}

// SetShown records that a reader has been shown a handoff's changes up to seq. It never goes back.
func (tx *Tx) SetShown(ref, reader string, seq int64) error {
	const query = `INSERT INTO shown VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET seq = excluded.seq WHERE excluded.seq > seq`
	return tx.exec(query, ref, reader, seq)
}

// ForgetShown drops every reader's place in a handoff, once it has no unread news.
func (tx *Tx) ForgetShown(ref string) error { return tx.exec("DELETE FROM shown WHERE ref = ?", ref) }
