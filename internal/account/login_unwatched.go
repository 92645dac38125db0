package account

import (
	"handoffd/internal/handoff"
	"handoffd/store"
)

// leftUnwatched returns the open needs of the accounts, other than own, that
// have no working key here once the file replaced has gone out of use.
func (k *Keys) leftUnwatched(tx *store.Tx, own, replaced string) ([]handoff.Handoff, error) {
	hasKey := map[string]bool{own: true}
	for _, id := range k.Ring().All {
		key, err := tx.Key(id.Fingerprint())
		if err != nil {
			return nil, err
		}
		if id.Source != replaced && key.PausedUntil == "" {
			hasKey[key.Account] = true
		}
	}
	accounts, err := tx.Accounts("")
	if err != nil {
		return nil, err
	}
	var unwatched []handoff.Handoff
	for _, a := range accounts {
		if hasKey[a.ID] {
			continue
		}
		open, err := tx.OpenNeeds(a.ID)
		if err != nil {
			return nil, err
		}
		unwatched = append(unwatched, open...)
	}
	return unwatched, nil
}
