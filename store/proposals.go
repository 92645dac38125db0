package store

import (
	"encoding/json"
	"fmt"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

// Proposals is an account's last list of match proposals.
type Proposals struct {
	Account   string
	CheckedAt null.Time
	List      []handoff.Proposal
}

// Proposals returns the stored list of the account, or of all if it is empty. Do not modify them.
func (tx *Tx) Proposals(account string) ([]Proposals, error) {
	const query = "SELECT account, checked_at, list FROM proposals WHERE ? IN ('', account)"
	fields := func(p *Proposals) []any { return []any{&p.Account, &p.CheckedAt, (*proposalList)(&p.List)} }
	return remember(tx, lookup{what: "proposals", account: account}, func(all *[]Proposals) (err error) {
		*all, err = collect(tx, fields, query, account)
		return err
	})
}

// SaveProposals replaces an account's list.
func (tx *Tx) SaveProposals(p Proposals) error {
	list, err := rawjson.Marshal(p.List)
	if err != nil {
		return err
	}
	return tx.exec("INSERT OR REPLACE INTO proposals VALUES (?, ?, ?)", p.Account, p.CheckedAt, string(list))
}

// ForgetProposals removes an account's list.
func (tx *Tx) ForgetProposals(account string) error {
	return tx.exec("DELETE FROM proposals WHERE account = ?", account)
}

// A proposalList is stored as a JSON array.
type proposalList []handoff.Proposal

func (l *proposalList) Scan(src any) error { return json.Unmarshal(fmt.Append(nil, src), l) }
