package account

import (
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// Merged is the detail of the event that records a merge.
type Merged struct {
	From string `json:"from" desc:"The id of the account that ended"`
	Into string `json:"into" desc:"The id of the account that got its handoffs and keys"`
}

// MergeCommand returns the command that joins the account of an unrecognised key to the one that it replaces.
func MergeCommand(newer, older string) string {
	return "handoffd accounts merge " + newer + " " + older
}

// Merge gives the handoffs and keys of one account to another, and returns the id of
// the one that remains. Each is given by id or by name. It rewrites no event.
func (k *Keys) Merge(tx *store.Tx, by ledger.Author, fromName, intoName string) (string, error) {
	from, err := Named(tx, "", "from", fromName)
	if err != nil {
		return "", err
	}
	into, err := Named(tx, "", "into", intoName)
	if err != nil {
		return "", err
	}
	if from.ID == into.ID {
		return "", errcode.InvalidField("into", "is the same account as from")
	}
	if from.URL != into.URL {
		return "", errcode.InvalidField("into", "is at another service URL, and a key goes only to its own")
	}
	if err := tx.Merge(from.ID, into.ID); err != nil {
		return "", err
	}
	by.Account = into.ID
	if err := by.Emit(tx, audit.AccountsMerged, Merged{From: from.ID, Into: into.ID}); err != nil {
		return "", err
	}
	if err := by.VoidWaitingFilings(tx, into.ID, "its account was merged, and may now have the same need"); err != nil {
		return "", err
	}
	return into.ID, by.ArchiveCopies(tx, into.ID, k.settings.Schedule)
}
