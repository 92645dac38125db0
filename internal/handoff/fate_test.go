package handoff

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// undecided returns the request to file h7, which has an hour left.
func undecided(edits ...func(*Approval)) *Approval {
	a := &Approval{ID: "ap_1", Ref: "h7", Action: FilingAction, State: Requested, ExpiresAt: inHours(1)}
	for _, edit := range edits {
		edit(a)
	}
	return a
}

func decidedAs(state ApprovalState) func(*Approval) {
	return func(a *Approval) {
		a.State = state
		a.DecidedBy = "ann"
		a.DecidedVia = "cli"
		a.DecidedAt = inHours(-2)
	}
}

func TestWhatBecameOfAnApproval(t *testing.T) {
	failure := Failure{Code: "service_unavailable", Message: "no route"}
	granted := decidedAs(Granted)
	used := (*Approval).Use
	lapsed := func(a *Approval) { a.ExpiresAt = standingNow }
	postponed := func(a *Approval) { a.Postpone(failure, standingNow) }
	stalled := func(a *Approval) { a.Attempts = mostAttempts }
	tooDear := func(a *Approval) { a.DenialReason = "too dear" }
	archiving := func(a *Approval) { a.Action = "archive_handoff" }
	refused := func(a *Approval) { a.Fail(OutcomeRefused, failure) }
	failed := func(a *Approval) { a.Fail(OutcomeFailed, failure) }
	repeats := func(a *Approval) {
		a.Outcome = OutcomeDuplicate
		a.OutcomeRef = "h3"
	}
	draft := inState(Draft)
	tooLate := inState(Draft, func(h *Handoff) { h.Deadline = standingNow })
	filed := inState(Pending, func(h *Handoff) { h.ID = "id" })
	senderDied := inState(Sending, func(h *Handoff) { h.AlarmAt = inHours(-1) })

	cases := []struct {
		approval  *Approval
		handoff   *Handoff
		onlyReads bool
		want      FateKind
		failed    bool
		says      string
	}{
		{approval: undecided(), handoff: draft, want: FateWaiting, says: "`handoffd approve ap_1`"},
		{approval: undecided(decidedAs(Denied), tooDear), handoff: draft, want: FateDenied, says: `"too dear"`},
		{approval: undecided(decidedAs(Denied), lapsed), handoff: draft, want: FateDenied, says: "Do not ask again"},
		{approval: undecided(decidedAs(Void)), handoff: draft, want: FateVoid, says: "Nothing was sent"},
		{approval: undecided(lapsed), handoff: draft, want: FateExpired, says: "before anyone decided"},
		{approval: undecided(lapsed), handoff: tooLate, want: FateExpired, says: "deadline passed first"},
		{approval: undecided(granted, lapsed), handoff: draft, want: FateExpired, says: "before it was carried out"},
		{approval: undecided(granted, postponed, lapsed), handoff: draft, want: FateExpired, says: `"no route"`},
		{approval: undecided(granted), onlyReads: true, want: FateNeedsCall, says: "Repeat the call"},
		{approval: undecided(granted), handoff: draft, want: FateNeedsKey, says: "`handoffd login`"},
		{approval: undecided(granted, postponed), handoff: draft, want: FateRetrying, failed: true, says: "will try again"},
		{approval: undecided(granted, stalled), handoff: draft, want: FateRetrying, failed: true, says: "stopped trying"},
		{approval: undecided(granted, used), handoff: inState(Sending), want: FateSending, says: "being sent as h7"},
		{approval: undecided(granted, used), handoff: filed, want: FateFiled, says: "filed as h7"},
		{approval: undecided(granted, postponed, used, lapsed), handoff: filed, want: FateFiled, says: "filed as h7"},
		{approval: undecided(granted, used), handoff: inState(Unconfirmed), want: FateUnconfirmed, failed: true, says: "Do not file it again"},
		{approval: undecided(granted, used), handoff: senderDied, want: FateUnconfirmed, failed: true, says: "may exist"},
		{approval: undecided(granted, used), handoff: inState(NotSent), want: FateFailed, failed: true, says: "h7 was not filed"},
		{approval: undecided(granted, used, refused), handoff: inState(Rejected), want: FateRefused, failed: true, says: `"no route"`},
		{approval: undecided(granted, used, failed), handoff: draft, want: FateFailed, failed: true, says: `"no route"`},
		{approval: undecided(granted, used, repeats), handoff: draft, want: FateDuplicate, says: "Go on with h3"},
		{approval: undecided(granted, used, archiving), handoff: filed, want: FateDone, says: "done"},
	}
	var seen []string
	for i, c := range cases {
		f := c.approval.FateAt(c.handoff, !c.onlyReads, standingNow)
		seen = append(seen, string(f.Kind))
		if f.Kind != c.want || f.Failed() != c.failed || !strings.Contains(Sentences(f.Note, f.Next, f.ForAgent), c.says) {
			t.Errorf("case %d: got %+v, want %s, saying %q", i, f, c.want, c.says)
		}
		if (f.Ref == "h3") != (c.want == FateDuplicate) {
			t.Errorf("case %d points to %s", i, f.Ref)
		}
	}
	field, _ := reflect.TypeFor[Fate]().FieldByName("Kind")
	for kind := range strings.FieldsSeq(field.Tag.Get("enum")) {
		if !slices.Contains(seen, kind) {
			t.Errorf("no case is %s", kind)
		}
	}
}

func TestAFateSaysWhoDecided(t *testing.T) {
	const rest = ` by "ann" at a terminal, 2027-01-10 10:00 UTC.`
	for want, a := range map[string]*Approval{
		"":                undecided(),
		"Approved" + rest: undecided(decidedAs(Granted)),
		"Denied" + rest:   undecided(decidedAs(Denied)),
		"Decided" + rest:  undecided(decidedAs(Void)),
	} {
		if got := a.FateAt(nil, true, standingNow).Decision; got != want {
			t.Errorf("%s: got %q, want %q", a.State, got, want)
		}
	}
}
