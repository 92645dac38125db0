package action

import "handoffd/store"

// Revision returns a number that grows whenever the page may have something new to show. It tells
// nothing else, so it is neither gated nor logged.
func (e *Engine) Revision() (seq int64, err error) {
	err = e.store.Read(func(tx *store.Tx) (err error) {
		seq, err = tx.LastNotable()
		return err
	})
	return seq, err
}
