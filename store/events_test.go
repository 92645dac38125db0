package store

import (
	"testing"

	"handoffd/internal/audit"
)

func TestAValueOfTheWrongTypeHidesNoEvent(t *testing.T) {
	s := storeWithAccount(t)
	err := s.Write(func(tx *Tx) error {
		return tx.exec(`INSERT INTO audit_events (seq, at, kind, actor, duration_ms, detail, hash)
			VALUES (1, 't', 'call', x'6162', 'slow', '{}', 'h'), (2, 't', 'call', NULL, 7, '{}', 'h')`)
	})
	if err != nil {
		t.Fatal(err)
	}
	var page []audit.Event
	err = s.Read(func(tx *Tx) (err error) {
		page, err = tx.Events(EventFilter{}, 10)
		return err
	})
	if err != nil || len(page) != 2 {
		t.Fatalf("got %+v, %v", page, err)
	}
	if *page[0].DurationMS != 7 || page[1].DurationMS != nil || page[1].Actor != "ab" {
		t.Errorf("got %+v", page)
	}
}

func TestBatchesAreBoundedAndCoverTheLogOnce(t *testing.T) {
	s := storeWithAccount(t)
	const total = batchEvents + 40
	err := s.Write(func(tx *Tx) error {
		for i := range total {
			e := audit.Event{At: "t", Kind: audit.Call, Detail: []byte("{}")}
			if i >= batchEvents {
				e.Detail = make([]byte, audit.MaxDetail)
			}
			if err := tx.Append(&e); err != nil {
				return err
			}
		}
		var f EventFilter
		for i, want := range []int{batchEvents, 16, 16, 8} {
			events, more, err := tx.EventBatch(f)
			if err != nil {
				return err
			}
			if len(events) != want || events[0].Seq != f.After+1 || more != (i < 3) {
				t.Errorf("batch %d has %d events from %d, and more is %v", i, len(events), events[0].Seq, more)
			}
			f.After = events[len(events)-1].Seq
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
