package store

import "handoffd/internal/handoff"

// Local is what people and agents add to a handoff. None of it is ever sent.
type Local struct {
	Notes  handoff.Notes
	Labels []string
}

// Local returns a handoff's notes and labels.
func (tx *Tx) Local(num int64) (l Local, err error) {
	err = tx.scan("SELECT text, last_from FROM notes WHERE id = ?", []any{num}, &l.Notes.Text, &l.Notes.LastFrom)
	if err != nil {
		return l, err
	}
	l.Labels, err = tx.Labels(num)
	return l, err
}

// Labels returns a handoff's labels in order.
func (tx *Tx) Labels(num int64) ([]string, error) {
	return collect(tx, alone[string], "SELECT label FROM labels WHERE id = ? ORDER BY label", num)
}

// SetLocal replaces a handoff's notes and labels.
func (tx *Tx) SetLocal(h *handoff.Handoff, l Local) error {
	err := tx.exec("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", h.Num, string(l.Notes.Text), l.Notes.LastFrom)
	if err != nil {
		return err
	}
	if err := tx.exec("DELETE FROM labels WHERE id = ?", h.Num); err != nil {
		return err
	}
	if err := tx.exec("INSERT INTO labels SELECT ?, value FROM json_each(?)", h.Num, (*list)(&l.Labels)); err != nil {
		return err
	}
	return tx.index(h)
}

// Checks returns the latest check of each criterion that has one.
func (tx *Tx) Checks(ref string) ([]handoff.Check, error) {
	const query = "SELECT criterion, passed, actor, at, evidence FROM checks WHERE ref = ? ORDER BY criterion"
	return collect(tx, checkFields, query, ref)
}

func checkFields(c *handoff.Check) []any {
	return []any{&c.Criterion, &c.Passed, &c.Actor, &c.At, &c.Evidence}
}

// SetCheck makes c the latest check of its criterion.
func (tx *Tx) SetCheck(ref string, c handoff.Check) error {
	const query = "INSERT OR REPLACE INTO checks VALUES (?, ?, ?, ?, ?, ?)"
	return tx.exec(query, ref, c.Criterion, c.Passed, c.Actor, c.At, c.Evidence)
}

// ReplaceChecks makes checks all that a handoff has.
func (tx *Tx) ReplaceChecks(ref string, checks []handoff.Check) error {
	if err := tx.exec("DELETE FROM checks WHERE ref = ?", ref); err != nil {
		return err
	}
	for _, check := range checks {
		if err := tx.SetCheck(ref, check); err != nil {
			return err
		}
	}
	return nil
}
