package web

import (
	"cmp"
	"fmt"
	"html"
	"html/template"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"handoffd/internal/engine"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/screen"
	"handoffd/internal/tracking"
)

func functions(base string) template.FuncMap {
	return template.FuncMap{
		"base":    func() string { return base },
		"text":    func(v any) template.HTML { return quote(v, ordinary) },
		"exact":   func(v any) template.HTML { return quote(v, "") },
		"prose":   prose,
		"hint":    engine.InCommands,
		"isMail":  func(contact string) bool { return !webLink(null.Text(contact)) },
		"fit":     func(width int, v any) string { return screen.Fit(fmt.Sprintf("%.1000s", v), width) },
		"words":   func(v any) string { return strings.ReplaceAll(fmt.Sprint(v), "_", " ") },
		"name":    func(project null.Text) string { return filepath.Base(string(project)) },
		"webLink": webLink,
		"span":    screen.Span,
		"clock":   screen.Clock,
		"timed":   handoff.TimedStates,
		"bar":     barOf,
	}
}

// ordinary has the invisible characters that emoji and some scripts are spelled with.
const ordinary = "\u200c\u200d\ufe0f"

// quote returns somebody else's text as HTML. It cannot turn the text around it,
// and each invisible character, but for those allowed, is spelled out.
func quote(v any, allowed string) template.HTML {
	var b strings.Builder
	b.WriteString("<bdi>")
	for _, r := range html.EscapeString(strings.ReplaceAll(fmt.Sprintf("%s", v), "\r\n", "\n")) {
		if invisible(r) && !strings.ContainsRune(allowed, r) {
			fmt.Fprintf(&b, `<mark>%U</mark>`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return template.HTML(b.String() + "</bdi>")
}

var commandOrQuotation = regexp.MustCompile("`[^`]+`" + `|"(?:[^"\\]|\\.)*"`)

// prose returns our own sentences as HTML. They have commands in backticks, and quote others as Go does.
func prose(text string) (out template.HTML) {
	at := 0
	for _, match := range commandOrQuotation.FindAllStringIndex(text, -1) {
		part := text[match[0]:match[1]]
		inner, err := strconv.Unquote(part)
		if err != nil {
			continue
		}
		out += quote(text[at:match[0]], ordinary)
		if part[0] == '`' {
			out += "<code>" + quote(inner, "") + "</code>"
		} else {
			out += "“" + quote(inner, "") + "”"
		}
		at = match[1]
	}
	return out + quote(text[at:], ordinary)
}

func invisible(r rune) bool {
	if r >= ' ' && r <= '~' || r == '\n' || r == '\t' {
		return false
	}
	return !unicode.IsGraphic(r) ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func webLink(address null.Text) bool {
	u, err := url.Parse(string(address))
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

// A segment is one stay on a bar.
type segment struct {
	handoff.Stay
	X, Width string
}

// A bar lays a handoff's stages and its deadline on one axis.
type bar struct {
	tracking.Glimpse
	Stages    []segment
	Start     null.Time
	DeadlineX string // empty if no deadline counts
}

func barOf(h tracking.Glimpse, now null.Time) bar {
	t := h.Handoff.Timeline
	b := bar{Glimpse: h, Start: cmp.Or(t.DetectedAt, h.Handoff.CreatedAt)}
	stays := t.Stays(h.State, now)
	end := h.Deadline
	for _, s := range stays {
		b.Start = min(b.Start, s.From)
		end = max(end, s.From.Add(s.Took))
	}
	whole := end.Sub(b.Start)
	for _, s := range stays {
		b.Stages = append(b.Stages, segment{
			Stay:  s,
			X:     percent(s.From.Sub(b.Start), whole, 0),
			Width: percent(s.Took, whole, sliver),
		})
	}
	if h.Standing.Timing != handoff.NoTiming {
		b.DeadlineX = percent(h.Deadline.Sub(b.Start), whole, 0)
	}
	return b
}

// sliver is the least width, in percent, that can still be seen.
const sliver = 1

func percent(part, whole time.Duration, least float64) string {
	return fmt.Sprintf("%.2f%%", min(100, max(least, 100*float64(part)/float64(max(whole, 1)))))
}
