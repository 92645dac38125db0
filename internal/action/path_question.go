package action

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Question is all that a person needs in order to approve or deny.
type Question struct {
	ID          string                `json:"approval_id"`
	State       handoff.ApprovalState `json:"state"`
	Action      string                `json:"action"`
	Title       string                `json:"title"`
	Risk        handoff.Risk          `json:"risk"`
	Reason      string                `json:"reason"`
	Account     string                `json:"account"`
	AccountName null.Text             `json:"account_name"`
	Service     null.Text             `json:"api_url"`
	Ref         null.Text             `json:"ref"`
	Summary     null.Text             `json:"gap_summary" desc:"Of the handoff concerned; written by an agent"`
	RequestedBy null.Text             `json:"requested_by" desc:"Self-declared"`
	RequestedAt null.Time             `json:"requested_at"`
	ExpiresAt   null.Time             `json:"expires_at"`
	Data        []Datum               `json:"data" desc:"The exact arguments; written by an agent"`
	Effects     Effects               `json:"effects"`
	Lookalikes  []Lookalike           `json:"may_repeat,omitempty" desc:"Only for a person: open needs of other accounts"`
}

// A Datum is one argument, or one item of a list.
type Datum struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (c *call) question(tx *store.Tx, a *handoff.Approval) (*Question, error) {
	capability := Lookup(a.Action)
	q := &Question{
		ID:          a.ID,
		State:       a.StateAt(c.now()),
		Action:      a.Action,
		Title:       capability.Title,
		Risk:        a.Risk,
		Reason:      a.Reason,
		Account:     a.Account,
		Ref:         a.Ref,
		RequestedBy: a.RequestedBy,
		RequestedAt: a.RequestedAt,
		ExpiresAt:   a.ExpiresAt,
		Data:        dataOf(a.Args),
		Effects:     capability.Effects,
	}
	accounts, err := tx.Accounts(a.Account)
	if err != nil {
		return nil, err
	}
	if len(accounts) == 1 {
		q.AccountName = accounts[0].Name
		q.Service = null.Text(accounts[0].URL)
	}
	h, err := tx.Handoff(handoff.ParseRef(string(a.Ref)))
	if err != nil {
		return nil, err
	}
	if h != nil {
		q.Summary = h.Summary
	}
	q.Lookalikes, err = c.showLookalikes(tx, a, h)
	return q, err
}

// dataOf lists a caller's arguments in their own order, with each item of a list numbered.
func dataOf(args string) []Datum {
	data := []Datum{}
	for name, value := range gjson.Parse(args).ForEach {
		items := value.Array()
		if !value.IsArray() || len(items) == 0 {
			data = append(data, Datum{Name: name.Str, Value: value.String()})
			continue
		}
		for i, item := range items {
			data = append(data, Datum{Name: fmt.Sprintf("%s %d", name.Str, i+1), Value: item.String()})
		}
	}
	return data
}

// String lays the question out. Each text from an agent is quoted on one line,
// with anything invisible escaped, so that it cannot pass for our own words.
func (q *Question) String() string {
	var b strings.Builder
	line := func(name, value string) { fmt.Fprintf(&b, "%-16s %s\n", name+":", value) }
	fmt.Fprintf(&b, "handoffd needs your approval (%s, %s risk).\n\n", q.ID, q.Risk)
	line("Action", q.Title+" ("+q.Action+")")
	line("Why you", q.Reason)
	line("Asked by", strconv.Quote(string(q.RequestedBy))+" (its own name for itself), at "+string(q.RequestedAt))
	if q.Service != "" {
		name := cmp.Or(q.AccountName, "key from the environment")
		line("Account", fmt.Sprintf("%s %q at %s", q.Account, name, q.Service))
	}
	if q.Ref != "" {
		line("Handoff", string(q.Ref)+" "+strconv.Quote(string(q.Summary)))
	}
	for _, other := range q.Lookalikes {
		line("May repeat", fmt.Sprintf("%s (%s, in account %s) %q",
			other.Ref, other.State, other.Account, other.Summary))
		line("If one agent", "deny this, and run `"+other.Merge+"`")
	}
	b.WriteString("\nThe exact data. What is in quotes was written by the caller, not by handoffd:\n")
	for _, d := range q.Data {
		fmt.Fprintf(&b, "  | %s: %s\n", d.Name, strconv.Quote(d.Value))
	}
	if len(q.Data) == 0 {
		b.WriteString("  | no arguments\n")
	}
	b.WriteString("\n")
	line("Outside effects", q.Effects.Outside)
	line("Affects", q.Effects.Affects)
	line("Undoing it", q.Effects.Undo)
	line("What follows", q.Effects.Next)
	line("Valid until", string(q.ExpiresAt))
	return b.String()
}
