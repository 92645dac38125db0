package action

import (
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/similar"
	"handoffd/store"
)

// A question mentions a few of the recent denials.
const (
	denialsRemembered = 30 * 24 * time.Hour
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
}

// A Denial is an earlier need that a person would not have sent.
type Denial struct {
	Ref     null.Text `json:"ref"`
	Summary null.Text `json:"gap_summary" desc:"Written by an agent"`
	At      null.Time `json:"denied_at"`
	Reason  null.Text `json:"reason"`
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
	if link := gjson.Get(a.Args, "link_handoff_id").Str; link != "" && link != noLink {
		q.Title = "Link " + string(a.Ref) + " to the ConnexAgents id " + link
	}
	accounts, err := tx.Accounts(a.Account)
	if err != nil {
		return nil, err
	}
	if len(accounts) == 1 {
		q.AccountName = null.Text(accounts[0].Label)
		q.Service = null.Text(accounts[0].URL)
	}
	h, err := tx.Handoff(handoff.ParseRef(string(a.Ref)))
	if err != nil {
		return nil, err
	}
	if h != nil {
		q.Summary = h.Summary
	}
	q.Fate = a.FateAt(handoff.FateFacts{
		Handoff:     h,
		AccountName: strconv.Quote(string(q.AccountName)),
		Changes:     capability.Effects.Changes,
	}, c.now())
	if a.Action != handoff.FilingAction {
		return q, nil
	}
	q.Price = c.settings.Price.String()
	if q.State != handoff.Requested {
		return q, nil
	}
	q.Denials, err = c.similarDenials(tx, a.Account, q.Summary)
	if err != nil {
		return nil, err
	}
	q.Lookalikes, err = c.showLookalikes(tx, a, h)
	return q, err
}

// similarDenials returns the account's recent denials that may be of the same problem, the closest first.
func (c *call) similarDenials(tx *store.Tx, account string, summary null.Text) ([]Denial, error) {
	denied, err := tx.DeniedFilings(account, c.now().Add(-denialsRemembered), maxPage)
	if err != nil {
		return nil, err
	}
	byNum := map[int64]Denial{}
	var candidates []similar.Candidate
	for _, a := range denied {
		h, err := tx.Handoff(handoff.ParseRef(string(a.Ref)))
		if err != nil {
			return nil, err
		}
		if h != nil && h.Summary != "" {
			byNum[h.Num] = Denial{Ref: a.Ref, Summary: h.Summary, At: a.DecidedAt, Reason: a.DenialReason}
			candidates = append(candidates, similar.Candidate{Num: h.Num, Summary: string(h.Summary)})
		}
	}
	matches := similar.NotRuledOut(string(summary), candidates)
	var denials []Denial
	for _, match := range matches[:min(len(matches), denialsShown)] {
		denials = append(denials, byNum[match.Num])
	}
	return denials, nil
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
