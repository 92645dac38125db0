// Package null has the two kinds of value that may be absent. For both, the
// empty string is NULL in SQL and null in JSON.
package null

import (
	"database/sql/driver"
	"fmt"
	"time"

	"handoffd/internal/rawjson"
)

// Text is a string that may be absent.
type Text string

// Value implements driver.Valuer.
func (t Text) Value() (driver.Value, error) {
	if t == "" {
		return nil, nil
	}
	return string(t), nil
}

// Scan implements sql.Scanner.
func (t *Text) Scan(src any) error {
	s, ok := src.(string)
	if !ok && src != nil {
		return fmt.Errorf("want text, got %T", src)
	}
	*t = Text(s)
	return nil
}

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	return rawjson.Quote(nil, string(t)), nil
}

// Time is an instant that may be absent. It is fixed-width UTC text, so that
// Go and SQL both order times by comparing strings.
type Time string

// At returns t to the millisecond.
func At(t time.Time) Time { return Time(t.UTC().Format("2006-01-02T15:04:05.000Z07:00")) }

// Time returns the instant, or the zero time if it is absent.
func (t Time) Time() time.Time {
	parsed, _ := time.Parse(time.RFC3339, string(t))
	return parsed
}

// Add returns t+d.
func (t Time) Add(d time.Duration) Time { return At(t.Time().Add(d)) }

// Sub returns t-u.
func (t Time) Sub(u Time) time.Duration { return t.Time().Sub(u.Time()) }

// Within reports whether t lies in the d before now. A time in the future,
// which a clock set back leaves behind, does not.
func (t Time) Within(d time.Duration, now Time) bool { return t != "" && t <= now && now.Sub(t) < d }

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) { return Text(t).Value() }

// Scan implements sql.Scanner.
func (t *Time) Scan(src any) error { return (*Text)(t).Scan(src) }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) { return Text(t).MarshalJSON() }
