package store_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// The indexes must never change which events a filter finds, even when the clock has jumped.
func TestAPageOfEventsIsWhatAPlainScanFinds(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	skewed := func(common string, rare ...string) string {
		if rng.IntN(40) > 0 {
			return common
		}
		return rare[rng.IntN(len(rare))]
	}
	either := func(from ...string) string { return from[rng.IntN(len(from))] }
	s, start := open(t, filepath.Join(t.TempDir(), "handoffd.db")), null.Time("2027-01-04T08:00:00.000Z")
	var all []audit.Event
	must(t, s.Write(func(tx *store.Tx) error {
		for _, id := range []string{"a", "b", "c"} {
			must(t, tx.SaveAccount(store.Account{ID: id, CreatedAt: start}))
		}
		must(t, tx.Merge("c", "b"))
		for i := range 2500 {
			e := audit.Event{
				At: start.Add(time.Duration(i%900) * time.Minute), Kind: audit.Kind(skewed("call", "routed", "delivered")),
				Action: null.Text(skewed("list", "file", "")), Actor: null.Text(skewed("Cursor", "ann")), Outcome: null.Text(skewed("ok", "internal")),
				Account: null.Text(skewed("a", "b", "c", "")), Ref: null.Text(skewed("h1", "h2", "")), Detail: []byte("{}"),
			}
			must(t, tx.Append(&e))
			all = append(all, e)
		}
		return nil
	}))
	slices.Reverse(all)
	moment := func() null.Time {
		return null.Time(either("", "", string(start.Add(time.Duration(rng.IntN(1000))*time.Minute))))
	}
	for range 300 {
		f := store.EventFilter{
			Account: either("", "a", "b"), Ref: either("", "", "h1", "h2"), Kind: audit.Kind(either("", "", "call", "routed")),
			Action: either("", "", "list", "file"), Actor: either("", "", "CURSOR", "ann"), Outcome: either("", "", "ok", "internal"),
			Since: moment(), Until: moment(), Before: int64(rng.IntN(2) * rng.IntN(2600)),
		}
		is := func(want string, got null.Text) bool { return want == "" || strings.EqualFold(want, string(got)) }
		limit, want, got := 1+rng.IntN(80), []int64{}, []int64{}
		for _, e := range all {
			if len(want) < limit && (is(f.Account, e.Account) || f.Account == "b" && e.Account == "c") && is(f.Ref, e.Ref) &&
				is(string(f.Kind), null.Text(e.Kind)) && is(f.Action, e.Action) && is(f.Actor, e.Actor) && is(f.Outcome, e.Outcome) &&
				e.At >= f.Since && (f.Until == "" || e.At <= f.Until) && (f.Before == 0 || e.Seq < f.Before) {
				want = append(want, e.Seq)
			}
		}
		must(t, s.Read(func(tx *store.Tx) error {
			events, err := tx.Events(f, limit)
			for _, e := range events {
				got = append(got, e.Seq)
			}
			return err
		}))
		if !slices.Equal(got, want) {
			t.Fatalf("%+v: got %v, want %v", f, got, want)
		}
	}
}

func TestSearchFindsASmallAccountBehindALargeOne(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "handoffd.db"))
	must(t, s.Write(func(tx *store.Tx) error {
		for n := 1; n <= 200; n++ {
			h := &handoff.Handoff{Account: "large", CreatedAt: "t", Need: handoff.Need{Summary: "the gateway fails"}}
			if n%50 == 1 {
				h.Account = "small"
			}
			must(t, tx.Insert(h))
		}
		for account, want := range map[string][]int64{"small": {151, 101, 51}, "large": {153, 152, 150}, "": {153, 152, 151}} {
			found, err := tx.List(store.Filter{Account: account, Text: "gateway", After: 154}, 3)
			if must(t, err); !slices.EqualFunc(found, want, func(h handoff.Handoff, num int64) bool { return h.Num == num }) {
				t.Errorf("%q: got %+v, want %v", account, found, want)
			}
		}
		return nil
	}))
}
