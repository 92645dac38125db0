package account

import (
	"cmp"
	"strings"

	"handoffd/internal/config"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// Named returns the account with that id or name, within a scope. An error blames the argument field.
func Named(tx *store.Tx, scope, field, name string) (store.Account, error) {
	accounts, err := tx.Accounts(scope)
	if err != nil {
		return store.Account{}, err
	}
	var labels []string
	for _, a := range accounts {
		if strings.EqualFold(a.ID, name) || handoff.Loose(a.Label) == handoff.Loose(name) {
			return a, nil
		}
		labels = append(labels, a.Label)
	}
	hint := "The accounts are: " + cmp.Or(strings.Join(labels, ", "), "none") + "."
	return store.Account{}, errcode.New(errcode.NotFound, hint, "%s names no account", field)
}

// IdentityNamed returns the usable identity file of that name, if there is one.
func (k *Keys) IdentityNamed(name string) (config.Identity, bool) {
	for _, id := range k.Ring().All {
		if id.Err == nil && strings.EqualFold(id.Name, name) {
			return id, true
		}
	}
	return config.Identity{}, false
}
