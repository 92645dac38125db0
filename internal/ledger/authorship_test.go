package ledger_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// write runs fn in a new database, as an author whose clock moves at every reading, and returns the events.
func write(t *testing.T, fn func(*store.Tx, ledger.Author) error) (events []audit.Event) {
	t.Helper()
	db := store.New(filepath.Join(t.TempDir(), "handoffd.db"))
	defer db.Close()
	now := null.Time("2027-01-04T08:00:00.000Z")
	by := ledger.Author{Action: "tool", Actor: "agent", Via: audit.ViaMCP, Account: "mine", Ref: "h99"}
	by.Now = func() null.Time {
		now = now.Add(time.Second)
		return now
	}
	err := db.Write(func(tx *store.Tx) (err error) {
		if err := fn(tx, by); err != nil {
			return err
		}
		events, err = tx.Events(store.EventFilter{}, 10)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func TestAnEditIsLoggedUnderItsHandoffAtTheTimeOfItsRow(t *testing.T) {
	const quote = "the need's own words"
	for _, c := range []struct {
		kind     audit.Kind
		erasedAt null.Time
		unread   bool
		quotes   bool
	}{
		{kind: audit.NeedRejected, quotes: true},
		{kind: audit.NeedUnconfirmed, unread: true, quotes: true},
		{kind: audit.NeedRejected, erasedAt: "2027-01-01T00:00:00.000Z"},
	} {
		h := &handoff.Handoff{Account: "theirs", State: handoff.Pending, Origin: handoff.Filed, ErasedAt: c.erasedAt}
		e := write(t, func(tx *store.Tx, by ledger.Author) error {
			return by.Edit(tx, h, func(null.Time) []handoff.Change {
				return ledger.Changed(c.kind, handoff.Failure{Message: quote})
			})
		})[0]
		if e.Ref != "h1" || e.Account != "theirs" || e.Actor != "agent" || e.At != h.CreatedAt {
			t.Errorf("%+v: the event is %+v", c, e)
		}
		if h.Unread != c.unread || strings.Contains(string(e.Detail), quote) != c.quotes {
			t.Errorf("%+v: unread is %v, and the detail %s", c, h.Unread, e.Detail)
		}
	}
}

func TestOnlyAnApprovalThatCouldBeUsedIsVoided(t *testing.T) {
	for state, want := range map[handoff.ApprovalState]string{
		handoff.Requested: "void [approval_voided theirs ]",
		handoff.Granted:   "void [approval_voided theirs ]",
		handoff.Used:      "used",
		handoff.Denied:    "denied",
	} {
		approval := &handoff.Approval{ID: "ap_1", Account: "theirs", State: state, RequestedAt: "1", ExpiresAt: "2"}
		events := write(t, func(tx *store.Tx, by ledger.Author) error { return by.Void(tx, approval) })
		parts := []string{string(approval.State)}
		for _, e := range events {
			parts = append(parts, fmt.Sprintf("[%s %s %s]", e.Kind, e.Account, e.Ref))
		}
		if got := strings.Join(parts, " "); got != want {
			t.Errorf("%s: got %q, want %q", state, got, want)
		}
	}
}
