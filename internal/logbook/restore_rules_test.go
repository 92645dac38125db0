package logbook

import (
	"testing"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

const (
	monday    null.Time = "2027-01-04T08:00:00.000Z"
	tuesday   null.Time = "2027-01-05T08:00:00.000Z"
	friday    null.Time = "2027-01-08T08:00:00.000Z"
	serviceID null.Text = "00000000-0000-4000-8000-000000000001"
)

// sent returns a sound row of a need that was sent at that time, and has no id.
func sent(state handoff.State, at null.Time) handoff.Handoff {
	return handoff.Handoff{Num: 1, Account: "mine", Origin: handoff.Filed, State: state, CreatedAt: monday, SentAt: at}
}

func filedOnMonday() handoff.Handoff {
	h := sent(handoff.Pending, monday)
	h.ID = serviceID
	return h
}

func TestOnlyRowsThatHandoffdCouldHaveWrittenAreSound(t *testing.T) {
	for name, damage := range map[string]func(*handoff.Handoff){
		"no account":                 func(row *handoff.Handoff) { row.Account = "" },
		"no time of creation":        func(row *handoff.Handoff) { row.CreatedAt = "" },
		"an unknown origin":          func(row *handoff.Handoff) { row.Origin = "found" },
		"a garbled summary":          func(row *handoff.Handoff) { row.Summary = "\xff" },
		"a text that is not its own": func(row *handoff.Handoff) { row.Summary = "another" },
		"a stage without an id":      func(row *handoff.Handoff) { row.ID = "" },
		"an id that is no UUID":      func(row *handoff.Handoff) { row.ID = "42" },
	} {
		row := filedOnMonday()
		damage(&row)
		if isSound(&row) {
			t.Errorf("a row with %s counts as sound", name)
		}
	}
	for _, h := range []handoff.Handoff{filedOnMonday(), sent(handoff.Draft, ""), sent(handoff.Unconfirmed, monday)} {
		if !isSound(&h) {
			t.Errorf("a %s row counts as damaged", h.State)
		}
	}
}

func TestALostRowIsRebuiltFromWhatIsLeft(t *testing.T) {
	const receipt = `{"set":{"handoff_id":"` + serviceID + `","status":"pending"}}`
	sending := audit.Event{Ref: "h1", At: monday, Kind: audit.NeedSending}
	for name, c := range map[string]struct {
		changes []audit.Event
		state   handoff.State
		id      null.Text
	}{
		"only its ref": {},
		"a draft":      {changes: []audit.Event{{Ref: "h1", At: monday, Kind: audit.NeedDrafted}}, state: handoff.Draft},
		"a rejection": {
			changes: []audit.Event{sending, {Ref: "h1", At: monday, Kind: audit.NeedRejected}},
			state:   handoff.Rejected,
		},
		"a receipt": {
			changes: []audit.Event{sending, {Ref: "h1", At: monday, Kind: audit.NeedFiled, Detail: []byte(receipt)}},
			state:   handoff.Pending,
			id:      serviceID,
		},
	} {
		needs := needsIn(&store.Remains{Handoffs: map[int64]*store.Salvaged{1: {Account: "mine", Changes: c.changes}}})
		if len(needs) != 1 {
			t.Fatalf("%s: got %d needs", name, len(needs))
		}
		if n := needs[0].last; n.State != c.state || n.ID != c.id {
			t.Errorf("%s: got %+v", name, n)
		}
	}
}

func TestARefThatOnlyCallsNameIsNoNeedInAFileThatWasReadWhole(t *testing.T) {
	if needs := needsIn(&store.Remains{Complete: true, Handoffs: map[int64]*store.Salvaged{7: {Account: "mine"}}}); len(needs) != 0 {
		t.Errorf("got %+v", needs[0])
	}
}
