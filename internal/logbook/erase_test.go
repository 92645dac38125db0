package logbook

import (
	"errors"
	"testing"

	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

func runEraser(db *store.Store, in EraseInput) (Erasure, error) {
	now := func() null.Time { return "2027-01-04T08:00:00.000Z" }
	by := ledger.Author{Action: "erase", Actor: "person", Via: "cli", Session: "s", Now: now}
	e := &eraser{EraseInput: in, Author: by}
	return e.run(db, db.Write)
}

func TestALogStillVerifiesAfterAnErasure(t *testing.T) {
	for _, c := range []struct {
		name    string
		input   EraseInput
		erases  bool
		refusal errcode.Code
	}{
		{name: "a handoff", input: EraseInput{ID: "h2"}, erases: true},
		{name: "a call", input: EraseInput{Seq: 3}, erases: true},
		{name: "a dry run", input: EraseInput{ID: "h2", DryRun: true}},
		{name: "part of a record", input: EraseInput{Seq: 1}, refusal: errcode.InvalidInput},
		{name: "no such event", input: EraseInput{Seq: 999}, refusal: errcode.NotFound},
		{name: "no such handoff", input: EraseInput{ID: "h99"}, refusal: errcode.NotFound},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			db := intactLog(t)
			erasure, err := runEraser(db, c.input)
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
	if _, err := runEraser(db, EraseInput{ID: "h2"}); err != nil {
		t.Fatal(err)
	}
	if v := verify(t, db); v.OK || v.Ref != "h2" {
		t.Errorf("got %+v", v)
	}
}
