package store

// AwaitThread makes the server with this session the one that the project's next OfferThread is for.
func (tx *Tx) AwaitThread(project, session string) error {
	return tx.exec("INSERT OR REPLACE INTO codex_threads VALUES (?, ?, NULL)", project, session)
}

// OfferThread gives a conversation's id to the project's newest server, unless that has one.
func (tx *Tx) OfferThread(project, thread string) error {
	return tx.exec("UPDATE codex_threads SET thread = ? WHERE project = ? AND thread IS NULL", thread, project)
}

// OfferedThread returns the id that was given to the server with this session, or "".
func (tx *Tx) OfferedThread(session string) (thread string, err error) {
	const query = "SELECT coalesce((SELECT thread FROM codex_threads WHERE session = ?), '')"
	err = tx.scan(query, []any{session}, &thread)
	return thread, err
}
