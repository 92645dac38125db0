package web

import (
	"fmt"
	"html"
	"html/template"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/screen"
)

func functions(base string) template.FuncMap {
	return template.FuncMap{
		"base":    func() string { return base },
		"text":    func(v any) template.HTML { return quote(v, ordinary) },
		"exact":   func(v any) template.HTML { return quote(v, "") },
		"prose":   prose,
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

var command = regexp.MustCompile("`([^`]+)`")

// prose returns our own sentences as HTML. They have commands in backticks, and may quote somebody else.
func prose(text string) template.HTML {
	return template.HTML(command.ReplaceAllString(string(quote(text, ordinary)), "<code>$1</code>"))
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
