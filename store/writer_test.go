package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

func open(t *testing.T, path string) *store.Store {
	s := store.New(path)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func call(actor string) *audit.Event {
	return &audit.Event{At: null.At(time.Now()), Kind: audit.Call, Actor: null.Text(actor), Detail: []byte("{}")}
}

func TestWritersShareOneChainAndARefusedJobFailsAlone(t *testing.T) {
	folder := "a #1? 100%"
	if runtime.GOOS == "windows" { // where no name has a question mark
		folder = "a #1 100%"
	}
	path := filepath.Join(t.TempDir(), folder, "handoffd.db")
	stores := []*store.Store{open(t, path), open(t, path), open(t, path)}
	refused := errors.New("refused")
	var writers sync.WaitGroup
	for i := range 300 {
		writers.Go(func() {
			err := stores[i%3].Write(func(tx *store.Tx) error {
				switch err := tx.Append(call(fmt.Sprint(i % 5))); i % 5 {
				case 0:
					return refused
				case 1:
					panic("a bug")
				default:
					return err
				}
			})
			if errors.Is(err, refused) != (i%5 == 0) || (err == nil) != (i%5 > 1) {
				t.Errorf("job %d: %v", i, err)
			}
		})
	}
	writers.Wait()
	head := audit.Checkpoint{Hash: audit.Genesis}
	must(t, stores[0].Read(func(tx *store.Tx) error {
		return tx.EachEvent(store.EventFilter{}, func(e *audit.Event) error {
			if e.Seq != head.Seq+1 || e.Hash != e.Sum(head.Hash, audit.Digest(e.Detail)) || e.Actor < "2" {
				t.Errorf("after %v comes %+v", head, e)
			}
			head = audit.Checkpoint{Seq: e.Seq, Hash: e.Hash}
			return nil
		})
	}))
	if head.Seq != 180 {
		t.Errorf("the log has %d events, want 180", head.Seq)
	}
}

func TestClosingSavesACheckpointAndKeepsFilesPrivate(t *testing.T) {
	s, e := open(t, filepath.Join(t.TempDir(), "home", "handoffd.db")), call("a")
	must(t, s.Log(func(tx *store.Tx) error { return tx.Append(e) }))
	must(t, s.Close())
	saved, err := os.ReadFile(s.CheckpointsPath())
	if must(t, err); strings.TrimSpace(string(saved)) != "1:"+e.Hash {
		t.Errorf("saved %q", saved)
	}
	for path, want := range map[string]os.FileMode{s.Path(): 0o600, s.CheckpointsPath(): 0o600, filepath.Dir(s.Path()): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want && runtime.GOOS != "windows" {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	if err := s.Log(func(*store.Tx) error { return nil }); err == nil {
		t.Error("a closed store took a write")
	}
}

func TestNothingIsWrittenToAFileThatWasMovedAway(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be moved")
	}
	s := open(t, filepath.Join(t.TempDir(), "handoffd.db"))
	write := func() error { return s.Log(func(tx *store.Tx) error { return tx.Append(call("a")) }) }
	must(t, write())
	must(t, os.Rename(s.Path(), s.Path()+".old"))
	if err := write(); err == nil || !strings.Contains(err.Error(), "moved") {
		t.Errorf("got %v", err)
	}
	must(t, os.Rename(s.Path()+".old", s.Path()))
	must(t, write())
}

func TestAStoreNeverAnswersFromAnOutdatedMemo(t *testing.T) {
	path, rng := filepath.Join(t.TempDir(), "handoffd.db"), rand.New(rand.NewPCG(3, 4))
	stores, refused := []*store.Store{open(t, path), open(t, path)}, errors.New("refused")
	want := handoff.Handoff{Account: "a", State: handoff.Pending, CreatedAt: "t"}
	must(t, stores[0].Write(func(tx *store.Tx) error {
		return errors.Join(tx.SaveAccount(store.Account{ID: "a", CreatedAt: "t"}), tx.Insert(&want))
	}))
	for step := range 2000 {
		s, next, rollBack := stores[min(1, rng.IntN(4))], want, rng.IntN(4) == 0
		if rng.IntN(3) == 0 {
			next.Unread = !next.Unread
		} else {
			next.CheckedAt = null.Time(fmt.Sprint(step))
		}
		check := func(tx *store.Tx, want handoff.Handoff) {
			h, err := tx.Find("a", "h1")
			unread, _ := tx.Unread("a")
			if must(t, err); !reflect.DeepEqual(*h, want) || (unread == 1) != want.Unread {
				t.Fatalf("step %d: got %+v and %d unread, want %+v", step, *h, unread, want)
			}
		}
		read := func(tx *store.Tx) error { check(tx, want); return nil }
		switch rng.IntN(3) {
		case 0:
			must(t, s.Peek(read))
		case 1:
			must(t, s.Read(read))
		default:
			err := s.Write(func(tx *store.Tx) error {
				check(tx, want)
				must(t, errors.Join(tx.Update(&want, &next), tx.Append(call("a"))))
				if check(tx, next); rollBack {
					return refused
				}
				want = next
				return nil
			})
			if !errors.Is(err, refused) {
				must(t, err)
			}
		}
	}
}
