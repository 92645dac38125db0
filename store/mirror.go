package store

import (
	"errors"

	"handoffd/internal/audit"
)

const (
	batchEvents = 2000
	batchBytes  = 4 << 20
)

var errBatchFull = errors.New("the batch is full")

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
func (s *Store) DurableEvents(seq int64) (events []audit.Event, err error) {
	size := 0
	err = s.Read(func(tx *Tx) error {
		return tx.EachEvent(EventFilter{After: seq - 1}, func(e *audit.Event) error {
			if len(events) == batchEvents || size > batchBytes {
				return errBatchFull
			}
			events, size = append(events, *e), size+len(e.Detail)
			return nil
		})
	})
	if err != nil && !errors.Is(err, errBatchFull) {
		return nil, err
	}
	if err := s.sync(); err != nil {
		return nil, s.fail(err)
	}
	return events, nil
}
