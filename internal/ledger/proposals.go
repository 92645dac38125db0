package ledger

import (
	"reflect"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// SaveProposals stores an account's list, with an event if it differs from the last.
func (a Author) SaveProposals(tx *store.Tx, after store.Proposals) error {
	before, err := proposalsRow(tx, after.Account)
	if err != nil {
		return err
	}
	if after.CheckedAt < before.CheckedAt && before.CheckedAt <= a.Now() {
		return nil // a later request was answered first
	}
	if err := tx.SaveProposals(after); err != nil {
		return err
	}
	if reflect.DeepEqual(after.List, before.List) {
		return nil
	}
	return a.EmitAbout(tx, after.Account, "", audit.ProposalsChanged, nil)
}

// ForgetProposals removes an account's list, with an event unless it was empty.
func (a Author) ForgetProposals(tx *store.Tx, account string) error {
	before, err := proposalsRow(tx, account)
	if err != nil {
		return err
	}
	if err := tx.ForgetProposals(account); err != nil {
		return err
	}
	if len(before.List) == 0 {
		return nil
	}
	return a.EmitAbout(tx, account, "", audit.ProposalsChanged, nil)
}

// proposalsRow returns the account's stored row, or one with an empty list.
func proposalsRow(tx *store.Tx, account string) (store.Proposals, error) {
	rows, err := tx.Proposals(account)
	if len(rows) == 0 {
		return store.Proposals{List: []handoff.Proposal{}}, err
	}
	return rows[0], err
}
