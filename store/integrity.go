package store

import "fmt"

// Damage reads the whole file and describes the first flaw in its structure, if there is one.
func (tx *Tx) Damage() (flaw string, err error) {
	err = tx.scan("PRAGMA quick_check(1)", nil, &flaw)
	if flaw == "ok" {
		return "", err
	}
	return flaw, err
}

// checkIntegrity compares every table of an attached store with its indexes.
func (s *Store) checkIntegrity() error {
	var flaw string
	if err := s.conn.scan("PRAGMA integrity_check(1)", nil, &flaw); err != nil {
		return err
	}
	if flaw == "ok" {
		return nil
	}
	return fmt.Errorf("it is damaged: %s", flaw)
}
