package logbook

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
)

func chain(length int) []audit.Event {
	var events []audit.Event
	prev := audit.Genesis
	for i := range length {
		e := audit.Event{Seq: int64(i + 1), At: "t", Kind: audit.Call, Detail: []byte("{}")}
		e.Hash = e.Sum(prev, e.DetailDigest())
		prev = e.Hash
		events = append(events, e)
	}
	return events
}

func TestOnlyEventsThatExtendTheCopyAreTaken(t *testing.T) {
	sound := chain(4)
	altered := chain(4)
	altered[2].Actor = "someone else"
	empty := audit.Checkpoint{Hash: audit.Genesis}
	second := audit.Checkpoint{Seq: 2, Hash: sound[1].Hash}
	tests := map[string]struct {
		events  []audit.Event
		held    audit.Checkpoint
		want    int
		wantErr string
	}{
		"a first copy":           {events: sound, held: empty, want: 4},
		"a later copy":           {events: sound, held: second, want: 2},
		"nothing new":            {events: sound[:2], held: second},
		"a cut log":              {events: sound[:1], held: second, wantErr: "no longer extends"},
		"a rewritten log":        {events: sound, held: audit.Checkpoint{Seq: 2, Hash: "other"}, wantErr: "no longer extends"},
		"up to an altered event": {events: altered, held: empty, want: 2},
		"at an altered event":    {events: altered, held: second, wantErr: "broken at seq 3"},
	}
	for name, test := range tests {
		log := Log{From: func(seq int64) ([]audit.Event, error) { return test.events[max(seq-1, 0):], nil }}
		got, err := log.after(test.held)
		if len(got) != test.want || (err == nil) != (test.wantErr == "") || !strings.Contains(fmt.Sprint(err), test.wantErr) {
			t.Errorf("%s: got %d events and %v", name, len(got), err)
		}
	}
}

func TestARefusalQuotesTheServerOnlyOnceConnected(t *testing.T) {
	for code, temporary := range map[string]bool{"28P01": false, "3D000": false, "57P03": true, "": false} {
		for _, connected := range []bool{false, true} {
			failure, _ := errors.AsType[*errcode.Error](explain(&pgconn.PgError{Code: code, Message: "its own words"}, connected))
			isTemporary := failure.Code == errcode.ServiceUnavailable
			if strings.Contains(failure.Message, "its own words") != connected || isTemporary != temporary {
				t.Errorf("%q, connected %v: %+v", code, connected, failure)
			}
		}
	}
}
