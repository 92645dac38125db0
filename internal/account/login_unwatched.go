package account

import (
	"context"
	"slices"

	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// revokedKeys returns the fingerprints of the neighbours' keys that the service
// refuses. Just after a rotation, no watcher may have noticed yet.
func (k *Keys) revokedKeys(ctx context.Context, neighbours []Neighbour) ([]string, error) {
	var inUse []config.Identity
	err := k.store.Read(func(tx *store.Tx) error {
		for _, id := range k.Ring().All {
			key, err := tx.Key(id.Fingerprint())
			if err != nil {
				return err
			}
			ofNeighbour := slices.ContainsFunc(neighbours, func(n Neighbour) bool { return n.ID == key.Account })
			if id.Err == nil && ofNeighbour {
				inUse = append(inUse, id)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var revoked []string
	for _, id := range inUse {
		_, failure := k.client.CheckKey(ctx, id)
		if failure != nil && failure.RefusesKey() {
			revoked = append(revoked, id.Fingerprint())
		}
	}
	return revoked, nil
}

// leftUnwatched returns the open needs of the accounts, other than own, that
// have no working key here once the file replaced has gone out of use.
func (k *Keys) leftUnwatched(tx *store.Tx, own, replaced string, revoked []string) ([]handoff.Handoff, error) {
	hasKey := map[string]bool{own: true}
	for _, id := range k.Ring().All {
		key, err := tx.Key(id.Fingerprint())
		if err != nil {
			return nil, err
		}
		refused := key.PausedUntil != "" || slices.Contains(revoked, id.Fingerprint())
		if id.Source != replaced && !refused {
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
