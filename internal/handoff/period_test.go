package handoff_test

import (
	"testing"

	"handoffd/internal/handoff"
)

func TestAPeriodWithNoZoneIsInUTC(t *testing.T) {
	const lateEvening = "2027-01-01T23:30:00.000Z" // already the 2nd in Berlin
	for want, spellings := range map[string][]string{
		"2027-01-01T00:00:00.000Z 2027-01-01T23:59:59.999Z": {" Today", "2027-01-01", "1 jan 2027", "January 1, 2027"},
		"2026-12-31T00:00:00.000Z 2026-12-31T23:59:59.999Z": {" Yesterday", "yesterday UTC", "2026-12-31 utc"},
		"2026-03-29T00:00:00.000Z 2026-03-29T23:59:59.999Z": {"2026-03-29"}, // a day of 23 hours in Berlin
		"2026-12-01T00:00:00.000Z 2026-12-31T23:59:59.999Z": {"2026-12", "Dec 2026"},
		"2026-12-31T09:00:00.000Z 2026-12-31T09:00:00.000Z": {
			"2026-12-31 09:00", "2026-12-31T09:00:00", "yesterday  9:00", "yesterday 9 AM", "2026-12-31 09:00Z",
			"2026-12-31 09:00 UTC",
		},
		lateEvening + " " + lateEvening: {"now", "today 23:30"},
		" ":                             {"1/2/2027", "yesterday 25:00", "soon", "0000-01-01"},
	} {
		for _, s := range spellings {
			first, last, err := handoff.ParsePeriod(s, lateEvening)
			if string(first+" "+last) != want || (err == nil) == (first == "") {
				t.Errorf("%q is %s to %s (%v), want %q", s, first, last, err, want)
			}
		}
	}
}
