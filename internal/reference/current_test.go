// Package reference writes the end of docs/tools.md from the registry, and tests that it is current.
package reference

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"handoffd/internal/action"
	"handoffd/internal/engine"
	"handoffd/internal/errcode"
)

const (
	page   = "../../docs/tools.md"
	marker = "<!-- The rest is generated: go test ./internal/reference -update -->\n"
)

var update = flag.Bool("update", false, "rewrite docs/tools.md")

func TestToolReferenceIsCurrent(t *testing.T) {
	saved, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	got := strings.ReplaceAll(string(saved), "\r\n", "\n")
	fixed, _, _ := strings.Cut(got, marker)
	want := fixed + marker + reference()
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if got != want {
		t.Error("docs/tools.md is out of date; run: go test ./internal/reference -update")
	}
	for _, c := range engine.Catalogue.Registry {
		for _, code := range c.Codes() {
			if !strings.Contains(fixed, "| `"+string(code)+"` |") {
				t.Fatalf("the table of errors lacks %s", code)
			}
		}
	}
}

func reference() string {
	var tools, others strings.Builder
	usual := engine.Catalogue.Lookup("search_handoffs").Codes()
	for _, c := range engine.Catalogue.Registry {
		if c.Tool {
			describeTool(&tools, c, usual)
		} else {
			fmt.Fprintf(&others, "| `%s` | `%s` | %s | %s | %s |\n", c.Command, c.Name, c.Risk, c.Scope, cell(c.Purpose))
		}
	}
	return fmt.Sprintf(`
## Tools

In results, `+"`?`"+` marks a field that may be null or absent, and *brief* stands for %s.

The usual errors are %s.
%s
## Capabilities that are not tools

| Command | Name in the log | Risk | Scope | Purpose |
|---|---|---|---|---|
%s`, fields(brief(), nil), quoted(usual), &tools, &others)
}

func describeTool(w *strings.Builder, c *action.Capability, usual []errcode.Code) {
	risk := string(c.Risk)
	if c.Raised != "" {
		risk += "; high " + c.Raised
	}
	fmt.Fprintf(w, "\n### `%s`\n\n%s\n\n", c.Name, c.Purpose)
	if in := c.Input(); len(in.Order) > 0 {
		w.WriteString("| Argument | Type | Meaning |\n|---|---|---|\n")
		for _, name := range in.Order {
			required := ""
			if slices.Contains(in.Required, name) {
				required = " (required)"
			}
			fmt.Fprintf(w, "| `%s`%s | %s | %s |\n", name, required, kind(in.Properties[name]), cell(in.Properties[name].Description))
		}
		w.WriteString("\n")
	}
	fmt.Fprintf(w, "- Command: `handoffd %s`. Risk: %s.\n- Result: %s.\n", c.Command, risk, fields(c.Output(), brief().Order))
	w.WriteString("- Errors: the usual")
	if more := without(c.Codes(), usual); len(more) > 0 {
		w.WriteString(", and " + quoted(more))
	}
	if fewer := without(usual, c.Codes()); len(fewer) > 0 {
		w.WriteString(", but not " + quoted(fewer))
	}
	w.WriteString(".\n")
}

// kind describes an argument's type and bounds.
func kind(s *action.Schema) string {
	switch {
	case len(s.Enum) > 0:
		return quoted(s.Enum)
	case s.Type == "array":
		return fmt.Sprintf("list of %d to %d, each a %s", s.MinItems, s.MaxItems, kind(s.Items))
	case s.MinLength > 0:
		return fmt.Sprintf("string of %d to %d", s.MinLength, s.MaxLength)
	case s.MaxLength > 0:
		return fmt.Sprintf("string up to %d", s.MaxLength)
	case s.Maximum > 0:
		return fmt.Sprintf("integer, %d to %d", *s.Minimum, s.Maximum)
	}
	return s.Type
}

// brief is the summary of a handoff that many results share.
func brief() *action.Schema {
	return engine.Catalogue.Lookup("wait_for_handoff").Output().Properties["handoff"].AnyOf[0]
}

// fields lists an object's fields. If it has all the shared ones, they are written as one word.
func fields(object *action.Schema, shared []string) string {
	var list []string
	names := object.Order
	if len(shared) > 0 && len(without(shared, names)) == 0 {
		list, names = []string{"*brief*"}, without(names, shared)
	}
	for _, name := range names {
		s, optional := object.Properties[name], ""
		if s.AnyOf != nil || !slices.Contains(object.Required, name) {
			optional = "?"
		}
		list = append(list, strings.TrimSpace("`"+name+"`"+optional+" "+shape(s, shared)))
	}
	return strings.Join(list, ", ")
}

func shape(s *action.Schema, shared []string) string {
	switch {
	case s.AnyOf != nil:
		return shape(s.AnyOf[0], shared)
	case s.Items != nil:
		return `\[` + shape(s.Items, shared) + `\]`
	case len(s.Order) > 0:
		return "{" + fields(s, shared) + "}"
	case len(s.Enum) > 0:
		return "(" + strings.Join(s.Enum, ", ") + ")"
	}
	return ""
}

func without[T comparable](all, some []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return slices.Contains(some, v) })
}

func quoted[T ~string](words []T) string {
	list := make([]string, len(words))
	for i, word := range words {
		list[i] = "`" + string(word) + "`"
	}
	return strings.Join(list, ", ")
}

func cell(text string) string { return strings.ReplaceAll(text, "|", `\|`) }
