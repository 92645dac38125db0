// Package screen writes for a terminal. Whatever text it is given stays text:
// no control character gets through.
package screen

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/rivo/uniseg"

	"handoffd/internal/null"
)

// Unsafe reports whether r can act on a terminal, or break or turn a line.
func Unsafe(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Clean returns text on one line, with each control character spelled out.
func Clean(text string) string {
	return escape(strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ").Replace(text))
}

// JSON returns compact JSON with the control characters that JSON allows escaped too.
func JSON(text []byte) string { return escape(string(text)) }

func escape(text string) string {
	var b strings.Builder
	for _, r := range text {
		if Unsafe(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Fit returns text cleaned, and shortened to width columns.
func Fit[T ~string](long T, width int) string {
	text := Clean(string(long))
	if uniseg.StringWidth(text) <= width {
		return text
	}
	g := uniseg.NewGraphemes(text)
	for g.Next() {
		width -= g.Width()
		if width < 1 {
			end, _ := g.Positions()
			return text[:end] + "…"
		}
	}
	return text
}

// A Page collects lines and aligns their tab-separated columns.
type Page struct{ w *tabwriter.Writer }

// New returns a page that is written to w by Flush.
func New(w io.Writer) *Page { return &Page{w: tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// Flush writes out the lines so far.
func (p *Page) Flush() error { return p.w.Flush() }

// Line adds a line. Only format can lay things out; it takes %s for every argument.
func (p *Page) Line(format string, args ...any) {
	for i, arg := range args {
		args[i] = Clean(fmt.Sprint(arg))
	}
	fmt.Fprintf(p.w, format+"\n", args...)
}

// Row adds a row of a table, with a dash for each empty cell.
func (p *Page) Row(cells ...any) {
	for i, cell := range cells {
		if fmt.Sprint(cell) == "" {
			cells[i] = "-"
		}
	}
	p.Line(strings.Repeat("%s\t", len(cells)-1)+"%s", cells...)
}

// Field adds a name and a value, which keeps its lines. An empty value adds nothing.
func (p *Page) Field(name string, value any) {
	for line := range strings.Lines(fmt.Sprint(value)) {
		p.Line("%s\t%s", name, strings.TrimRight(line, "\r\n"))
		name = ""
	}
}

// Span returns a length of time in its two largest units, such as "2d 3h".
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	d = d.Round(time.Second)
	switch {
	case d < 0:
		return "-" + Span(-max(d, -1<<62))
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return strings.TrimSuffix(fmt.Sprintf("%dm %ds", d/time.Minute, d%time.Minute/time.Second), " 0s")
	}
	d = d.Round(time.Minute)
	if d < day {
		return strings.TrimSuffix(fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute), " 0m")
	}
	d = d.Round(time.Hour)
	return strings.TrimSuffix(fmt.Sprintf("%dd %dh", d/day, d%day/time.Hour), " 0h")
}

// Ago returns a time relative to now, such as "3h ago" or "in 2d", or "" if it is absent.
func Ago(t null.Time) string {
	switch d := time.Since(t.Time()); {
	case t == "":
		return ""
	case d < 0:
		return "in " + Span(-d)
	default:
		return Span(d) + " ago"
	}
}

// Clock returns a time to the second in UTC, or "" if it is absent.
func Clock(t null.Time) string {
	if t == "" {
		return ""
	}
	return t.Time().Format("2006-01-02 15:04:05Z")
}
