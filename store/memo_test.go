package store

import (
	"errors"
	"path/filepath"
	"testing"

	"handoffd/internal/audit"
)

// storeWithAccount returns a store whose account "a" has no unread handoffs.
func storeWithAccount(t *testing.T) *Store {
	t.Helper()
	s := New(filepath.Join(t.TempDir(), "handoffd.db"))
	t.Cleanup(func() { _ = s.Close() })
	err := s.Write(func(tx *Tx) error { return tx.SaveAccount(Account{ID: "a", CreatedAt: "t"}) })
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func checkUnread(t *testing.T, tx *Tx, want int) {
	t.Helper()
	got, err := tx.Unread("a")
	if err != nil || got != want {
		t.Errorf("%d unread (%v), want %d", got, err, want)
	}
}

func TestTheMemoSeesAChangeHoweverItIsMade(t *testing.T) {
	changes := map[string]func(*Tx) error{
		"by a statement": func(tx *Tx) error { return tx.exec("UPDATE accounts SET unread = 1") },
		"by a query that returns rows": func(tx *Tx) error {
			return tx.scan("WITH n (v) AS (SELECT 1) UPDATE accounts SET unread = v FROM n RETURNING id", nil, new(""))
		},
		"after a SELECT": func(tx *Tx) error { return tx.exec("SELECT 1; UPDATE accounts SET unread = 1") },
		"by a trigger on the log": func(tx *Tx) error {
			err := tx.exec("CREATE TRIGGER t AFTER INSERT ON audit_events BEGIN UPDATE accounts SET unread = 1; END")
			if err != nil {
				return err
			}
			return appending(audit.Call)(tx)
		},
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			s := storeWithAccount(t)
			refused := errors.New("refused")
			changeAndRefuse := func(tx *Tx) error {
				checkUnread(t, tx, 0)
				if err := change(tx); err != nil {
					return err
				}
				checkUnread(t, tx, 1)
				return refused
			}
			if err := s.Write(changeAndRefuse); !errors.Is(err, refused) {
				t.Fatal(err)
			}
			// As one job of a group, it is rolled back to a savepoint.
			err := s.Write(func(tx *Tx) error {
				err := tx.runInSavepoint(&job{fn: changeAndRefuse})
				checkUnread(t, tx, 0)
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestLoggingACallKeepsTheMemo(t *testing.T) {
	s := storeWithAccount(t)
	reads := 0
	for range 3 {
		err := s.Peek(func(tx *Tx) error {
			_, err := remember(tx, lookup{what: "test"}, func(*int) error {
				reads++
				return nil
			})
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		if err := s.Log(appending(audit.Call)); err != nil {
			t.Fatal(err)
		}
	}
	if reads != 1 {
		t.Errorf("the value was read %d times, want 1", reads)
	}
}
