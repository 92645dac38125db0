package action

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"handoffd/internal/handoff"
)

// Opening returns what a person must know even if they read nothing else.
// Some hosts show only three lines, so the one that may wrap comes last.
func (q *Question) Opening() []string {
	if q.Action == handoff.FilingAction {
		return []string{
			"Send this need to ConnexAgents? It cannot be undone.",
			"Estimated price: " + q.Price + " if the result is proven.",
			"Need: " + strconv.Quote(string(q.Summary)),
		}
	}
	lines := []string{q.Title + "?", "Outside effects: " + q.Effects.Outside}
	if q.Ref != "" {
		lines = append(lines, "Handoff: "+string(q.Ref)+" "+strconv.Quote(string(q.Summary)))
	}
	return lines
}

// String lays the question out. Each text from an agent is quoted on one line,
// with anything invisible escaped, so that it cannot pass for our own words.
func (q *Question) String() string {
	var b strings.Builder
	line := func(name, value string) { fmt.Fprintf(&b, "%-16s %s\n", name+":", value) }
	b.WriteString(strings.Join(q.Opening(), "\n") + "\n\n")
	line("Why you", q.Reason)
	for _, denial := range q.Denials {
		line("Denied before", denial.String())
	}
	for _, other := range q.Lookalikes {
		line("May repeat", fmt.Sprintf("%s (%s, in account %s) %q",
			other.Ref, other.State, other.AccountLabel, other.Summary))
		line("If one agent", "deny this, and run `"+other.Merge+"`")
	}
	line("Asked by", strconv.Quote(string(q.RequestedBy))+" (its own name for itself), at "+string(q.RequestedAt))
	if q.Service != "" {
		line("Account", fmt.Sprintf("%q at %s", q.AccountName, q.Service))
	}
	line("Approval", strings.TrimSpace(q.ID+" for "+q.Action+" "+string(q.Ref))+", "+string(q.Risk)+" risk")
	b.WriteString("\nThe exact data. What is in quotes was written by the caller, not by handoffd:\n")
	for _, d := range q.Data {
		fmt.Fprintf(&b, "  | %s: %s\n", d.Name, strconv.Quote(d.Value))
	}
	if len(q.Data) == 0 {
		b.WriteString("  | no arguments\n")
	}
	b.WriteString("\n")
	if q.Action == handoff.FilingAction {
		line("Outside effects", q.Effects.Outside)
	}
	line("Affects", q.Effects.Affects)
	line("Undoing it", q.Effects.Undo)
	line("What follows", q.Effects.Next)
	line("Valid until", string(q.ExpiresAt))
	return b.String()
}

// String names the denied need, the day and the reason.
func (d Denial) String() string {
	text := fmt.Sprintf("%s %q, on %s", d.Ref, d.Summary, d.At.Time().Format(time.DateOnly))
	if d.Reason == "" {
		return text
	}
	return text + ", because " + strconv.Quote(string(d.Reason))
}
