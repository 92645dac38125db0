package handoff_test

import (
	"strings"
	"testing"
	"time"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

const now null.Time = "2027-01-02T08:00:00.000Z"

var deadlineSpellings = map[null.Time][]string{
	"2027-01-04T08:00:00.000Z": {
		"2027-01-04T08:00:00Z", "2027-01-04T08:00:00.000Z", "2027-01-04T08:00:00.000999999Z", "2027-01-04T08:00:00,000Z", "2027-01-04t08:00:00z",
		" 2027-01-04T08:00:00Z\r\n", "2027-01-04 08:00:00Z", "2027-01-04T08:00Z", "2027-01-04 08:00 UTC", "2027-01-04  8:00 gmt", "2027/1/4 08:00Z",
		"2027-01-04T09:00:00+01:00", "2027-01-04T09:00:00+0100", "2027-01-04 09:00:00+01", "2027-01-04 09:00:00 +0100", "2027-01-04 13:30 UTC+05:30",
		"2027-01-03T23:00:00-09:00", "2027-01-04T08:00:00-00:00", "20270104T080000Z", "20270104T0800Z", "2027-01-04 10:00 UTC+2", "2027-01-04 08:00:00 +0000 UTC",
		"48h", "48H", " 48 h ", "2d", "2 days", "in 2 days", "In 48 Hours", "+2d", "1d24h", "1 day 24 hrs", "1 day, 24 hours", "2880m", "2880 mins", "172800s", "48h0m0s",
		"P2D", "PT48H",
	},
	"2027-01-02T09:30:00.000Z": {"1.5h", "1h30m", "1H30M", "PT90M", "89M60S", "90 MIN", "90 minutes"},
	"2027-01-09T08:00:00.000Z": {"1w", "1 week", "7d"},
	"2027-01-02T08:00:00.001Z": {"1ms"},
	"2027-02-01T08:00:00.000Z": {"30d", "2027-02-01T08:00:00Z"},
}

func TestDeadlineSpellings(t *testing.T) {
	for want, spellings := range deadlineSpellings {
		for _, s := range spellings {
			if got, err := handoff.ParseDeadline(s, now); got != want {
				t.Errorf("%q is %q (%v), want %s", s, got, err, want)
			}
		}
	}
}

func TestBadDeadlinesNameTheCause(t *testing.T) {
	for cause, spellings := range map[string][]string{
		"needs a time of day and a zone": {"2027-01-04", "2027/01/04", "2027-01", "2027-01-04T08:00:00", "2027-01-04 08:00", "2027-01-04T08:00:00.000 "},
		"in the future":                  {string(now), "2027-01-02T08:59:59+01:00", "0s", "0001-01-01T00:00:00Z"},
		"at most 30 days":                {"30d1ms", "5w", "999999999w", "9999-12-31T23:59:59Z"},
		"months or minutes":              {"1M", "2M", " 2 M ", "IN 2M", "1.5M", "1M2D", "2M3DAYS"},
		"must be ISO 8601": {
			"", "48", "-2d", "2 days ago", "1 month", "1mo", "P1M", "1y", "1,5h", "tomorrow", "04/01/2027 08:00Z", "2027-02-30T08:00:00Z",
			"2027-01-04 08:00 CST", "2027-01-04 08:00 PM UTC", "1799049600", "9999-12-31T23:59:59-01:00",
		},
	} {
		for _, s := range spellings {
			if got, err := handoff.ParseDeadline(s, now); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q is %q (%v), want an error with %q", s, got, err, cause)
			}
		}
	}
}

func TestPeriodSpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2026-12-05T00:00:00.000Z 2026-12-05T23:59:59.999Z": {"2026-12-05", "2026-12-5", "2026/12/05", " 2026.12.05 "},
		"2024-02-01T00:00:00.000Z 2024-02-29T23:59:59.999Z": {"2024-02", "2024/2"},
		"2026-12-26T08:00:00.000Z 2026-12-26T08:00:00.000Z": {"7d", "7 Days Ago", "1w ago", "2026-12-26 09:00+01:00"},
		"2026-12-05T08:00:00.000Z 2026-12-05T08:00:00.000Z": {"2026-12-05T08:00"},
		" ": {"", "2026", "12/05/2026", "2026-13", "2M", "2M ago", "2MAGO"},
	} {
		for _, s := range spellings {
			if first, last, err := handoff.ParsePeriod(s, now); string(first+" "+last) != want || (err == nil) == (first == "") {
				t.Errorf("%q is %s to %s (%v), want %q", s, first, last, err, want)
			}
		}
	}
}

// An accepted deadline is one that the service takes, and means the same when it is read again.
func FuzzDeadline(f *testing.F) {
	for _, spellings := range deadlineSpellings {
		for _, s := range spellings {
			f.Add(s)
		}
	}
	f.Fuzz(func(t *testing.T, s string) {
		if first, last, err := handoff.ParsePeriod(s, now); err == nil && (len(first) != len(now) || len(last) != len(now) || last < first) {
			t.Fatalf("the period %q is %s to %s", s, first, last)
		}
		deadline, err := handoff.ParseDeadline(s, now)
		if err != nil {
			return
		}
		again, _ := handoff.ParseDeadline(string(deadline), now)
		if ahead := deadline.Sub(now); ahead <= 0 || ahead > 30*24*time.Hour || again != deadline {
			t.Fatalf("%q is %s, and then %s", s, deadline, again)
		}
	})
}
