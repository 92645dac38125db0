package account

import (
	"strings"

	"handoffd/internal/config"
	"handoffd/internal/errcode"
	"handoffd/store"
)

// Named returns the account with that id or name. An error blames the argument field.
func Named(tx *store.Tx, field, name string) (store.Account, error) {
	accounts, err := tx.Accounts("")
	if err != nil {
		return store.Account{}, err
	}
	var labels []string
	var namesakes []string
	for _, a := range accounts {
		if strings.EqualFold(a.ID, name) || strings.EqualFold(a.Label, name) {
			return a, nil
		}
		labels = append(labels, a.Label)
		if strings.HasPrefix(strings.ToLower(a.Label), strings.ToLower(name)+"-"+a.ID[:1]) {
			namesakes = append(namesakes, a.Label)
		}
	}
	if len(namesakes) > 1 {
		problem := "is the name of several accounts; give one of " + strings.Join(namesakes, ", ")
		return store.Account{}, errcode.InvalidField(field, problem)
	}
	hint := "`handoffd accounts` lists them."
	if len(labels) > 0 {
		hint = "The accounts are: " + strings.Join(labels, ", ") + "."
	}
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
