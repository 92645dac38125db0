package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"handoffd/internal/audit"
)

func appending(kind audit.Kind) func(*Tx) error {
	return func(tx *Tx) error { return tx.Append(&audit.Event{At: "t", Kind: kind, Detail: []byte("{}")}) }
}

// failingDisk returns an open store whose syncs fail until repair is called.
func failingDisk(t *testing.T) (s *Store, repair func()) {
	s = New(filepath.Join(t.TempDir(), "handoffd.db"))
	t.Cleanup(func() { _ = s.Close() })
	if err := s.open(); err != nil {
		t.Fatal(err)
	}
	if err := s.wal.Close(); err != nil {
		t.Fatal(err)
	}
	return s, func() {
		wal, err := os.OpenFile(s.wal.Name(), os.O_RDWR, 0)
		if err != nil {
			t.Fatal(err)
		}
		s.syncMu.Lock()
		defer s.syncMu.Unlock()
		s.wal = wal
	}
}

func checkEventCount(t *testing.T, s *Store, want int64) {
	t.Helper()
	var head audit.Checkpoint
	err := s.Read(func(tx *Tx) (err error) {
		head, err = tx.Head()
		return err
	})
	if err != nil || head.Seq != want {
		t.Errorf("the log has %d events (%v), want %d", head.Seq, err, want)
	}
}

func TestAChangeThatWasNotSyncedSaysSoAndNoLaterSyncClearsIt(t *testing.T) {
	s, repair := failingDisk(t)
	if err := s.Write(appending(audit.Updated)); !errors.Is(err, ErrUnsynced) {
		t.Fatalf("Write: %v", err)
	}
	checkEventCount(t, s, 1)
	repair()
	if err := s.Write(appending(audit.Updated)); err == nil || errors.Is(err, ErrUnsynced) {
		t.Errorf("a later Write: %v", err)
	}
	checkEventCount(t, s, 1)
	if err := s.WritePatiently(appending(audit.NeedFiled)); !errors.Is(err, ErrUnsynced) {
		t.Errorf("WritePatiently: %v", err)
	}
	checkEventCount(t, s, 2)
	if _, err := s.DurableEvents(1); err == nil {
		t.Error("the events were called durable")
	}
}

func TestAFailedBackgroundSyncSurfaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, repair := failingDisk(t)
		if err := s.Log(appending(audit.Call)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(syncDelay) // of the bubble's clock
		synctest.Wait()
		repair()
		if err := s.Log(appending(audit.Call)); !errors.Is(err, errEarlierUnsynced) {
			t.Errorf("the next Log: %v", err)
		}
		if err := s.Close(); !errors.Is(err, errEarlierUnsynced) {
			t.Errorf("Close: %v", err)
		}
		saved, err := os.ReadFile(s.CheckpointsPath())
		if len(saved) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("saved the checkpoint %q (%v)", saved, err)
		}
	})
}
