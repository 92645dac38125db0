package action

import (
	"cmp"
	"strconv"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// This file finds an approval, and words it for the person who decides. It only reads.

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
