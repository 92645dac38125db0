package logbook_test

import (
	"errors"
	"testing"

	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/internal/logbook"
	"handoffd/internal/null"
	"handoffd/store"
)

func erase(db *store.Store, o logbook.EraseOptions) (logbook.Erasure, error) {
	now := func() null.Time { return "2027-01-04T08:00:00.000Z" }
	o.Author = ledger.Author{Action: "erase", Actor: "person", Via: "cli", Session: "s", Now: now}
	o.Write = db.Write
	return logbook.Erase(db, o)
}

func TestALogStillVerifiesAfterAnErasure(t *testing.T) {
	for _, c := range []struct {
		name    string
		options logbook.EraseOptions
		erases  bool
		refusal errcode.Code
	}{
		{name: "a handoff", options: logbook.EraseOptions{Ref: "h2"}, erases: true},
		{name: "a call", options: logbook.EraseOptions{Seq: 3}, erases: true},
		{name: "a dry run", options: logbook.EraseOptions{Ref: "h2", DryRun: true}},
		{name: "part of a record", options: logbook.EraseOptions{Seq: 1}, refusal: errcode.InvalidInput},
		{name: "no such event", options: logbook.EraseOptions{Seq: 999}, refusal: errcode.NotFound},
		{name: "no such handoff", options: logbook.EraseOptions{Ref: "h99"}, refusal: errcode.NotFound},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			db := intactLog(t)
			erasure, err := erase(db, c.options)
			var refusal errcode.Code
			if failure, ok := errors.AsType[*errcode.Error](err); ok {
				refusal = failure.Code
			} else if err != nil {
				t.Fatal(err)
			}
			if refusal != c.refusal || (erasure.Events > 0) != c.erases {
				t.Errorf("got %+v, %v", erasure, err)
			}
			if v := verify(t, db); !v.OK || v.Erasures != erasure.Events {
				t.Errorf("after erasing %d details: %+v", erasure.Events, v)
			}
		})
	}
}

func TestErasingDoesNotMakeAChangedRowGood(t *testing.T) {
	db := damagedLog(t, "UPDATE handoffs SET deadline = created_at WHERE id = 2")
	if _, err := erase(db, logbook.EraseOptions{Ref: "h2"}); err != nil {
		t.Fatal(err)
	}
	if v := verify(t, db); v.OK || v.Ref != "h2" {
		t.Errorf("got %+v", v)
	}
}
