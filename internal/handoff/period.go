package handoff

import (
	"errors"
	"strings"
	"time"

	"handoffd/internal/null"
)

var (
	errNoPeriod = errors.New("must be a day (2027-01-04, yesterday), a month (2027-01), " +
		"a time (2027-01-04 08:00 UTC) or a span before now (7d)")
	errNoZone = errors.New("could be in UTC or in this machine's zone; add UTC, " +
		"or give a time with its offset, as in 2027-01-04 08:00+01:00")
)

// ParsePeriod reads one end of a time filter, and returns the first and last instant meant. A date is a
// UTC day or month. "yesterday", or a time with no zone, is taken only if it means the same in UTC and in local.
func ParsePeriod(s string, now null.Time, local *time.Location) (first, last null.Time, err error) {
	if first, last, ok := parseDate(s, time.UTC); ok {
		return first, last, nil
	}
	first, last, err = ParsePeriodIn(s, now, time.UTC)
	if err != nil {
		return "", "", err
	}
	localFirst, localLast, err := ParsePeriodIn(s, now, local)
	if err != nil || localFirst != first || localLast != last {
		return "", "", errNoZone
	}
	return first, last, nil
}

// ParsePeriodIn is ParsePeriod for a person who is known to mean zone wherever they name none.
func ParsePeriodIn(s string, now null.Time, zone *time.Location) (first, last null.Time, err error) {
	if t, ok := ParseTime(s); ok {
		return t, t, nil
	}
	typed, inUTC := strings.CutSuffix(strings.Join(strings.Fields(strings.ToLower(s)), " "), " utc")
	if inUTC {
		zone = time.UTC
	}
	if typed == "now" {
		return now, now, nil
	}
	today := now.Time().In(zone)
	typed = strings.NewReplacer(
		"today", today.Format(time.DateOnly),
		"yesterday", today.AddDate(0, 0, -1).Format(time.DateOnly),
	).Replace(typed)
	if first, last, ok := parseDate(typed, zone); ok {
		return first, last, nil
	}
	if t, ok := parseClock(typed, zone); ok {
		return t, t, nil
	}
	return parseAgo(s, now)
}

func parseAgo(s string, now null.Time) (first, last null.Time, err error) {
	s = strings.TrimSpace(s)
	if end := len(s) - len("ago"); end > 0 && strings.EqualFold(s[end:], "ago") {
		s = s[:end]
	}
	span, err := ParseSpan(s)
	if errors.Is(err, ErrAmbiguousSpan) {
		return "", "", err
	}
	if err != nil {
		return "", "", errNoPeriod
	}
	return now.Add(-span), now.Add(-span), nil
}

// The layouts leave out 1/2/2027, which is in January or in February, depending on who typed it.
var (
	dayLayouts   = []string{"2006-1-2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
	monthLayouts = []string{"2006-1", "Jan 2006", "January 2006"}
	clockLayouts = []string{" 15:04", " 15:04:05", "t15:04", "t15:04:05", " 3pm", " 3 pm", " 3:04pm", " 3:04 pm"}
)

func plainDate(s string) string {
	return strings.NewReplacer("/", "-", ".", "-", ",", "").Replace(strings.TrimSpace(s))
}

func parseDate(s string, zone *time.Location) (first, last null.Time, ok bool) {
	s = plainDate(s)
	for _, layout := range dayLayouts {
		if t, err := time.Parse(layout, s); err == nil {
			return between(t, t.AddDate(0, 0, 1), zone)
		}
	}
	for _, layout := range monthLayouts {
		if t, err := time.Parse(layout, s); err == nil {
			return between(t, t.AddDate(0, 1, 0), zone)
		}
	}
	return "", "", false
}

// between returns the instants from the start of one date to just before that of another.
func between(from, to time.Time, zone *time.Location) (first, last null.Time, ok bool) {
	first, firstOK := inRange(startOfDay(from, zone))
	last, lastOK := inRange(startOfDay(to, zone).Add(-time.Millisecond))
	return first, last, firstOK && lastOK && first <= last
}

func startOfDay(date time.Time, zone *time.Location) time.Time {
	start := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, zone)
	if start.Day() != date.Day() { // the clocks skipped midnight
		_, start = start.ZoneBounds()
	}
	return start
}

// parseClock reads a day and a time of day, in lower case.
func parseClock(s string, zone *time.Location) (null.Time, bool) {
	s = plainDate(s)
	for _, date := range dayLayouts {
		for _, clock := range clockLayouts {
			if t, err := time.ParseInLocation(date+clock, s, zone); err == nil {
				return inRange(t)
			}
		}
	}
	return "", false
}

// MonthOf returns when the calendar month of t begins and when the next one does, in UTC.
func MonthOf(t null.Time) (from, until null.Time) {
	year, month, _ := t.Time().Date()
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	return null.At(first), null.At(first.AddDate(0, 1, 0))
}
