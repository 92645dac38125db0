package handoff_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"handoffd/internal/handoff"
)

func zoneNamed(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestPeriodsInAPersonsZone(t *testing.T) {
	const lateEvening = "2027-01-01T23:30:00.000Z" // already the 2nd in Berlin
	berlin := zoneNamed(t, "Europe/Berlin")
	for want, spellings := range map[string][]string{
		"2026-12-31T23:00:00.000Z 2027-01-01T22:59:59.999Z": {" Yesterday", "2027-01-01", "1 jan 2027", "January 1, 2027"},
		"2026-12-31T00:00:00.000Z 2026-12-31T23:59:59.999Z": {"yesterday UTC", "2026-12-31 utc"},
		"2026-03-28T23:00:00.000Z 2026-03-29T21:59:59.999Z": {"2026-03-29"}, // a day of 23 hours
		"2026-11-30T23:00:00.000Z 2026-12-31T22:59:59.999Z": {"2026-12", "Dec 2026"},
		"2027-01-01T08:00:00.000Z 2027-01-01T08:00:00.000Z": {
			"2027-01-01 09:00", "2027-01-01T09:00:00", "yesterday  9:00", "yesterday 9 AM", "2027-01-01 08:00Z",
		},
		lateEvening + " " + lateEvening: {"now", "today 00:30"},
		" ":                             {"1/2/2027", "yesterday 25:00", "soon", "0000-01-01"},
	} {
		for _, s := range spellings {
			first, last, err := handoff.ParsePeriodIn(s, lateEvening, berlin)
			if string(first+" "+last) != want || (err == nil) == (first == "") {
				t.Errorf("%q is %s to %s (%v), want %q", s, first, last, err, want)
			}
		}
	}
	first, _, _ := handoff.ParsePeriodIn("2026-09-06", lateEvening, zoneNamed(t, "America/Santiago"))
	if first != "2026-09-06T04:00:00.000Z" {
		t.Errorf("a day with no midnight starts at %s", first)
	}
}

func TestAPeriodWithNoZoneIsTakenOnlyIfThatCannotMatter(t *testing.T) {
	tokyo := zoneNamed(t, "Asia/Tokyo")
	for _, s := range []string{"yesterday", "2027-01-01 09:00"} {
		if _, _, err := handoff.ParsePeriod(s, now, tokyo); err == nil || !strings.Contains(err.Error(), "add UTC") {
			t.Errorf("%q in Tokyo: %v", s, err)
		}
		want, _, err := handoff.ParsePeriod(s, now, time.UTC)
		if got, _, _ := handoff.ParsePeriod(s+" UTC", now, tokyo); err != nil || got != want {
			t.Errorf("%q is %s (%v) in UTC, but %s with UTC added", s, want, err, got)
		}
	}
}
