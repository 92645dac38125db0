package action

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// A question mentions a few of the recent denials.
const (
	denialsRemembered = 30 * 24 * time.Hour
	denialsCompared   = 200
	denialsShown      = 3
)

// A Question is all that a person needs in order to approve or deny, and what then became of it.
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
	Price       string                `json:"estimated_price,omitempty" desc:"Of a filing, if its result is proven"`
	Denials     []Denial              `json:"denied_before,omitempty" desc:"Similar needs of this account"`
	handoff.Fate

	Trouble    string `json:"trouble,omitempty" desc:"Why no watcher may carry it out"`
	CanApprove bool   `json:"-"` // it waits, or a denial still holds that a person may overrule
}

// A Denial is an earlier need that a person would not have sent.
type Denial struct {
	Ref     null.Text `json:"ref"`
	Summary null.Text `json:"gap_summary" desc:"Written by an agent"`
	At      null.Time `json:"denied_at"`
	Reason  null.Text `json:"reason"`
}

// similarDenials returns the account's recent denials that share a word with summary, the newest first.
func similarDenials(tx *store.Tx, account string, summary null.Text, now null.Time) ([]Denial, error) {
	denied, err := tx.DeniedFilings(account, now.Add(-denialsRemembered), denialsCompared)
	words := handoff.Analyse(string(summary))
	var denials []Denial
	for _, a := range denied {
		h, err := tx.HandoffByRef(a.Ref)
		if h == nil || len(denials) == denialsShown {
			return denials, err
		}
		if words.Score(handoff.Analyse(string(h.Summary))) > 0 {
			denials = append(denials, Denial{Ref: a.Ref, Summary: h.Summary, At: a.DecidedAt, Reason: a.DenialReason})
		}
	}
	return denials, err
}

// A Lookalike is a need of another account that a filing may repeat.
type Lookalike struct {
	errcode.OpenNeed
	AccountLabel string `json:"-"`
	Merge        string `json:"merge" desc:"The command that joins the two accounts, if they are one agent"`
}

func lookalikes(tx *store.Tx, a *handoff.Approval, now null.Time) ([]Lookalike, error) {
	var all []Lookalike
	for _, ref := range a.MayRepeat {
		h, err := tx.HandoffByRef(null.Text(ref))
		if h == nil {
			return all, err
		}
		all = append(all, Lookalike{
			OpenNeed:     errcode.Mention(h, now),
			AccountLabel: strconv.Quote(tx.AccountName(h.Account)),
			Merge:        account.MergeCommand(a.Account, h.Account),
		})
	}
	return all, nil
}

// question returns the question about a, as things stand.
func (c *Env) question(tx *store.Tx, a *handoff.Approval) (*Question, error) {
	now := c.Now()
	capability := cmp.Or(c.Lookup(a.Action), &Capability{Title: a.Action})
	q := &Question{
		ID:          a.ID,
		State:       a.StateAt(now),
		Action:      a.Action,
		Title:       capability.Title,
		Risk:        a.Risk,
		Reason:      a.Reason,
		Account:     a.Account,
		Ref:         a.Ref,
		RequestedBy: a.RequestedBy,
		RequestedAt: a.RequestedAt,
		ExpiresAt:   a.ExpiresAt,
		Summary:     null.Text(gjson.Get(a.Args, "gap_summary").Str),
		Data:        dataOf(a.Args),
		Effects:     capability.Effects,
		CanApprove:  now < a.ExpiresAt && (a.State == handoff.Requested || a.State == handoff.Denied),
	}
	if in, ok := c.approvedInput(a).(Titler); ok {
		q.Title = cmp.Or(in.Title(), q.Title)
	}
	accounts, err := c.Keys.Describe(tx, a.Account, now)
	if err != nil {
		return nil, err
	}
	for _, info := range accounts {
		q.AccountName = null.Text(info.Label)
		q.Service = null.Text(info.URL)
		if q.State == handoff.Granted && info.Health.Blind() {
			q.Trouble = info.Health.Message
		}
	}
	h, err := tx.HandoffByRef(a.Ref)
	if err != nil {
		return nil, err
	}
	if h != nil {
		q.Summary = h.Summary
	}
	q.Fate = c.Fate(a, h)
	if a.Action != handoff.FilingAction {
		return q, nil
	}
	q.Price = c.Settings.Price.String()
	if !q.CanApprove {
		return q, nil
	}
	q.Denials, err = similarDenials(tx, a.Account, q.Summary, now)
	if err == nil && c.Person {
		q.Lookalikes, err = lookalikes(tx, a, now)
	}
	return q, err
}

// A Titler is an input that says better than its capability's title what a person is asked about, or returns "".
type Titler interface{ Title() string }

func (c *Env) approvedInput(a *handoff.Approval) any {
	capability := c.Lookup(a.Action)
	if capability == nil {
		return nil
	}
	return Decode(capability.Input(), []byte(a.Args), c.path.Masker).Value
}

// Fate returns what has become of an approval, which concerns h if that is not nil.
func (c *Env) Fate(a *handoff.Approval, h *handoff.Handoff) handoff.Fate {
	capability := c.Lookup(a.Action)
	return a.FateAt(h, capability != nil && capability.Effects.Changes, c.Now())
}

// A Datum is one argument, or one item of a list.
type Datum struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// dataOf lists an approval's arguments in their own order, with each item of a list numbered.
func dataOf(args string) []Datum {
	data := []Datum{}
	for name, value := range gjson.Parse(args).ForEach {
		if !value.IsArray() || value.Raw == "[]" {
			data = append(data, Datum{Name: name.Str, Value: value.String()})
			continue
		}
		for i, item := range value.Array() {
			data = append(data, Datum{Name: fmt.Sprint(name.Str, " ", i+1), Value: item.String()})
		}
	}
	return data
}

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
	if q.ID != "" {
		line("Approval", q.ID+", "+string(q.Risk)+" risk, valid until "+string(q.ExpiresAt))
	}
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

// A Relay is a question for the adapter to pass on, with the challenge that the Answer must quote.
type Relay struct {
	Question  *Question
	Challenge string
}

// An Answer is what a host says that a person replied to a Relay.
type Answer struct {
	Challenge string
	Yes       bool
}

// askInHost waits for the person's answer, and returns the approval as it then is.
func (c *Job) askInHost(asked *handoff.Approval, question *Question) (a *handoff.Approval, err error) {
	answer := Answer{Challenge: string(asked.Challenge), Yes: c.Ask(c.Ctx, question)}
	err = c.Store.Write(func(tx *store.Tx) (err error) {
		a, err = tx.Approval(asked.ID)
		if err != nil {
			return err
		}
		if a == nil {
			return errcode.NoHandoff()
		}
		return c.recordAnswer(tx, a, answer)
	})
	return a, err
}

// recordAnswer records an answer, if it is to the question last put. A host may decline
// without showing anything, so its no leaves the approval open for the CLI.
func (c *Job) recordAnswer(tx *store.Tx, a *handoff.Approval, answer Answer) error {
	if a.StateAt(c.Now()) != handoff.Requested || a.Challenge == "" || string(a.Challenge) != answer.Challenge {
		return nil
	}
	a.Challenge = ""
	if answer.Yes {
		return c.decide(tx, c.author(), a, handoff.Granted, audit.ApprovalGranted)
	}
	return c.author().SaveApproval(tx, audit.ApprovalDeclined, a)
}

// questionOrAnswer takes the answer that came with the call, or else returns the question
// if the adapter can put it. A critical action is never asked about in a host.
func (c *Job) questionOrAnswer(tx *store.Tx, a *handoff.Approval) (*Question, error) {
	canAsk := c.Ask != nil || c.CanRelay
	if !canAsk || a.State != handoff.Requested || a.Risk == handoff.Critical && !c.Person {
		return nil, nil
	}
	if c.Answer != nil {
		return nil, c.recordAnswer(tx, a, *c.Answer)
	}
	a.Challenge = null.Text(randomID(26))
	if err := tx.SaveApproval(a); err != nil {
		return nil, err
	}
	return c.question(tx, a)
}

func (c *Env) decide(
	tx *store.Tx,
	by ledger.Author,
	a *handoff.Approval,
	state handoff.ApprovalState,
	kind audit.Kind,
) error {
	a.State = state
	a.Challenge = ""
	a.DecidedBy = null.Text(c.Actor)
	a.DecidedVia = null.Text(c.Via)
	a.DecidedAt = c.Now()
	return by.SaveApproval(tx, kind, a)
}
