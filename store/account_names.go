package store

import "strings"

// unnamedAccount is what an account is called whose key has only ever come from the environment.
const unnamedAccount = "environment"

// AccountNames are what people call the accounts, by id.
type AccountNames map[string]string

// Of returns the name of an account, or its id if it has been merged away.
func (names AccountNames) Of(id string) string {
	if name, known := names[id]; known {
		return name
	}
	return id
}

// AccountNames returns every account's name: that of its identity file, or "environment".
// Accounts that share one are told apart by the start of their ids, as in scout-3fa9.
// The caller must not change the map.
func (tx *Tx) AccountNames() (AccountNames, error) {
	return remember(tx, lookup{what: "account names"}, func(names *AccountNames) (err error) {
		*names, err = tx.readAccountNames()
		return err
	})
}

func (tx *Tx) readAccountNames() (AccountNames, error) {
	type named struct{ id, name string }
	accounts, err := collect(tx, func(a *named) []any { return []any{&a.id, &a.name} },
		"SELECT id, coalesce(name, ?) FROM accounts WHERE merged_into IS NULL", unnamedAccount)
	if err != nil {
		return nil, err
	}
	spellings := func(a named) []string {
		return []string{a.name, a.name + "-" + a.id[:min(4, len(a.id))], a.name + "-" + a.id}
	}
	uses := map[string]int{}
	for _, a := range accounts {
		for _, name := range spellings(a) {
			uses[strings.ToLower(name)]++
		}
	}
	names := AccountNames{}
	for _, a := range accounts {
		for _, name := range spellings(a) {
			if uses[strings.ToLower(name)] == 1 {
				names[a.id] = name
				break
			}
		}
	}
	return names, nil
}

// AccountName returns one of AccountNames. A name is never worth failing for, so the id stands in after an error.
func (tx *Tx) AccountName(id string) string {
	names, _ := tx.AccountNames()
	return names.Of(id)
}

// AccountName is Tx.AccountName, for a caller with no transaction.
func (s *Store) AccountName(id string) string {
	name := id
	_ = s.Read(func(tx *Tx) error {
		name = tx.AccountName(id)
		return nil
	})
	return name
}
