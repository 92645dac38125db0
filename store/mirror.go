package store

import "handoffd/internal/audit"

// MirrorID returns the id under which a mirror keeps this log.
func (tx *Tx) MirrorID() (id string, err error) {
	err = tx.scan("SELECT id FROM audit_log", nil, &id)
	return id, err
}

// RenewMirrorID gives the log a new id.
func (tx *Tx) RenewMirrorID() error {
	return tx.exec("UPDATE audit_log SET id = lower(hex(randomblob(16)))")
}

// DurableEvents returns a batch of events from seq on, read in one short
// transaction. They are on the disk by then: a copy of an event that a power
// cut then took from the log would look like tampering.
func (s *Store) DurableEvents(seq int64) ([]audit.Event, error) {
	var events []audit.Event
	err := s.Read(func(tx *Tx) (err error) {
		events, _, err = tx.EventBatch(EventFilter{After: seq - 1})
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := s.sync(); err != nil {
		return nil, s.fail(err)
	}
	return events, nil
}
