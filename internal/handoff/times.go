package handoff

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"handoffd/internal/null"
)

const day = 24 * time.Hour

// ParseDeadline reads a time with a zone, or a span from now such as "48h".
// The result lies in the future and at most 30 days ahead, as the service demands.
func ParseDeadline(s string, now null.Time) (null.Time, error) {
	deadline, ok := ParseTime(s)
	span, spanErr := ParseSpan(s)
	if spanErr == nil {
		deadline = now.Add(span)
		ok = true
	}
	_, lacksZone := ParseTime(strings.TrimSpace(s) + "Z")
	_, _, isDate := parseDate(s)
	switch {
	case errors.Is(spanErr, ErrAmbiguousSpan):
		return "", spanErr
	case !ok && (lacksZone || isDate):
		return "", errors.New("needs a time of day and a zone, as in 2027-01-04T08:00:00Z, " +
			"or can be a span such as 48h")
	case !ok:
		return "", errors.New("must be ISO 8601 with a zone, as in 2027-01-04T08:00:00Z, or a span such as 48h or 7d")
	case deadline <= now:
		return "", errors.New("must be in the future; it is now " + string(now))
	case deadline > now.Add(30*day):
		return "", errors.New("must be at most 30 days ahead; it is now " + string(now))
	}
	return deadline, nil
}

// ParseTime reads the spellings of ISO 8601 that have a zone.
func ParseTime(s string) (null.Time, bool) {
	if t, err := time.Parse(time.RFC3339, s); err == nil {
		return inRange(t)
	}
	s = strings.ToUpper(strings.TrimSpace(s))
	date, clock, _ := strings.Cut(strings.Replace(s, " ", "T", 1), "T")
	clock = strings.NewReplacer(" ", "", "UTC", "Z", "GMT", "Z").Replace(clock)
	if sign := strings.IndexAny(clock, "+-"); sign > 0 { // the offset counts, not a zone's name beside it
		offset := strings.TrimSuffix(clock[sign+1:], "Z")
		if len(offset) == 1 || strings.Index(offset, ":") == 1 {
			offset = "0" + offset
		}
		clock = strings.TrimSuffix(clock[:sign], "Z") + clock[sign:sign+1] + offset
	}
	s = strings.ReplaceAll(date, "/", "-") + "T" + clock
	for _, layout := range []string{"2006-1-2T15:04:05", "2006-1-2T15:04", "20060102T150405", "20060102T1504"} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
			if t, err := time.Parse(layout+zone, s); err == nil {
				return inRange(t)
			}
		}
	}
	return "", false
}

// inRange refuses the years that would break the fixed width.
func inRange(t time.Time) (null.Time, bool) {
	if year := t.UTC().Year(); year < 1 || year > 9999 {
		return "", false
	}
	return null.At(t), true
}

var spanPart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(\d{1,9}(?:\.\d+)?)\s*(ms|w(?:eeks?)?|d(?:ays?)?|` +
		`h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)`)
})

// The errors of ParseSpan. Each reads on from the name of what was given.
var (
	ErrAmbiguousSpan = errors.New("is ambiguous: M could mean months or minutes; write days (30d) or minutes (2min)")
	errNoSpan        = errors.New(`must be a length of time with its unit, such as "30s" or "5m"`)
)

var capitalM = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d\s*M(?:[^A-Za-z]|$)`) })

// ParseSpan reads a length of time such as "90s", "1h30m", "7d", "in 2 days" or "PT48H".
// Many programs write months as M, so that means minutes only where its place
// shows it: after hours or ISO 8601's T, or before seconds.
func ParseSpan(s string) (time.Duration, error) {
	span, ok := sumSpan(s)
	if !ok {
		return 0, errNoSpan
	}
	if at := capitalM().FindStringIndex(s); at != nil {
		before, after := strings.ToLower(s[:at[0]]), strings.ToLower(s[at[1]:])
		beforeSeconds := strings.Contains(after, "s") && !strings.ContainsAny(after, "wyh")
		if !strings.ContainsAny(before, "ht") && !beforeSeconds {
			return 0, ErrAmbiguousSpan
		}
	}
	return span, nil
}

func sumSpan(s string) (time.Duration, bool) {
	s = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "in "), "+")
	if period, isISO := strings.CutPrefix(s, "p"); isISO {
		date, clock, _ := strings.Cut(period, "t")
		if strings.Contains(date, "m") { // months
			return 0, false
		}
		s = date + clock
	}
	s = strings.ReplaceAll(s, ", ", " ")
	if s == "" || strings.Contains(s, "-") {
		return 0, false
	}
	units := map[byte]time.Duration{'w': 7 * day, 'd': day, 'h': time.Hour, 'm': time.Minute, 's': time.Second}
	var total float64
	for s != "" {
		part := spanPart().FindStringSubmatch(s)
		if part == nil {
			return 0, false
		}
		unit := units[part[2][0]]
		if part[2] == "ms" {
			unit = time.Millisecond
		}
		n, _ := strconv.ParseFloat(part[1], 64)
		total += n * float64(unit)
		s = s[len(part[0]):]
	}
	return time.Duration(min(total, float64(100*365*day))), true
}

var errNoPeriod = errors.New("must be a UTC day (2027-01-04, yesterday), a month (2027-01), " +
	"a time (2027-01-04 08:00) or a span before now (7d)")

// ParsePeriod reads one end of a time filter, and returns the first and last instant meant. What names no zone is
// in UTC.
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
