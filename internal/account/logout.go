package account

import (
	"cmp"
	"path/filepath"
	"strings"

	"handoffd/internal/errcode"
	"handoffd/internal/null"
	"handoffd/store"
)

// A RemovedKey is the result of a logout.
type RemovedKey struct {
	Name    string             `json:"name"`
	File    string             `json:"file"`
	StillIn []string           `json:"still_in" desc:"The files and variables that still hold a key for this agent or name"`
	Open    []errcode.OpenNeed `json:"open" desc:"The account's open needs"`

	Account string `json:"-"` // empty if the key was never used
}

// Logout removes the key that login saved under name, or the default one. It changes nothing in the database.
func (k *Keys) Logout(tx *store.Tx, name string, now null.Time) (RemovedKey, error) {
	id, err := k.settings.FindAgent(name)
	if err != nil {
		return RemovedKey{}, errcode.New(errcode.NotConfigured, "Nothing was removed.", "%s", err)
	}
	if filepath.Dir(id.Source) != k.settings.AgentsDir() {
		const hint = "Nothing was removed. It may hold the only copy of the agent's private key, " +
			"so move it to another folder to stop using it."
		return RemovedKey{}, errcode.New(errcode.PermissionDenied, hint, "%s is the registration tool's", id.Source)
	}
	key, err := tx.Key(id.Fingerprint())
	if err != nil {
		return RemovedKey{}, err
	}
	open, err := tx.OpenNeeds(cmp.Or(key.Account, "none")) // a key that was never used has no account
	if err != nil {
		return RemovedKey{}, err
	}
	if err := k.settings.RemoveKey(id); err != nil {
		const hint = "Check that the folder is writable."
		return RemovedKey{}, errcode.New(errcode.NotConfigured, hint, "cannot remove the key: %s", err)
	}
	removed := RemovedKey{
		Name:    id.Name,
		File:    id.Source,
		StillIn: []string{},
		Open:    OpenNeeds(open, true, now), // whoever can remove the key could list them with it
		Account: key.Account,
	}
	for _, other := range k.Reload().All {
		otherKey, err := tx.Key(other.Fingerprint())
		if err != nil {
			return RemovedKey{}, err
		}
		sameAccount := key.Account != "" && otherKey.Account == key.Account
		if sameAccount || other.Key == id.Key || strings.EqualFold(other.Name, id.Name) {
			removed.StillIn = append(removed.StillIn, other.Source)
		}
	}
	return removed, nil
}
