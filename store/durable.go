package store

// Sync gets every commit so far to the disk, those of other processes included.
func (s *Store) Sync() error {
	if err := s.open(); err != nil {
		return err
	}
	return s.fail(syncData(s.wal))
}
