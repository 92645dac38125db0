package audit_test

import (
	"slices"
	"strings"
	"testing"

	"handoffd/internal/audit"
)

func TestWhoHearsOfEachKind(t *testing.T) {
	for _, c := range []struct {
		name     string
		audience audit.Audience
		kinds    string // it hears of no others
	}{
		{
			name:     "the agent",
			audience: audit.Agent,
			kinds: `need_unconfirmed routed accepted delivered concluded status_changed record_changed slot_free
				deadline_near deadline_expired deadline_met key_refused deliverable_added reply_overdue
				approval_requested approval_denied approval_used approval_voided approval_expired`,
		},
		{
			name:     "a wait for one handoff",
			audience: audit.Waiter,
			kinds:    "need_filed need_linked need_not_sent need_rejected archived restored message_sent settled unsettled",
		},
		{
			name:     "an idle conversation",
			audience: audit.Sleeper,
			kinds: `need_not_sent need_rejected delivered deliverable_added concluded slot_free
				approval_denied approval_used approval_voided approval_expired`,
		},
		{
			name:     "on_event",
			audience: audit.Hook,
			kinds: `need_unconfirmed routed accepted delivered concluded status_changed record_changed slot_free
				deadline_near deadline_expired deadline_met key_refused approval_requested verdict_due withdrawal_due
				deliverable_due deliverable_added dispute_due message_sent reply_overdue settled unsettled`,
		},
		{
			name:     "the desktop",
			audience: audit.Desktop,
			kinds: `need_unconfirmed delivered concluded slot_free deadline_expired
				approval_requested verdict_due withdrawal_due deliverable_due dispute_due reply_overdue`,
		},
	} {
		var got []string
		for _, kind := range audit.Kinds {
			if kind.Reaches(c.audience) {
				got = append(got, string(kind))
			}
		}
		want := strings.Fields(c.kinds)
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("%s hears of\n%v, want\n%v", c.name, got, want)
		}
	}
}

func TestAKindReachesSeveralAudiencesIfItReachesOne(t *testing.T) {
	for kind, want := range map[audit.Kind]bool{
		audit.Routed:     true,
		audit.NeedFiled:  true,
		audit.VerdictDue: false,
		"of_a_later_day": false,
	} {
		if got := kind.Reaches(audit.Agent | audit.Waiter); got != want {
			t.Errorf("%s: got %v", kind, got)
		}
	}
}
