package logbook

import (
	"testing"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/store"
)

func TestANeedRebuiltFromItsEventsHasNoIDThatWasUnlinked(t *testing.T) {
	const at = "2027-01-04T08:00:00.000Z"
	const link = `{"set":{"handoff_id":"00000000-0000-4000-8000-000000000001","status":"pending"}}`
	n := needsIn(&store.Remains{
		Handoffs: map[int64]*store.Salvaged{1: {Changes: []audit.Event{
			{Ref: "h1", At: at, Kind: audit.NeedSending},
			{Ref: "h1", At: at, Kind: audit.NeedLinked, Detail: []byte(link)},
			{Ref: "h1", At: at, Kind: audit.NeedUnconfirmed},
		}}},
	})[0].last
	if n.State != handoff.Unconfirmed || n.Record != (handoff.Record{}) || n.Origin != handoff.Filed {
		t.Errorf("got %+v", n)
	}
}
