package handoff

import (
	"errors"
	"strings"
	"time"

	"handoffd/internal/null"
)

var errNoPeriod = errors.New("must be a UTC day (2027-01-04, yesterday), a month (2027-01), " +
	"a time (2027-01-04 08:00) or a span before now (7d)")

// ParsePeriod reads one end of a time filter, and returns the first and last instant meant. What names no zone is in UTC.
func ParsePeriod(s string, now null.Time) (first, last null.Time, err error) {
	if t, ok := ParseTime(s); ok {
		return t, t, nil
	}
	typed := strings.TrimSuffix(strings.Join(strings.Fields(strings.ToLower(s)), " "), " utc")
	if typed == "now" {
		return now, now, nil
	}
	typed = strings.NewReplacer(
		"today", now.Time().Format(time.DateOnly),
		"yesterday", now.Add(-day).Time().Format(time.DateOnly),
	).Replace(typed)
	if first, last, ok := parseDate(typed); ok {
		return first, last, nil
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

// parseDate reads a day, a month or a day with a time of day, in UTC.
func parseDate(s string) (first, last null.Time, ok bool) {
	s = strings.NewReplacer("/", "-", ".", "-", ",", "").Replace(strings.TrimSpace(s))
	for _, layout := range monthLayouts {
		if t, err := time.Parse(layout, s); err == nil {
			return between(t, t.AddDate(0, 1, 0))
		}
	}
	for _, layout := range dayLayouts {
		if t, err := time.Parse(layout, s); err == nil {
			return between(t, t.Add(day))
		}
		for _, clock := range clockLayouts {
			if t, err := time.Parse(layout+clock, s); err == nil {
				return between(t, t.Add(time.Millisecond))
			}
		}
	}
	return "", "", false
}

// between returns the instants from one time to just before another.
func between(from, to time.Time) (first, last null.Time, ok bool) {
	first, ok = inRange(from)
	return first, null.At(to.Add(-time.Millisecond)), ok
}

// MonthOf returns when the calendar month of t begins and when the next one does, in UTC.
func MonthOf(t null.Time) (from, until null.Time) {
	year, month, _ := t.Time().Date()
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	return null.At(first), null.At(first.AddDate(0, 1, 0))
}
