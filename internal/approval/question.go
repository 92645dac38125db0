// Package approval finds an approval, and words it for the person who decides. It only reads.
package approval

import (
	"strconv"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/similar"
	"handoffd/store"
)

// A question mentions a few of the recent denials.
const (
	denialsRemembered = 30 * 24 * time.Hour
	denialsCompared   = 200
	denialsShown      = 3
)

// Effects say what a capability does, in the words put to whoever must approve it.
type Effects struct {
	Changes  bool   `json:"changes" desc:"It changes more than the log and the cache"`
	Replaces bool   `json:"replaces" desc:"It may overwrite or hide something"`
	Network  bool   `json:"network" desc:"It may talk to the service"`
	Repeats  bool   `json:"idempotent" desc:"Calling it again changes nothing more"`
	Outside  string `json:"outside"`
	Affects  string `json:"affects"`
	Undo     string `json:"undo"`
	Next     string `json:"next"`
}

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

	CanApprove bool `json:"-"` // it waits, or a denial still holds that a person may overrule
}

// A Denial is an earlier need that a person would not have sent.
type Denial struct {
	Ref     null.Text `json:"ref"`
	Summary null.Text `json:"gap_summary" desc:"Written by an agent"`
	At      null.Time `json:"denied_at"`
	Reason  null.Text `json:"reason"`
}

// Facts are what a question needs that is not stored.
type Facts struct {
	Title     string // of the action
	Effects   Effects
	Price     handoff.Price
	ForPerson bool // who may be shown the needs of other accounts
}

// Describe returns the question about a, as things stand at now.
func Describe(tx *store.Tx, a *handoff.Approval, facts Facts, now null.Time) (*Question, error) {
	data, err := dataOf(a.Args)
	if err != nil {
		return nil, err
	}
	q := &Question{
		ID:          a.ID,
		State:       a.StateAt(now),
		Action:      a.Action,
		Title:       facts.Title,
		Risk:        a.Risk,
		Reason:      a.Reason,
		Account:     a.Account,
		Ref:         a.Ref,
		RequestedBy: a.RequestedBy,
		RequestedAt: a.RequestedAt,
		ExpiresAt:   a.ExpiresAt,
		CanApprove:  now < a.ExpiresAt && (a.State == handoff.Requested || a.State == handoff.Denied),
		Data:        data,
		Effects:     facts.Effects,
	}
	accounts, err := tx.Accounts(a.Account)
	if err != nil {
		return nil, err
	}
	if len(accounts) == 1 {
		q.AccountName = null.Text(accounts[0].Label)
		q.Service = null.Text(accounts[0].URL)
	}
	h, err := tx.HandoffByRef(a.Ref)
	if err != nil {
		return nil, err
	}
	if h != nil {
		q.Summary = h.Summary
	}
	q.Fate = a.FateAt(handoff.FateFacts{
		Handoff:     h,
		AccountName: strconv.Quote(string(q.AccountName)),
		Changes:     facts.Effects.Changes,
	}, now)
	if a.Action != handoff.FilingAction {
		return q, nil
	}
	q.Price = facts.Price.String()
	if !q.CanApprove {
		return q, nil
	}
	q.Denials, err = similarDenials(tx, a.Account, q.Summary, now)
	if err != nil {
		return nil, err
	}
	if facts.ForPerson {
		q.Lookalikes, err = lookalikes(tx, a, now)
	}
	return q, err
}

// similarDenials returns the account's recent denials that may be of the same problem, the closest first.
func similarDenials(tx *store.Tx, account string, summary null.Text, now null.Time) ([]Denial, error) {
	denied, err := tx.DeniedFilings(account, now.Add(-denialsRemembered), denialsCompared)
	if err != nil {
		return nil, err
	}
	byNum := map[int64]Denial{}
	var candidates []similar.Candidate
	for _, a := range denied {
		h, err := tx.HandoffByRef(a.Ref)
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

// A Lookalike is a need of another account that a filing may repeat.
type Lookalike struct {
	account.OpenNeed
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
			OpenNeed:     account.OpenNeed{Ref: ref, State: h.StateAt(now), Account: h.Account, Summary: h.Summary},
			AccountLabel: strconv.Quote(tx.AccountName(h.Account)),
			Merge:        account.MergeCommand(a.Account, h.Account),
		})
	}
	return all, nil
}
