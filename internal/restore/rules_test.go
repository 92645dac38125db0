package restore

import (
	"slices"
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

func TestJoinedNotesLoseAndRepeatNothing(t *testing.T) {
	for _, c := range []struct{ earlier, later, want null.Text }{
		{earlier: "", later: "", want: ""},
		{earlier: "one", later: "", want: "one"},
		{earlier: "", later: "two", want: "two"},
		{earlier: "one", later: "one\ntwo", want: "one\ntwo"},
		{earlier: "one\ntwo", later: "two", want: "one\ntwo"},
		{earlier: "one", later: "two", want: "one\ntwo"},
	} {
		if got := joinNotes(c.earlier, c.later); got != c.want {
			t.Errorf("%q and %q: got %q, want %q", c.earlier, c.later, got, c.want)
		}
	}
}

func TestOnlyRowsThatHandoffdCouldHaveWrittenAreSound(t *testing.T) {
	for name, damage := range map[string]func(*store.Salvaged){
		"no account":            func(row *store.Salvaged) { row.Account = "" },
		"no time of creation":   func(row *store.Salvaged) { row.CreatedAt = "" },
		"an unknown origin":     func(row *store.Salvaged) { row.Origin = "found" },
		"a garbled summary":     func(row *store.Salvaged) { row.Summary = "\xff" },
		"garbled notes":         func(row *store.Salvaged) { row.Notes = "\xff" },
		"a stage without an id": func(row *store.Salvaged) { row.ID = "" },
		"an id that is no UUID": func(row *store.Salvaged) { row.ID = "42" },
	} {
		row := store.Salvaged{Handoff: filedOnMonday()}
		damage(&row)
		if isSound(&row) {
			t.Errorf("a row with %s counts as sound", name)
		}
	}
	for _, h := range []handoff.Handoff{filedOnMonday(), sent(handoff.Draft, ""), sent(handoff.Unconfirmed, monday)} {
		if !isSound(&store.Salvaged{Handoff: h}) {
			t.Errorf("a %s row counts as damaged", h.State)
		}
	}
}

func TestTheOldDatabaseWinsOnlyIfItKnowsMoreOfAFiling(t *testing.T) {
	inDoubt := sent(handoff.Unconfirmed, monday)
	for name, c := range map[string]struct {
		old, backup handoff.Handoff
		want        bool
	}{
		"it has the id":           {old: filedOnMonday(), backup: inDoubt, want: true},
		"it sent the need again":  {old: sent(handoff.Sending, tuesday), backup: inDoubt, want: true},
		"it knows of a rejection": {old: sent(handoff.Rejected, monday), backup: inDoubt, want: true},
		"it knows nothing left":   {old: sent(handoff.NotSent, monday), backup: inDoubt, want: true},
		"it is in doubt too":      {old: inDoubt, backup: inDoubt},
		"its failure is earlier":  {old: sent(handoff.NotSent, monday), backup: sent(handoff.Unconfirmed, tuesday)},
		"both know the failure":   {old: sent(handoff.NotSent, monday), backup: sent(handoff.NotSent, monday)},
	} {
		if got := knowsMore(&need{Salvaged: store.Salvaged{Handoff: c.old}}, &c.backup); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestANeedIsRestatedInTheEventsThatLeadToIt(t *testing.T) {
	overdue := filedOnMonday()
	overdue.ExpiredAt = tuesday
	for name, c := range map[string]struct {
		was, now handoff.Handoff
		want     []string
	}{
		"a new draft": {now: sent(handoff.Draft, ""), want: []string{on(friday, audit.NeedDrafted)}},
		"a new filing": {
			now:  filedOnMonday(),
			want: []string{on(monday, audit.NeedSending), on(friday, audit.NeedFiled)},
		},
		"a second attempt": {
			was:  sent(handoff.NotSent, monday),
			now:  sent(handoff.Rejected, tuesday),
			want: []string{on(tuesday, audit.NeedSending), on(friday, audit.NeedRejected)},
		},
		"a missed deadline": {
			was:  sent(handoff.Unconfirmed, monday),
			now:  overdue,
			want: []string{on(friday, audit.NeedFiled), on(tuesday, audit.DeadlineExpired)},
		},
		"a deadline met after all": {
			was:  overdue,
			now:  filedOnMonday(),
			want: []string{on(friday, audit.NeedFiled), on(friday, audit.DeadlineMet)},
		},
	} {
		var got []string
		for _, s := range statements(&c.was, &c.now, friday) {
			got = append(got, on(s.at, s.kind))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func on(at null.Time, kind audit.Kind) string { return string(kind) + " at " + string(at) }

func TestALostRowIsRebuiltFromWhatIsLeft(t *testing.T) {
	const receipt = `{"set":{"handoff_id":"` + serviceID + `","status":"pending"}}`
	sending := audit.Event{Ref: "h1", At: monday, Kind: audit.NeedSending}
	for name, c := range map[string]struct {
		changes []audit.Event
		state   handoff.State
		id      null.Text
	}{
		"only its ref": {state: handoff.Unconfirmed},
		"a draft":      {changes: []audit.Event{{Ref: "h1", At: monday, Kind: audit.NeedDrafted}}, state: handoff.Draft},
		"a rejection": {
			changes: []audit.Event{sending, {Ref: "h1", At: monday, Kind: audit.NeedRejected}},
			state:   handoff.Rejected,
		},
		"a receipt": { // restate later takes the stage from the record
			changes: []audit.Event{sending, {Ref: "h1", At: monday, Kind: audit.NeedFiled, Detail: []byte(receipt)}},
			state:   handoff.Sending,
			id:      serviceID,
		},
	} {
		needs := needsIn(&store.Remains{Refs: map[int64]string{1: "mine"}, Changes: c.changes})
		if len(needs) != 1 {
			t.Fatalf("%s: got %d needs", name, len(needs))
		}
		if n := needs[0]; !n.rebuilt || n.State != c.state || n.ID != c.id {
			t.Errorf("%s: got %+v", name, n)
		}
	}
}

func TestARefThatOnlyCallsNameIsNoNeedInAFileThatWasReadWhole(t *testing.T) {
	if needs := needsIn(&store.Remains{Complete: true, Refs: map[int64]string{7: "mine"}}); len(needs) != 0 {
		t.Errorf("got %+v", needs[0])
	}
}
