package action

import (
	"slices"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// Accounts is the result of list_accounts and merge_accounts.
type Accounts struct {
	Accounts []AccountInfo `json:"accounts"`
}

// AccountInfo is an account and who looks after it.
type AccountInfo struct {
	store.Account
	HasKey     bool `json:"has_key" desc:"This process can find a key for it"`
	KeyRefused bool `json:"key_refused" desc:"The service refuses each such key"`
	Watched    bool `json:"watched" desc:"Some process is polling for it"`
	Daemon     bool `json:"daemon" desc:"A daemon is"`
}

// accounts describes the accounts that the caller may see.
func (c *call) accounts(tx *store.Tx) ([]AccountInfo, error) {
	accounts, err := tx.Accounts(c.scope)
	if err != nil {
		return nil, err
	}
	watchers, err := tx.Watchers(c.now().Add(-presenceLife))
	if err != nil {
		return nil, err
	}
	var keys []store.Key
	for _, id := range c.keyring().All {
		key, err := tx.Key(id.Fingerprint())
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	infos := make([]AccountInfo, len(accounts))
	for i, a := range accounts {
		hasKey := slices.ContainsFunc(keys, func(k store.Key) bool { return k.Account == a.ID })
		infos[i] = AccountInfo{
			Account: a, HasKey: hasKey,
			KeyRefused: hasKey && !slices.ContainsFunc(keys, func(k store.Key) bool { return k.Account == a.ID && k.PausedUntil == "" }),
			Watched:    slices.ContainsFunc(watchers, func(w store.Watcher) bool { return w.Account == a.ID }),
			Daemon:     slices.ContainsFunc(watchers, func(w store.Watcher) bool { return w.Account == a.ID && w.Daemon }),
		}
	}
	return infos, nil
}

func listAccounts() *Capability {
	return define(Capability{
		Name: "list_accounts", Title: "List the accounts", Command: "accounts",
		Purpose: "Every account, whether its key is at hand, and whether anything watches it.",
		Risk:    handoff.Forbidden, Scope: AllAccounts, Effects: reads(false),
	}, func(c *call, _ *struct{}) (out Accounts, err error) {
		c.budget = 0
		err = c.store.Read(func(tx *store.Tx) error {
			out.Accounts, err = c.accounts(tx)
			return err
		})
		return out, err
	})
}

// MergeInput is the input of merge_accounts.
type MergeInput struct {
	From string `json:"from" is:"required" desc:"Id or name of the account that ends"`
	Into string `json:"into" is:"required" desc:"Id or name of the account that gets its handoffs and keys"`
}

func mergeAccounts() *Capability {
	return define(Capability{
		Name: "merge_accounts", Title: "Merge one account into another", Command: "accounts merge",
		Purpose: "Join two accounts that are the same agent, when a new key could not be recognised. Rewrites no event.",
		Risk:    handoff.Forbidden, Scope: PersonOnly, Effects: changesLocally("It cannot be undone."), Errors: []Code{NotFound},
	}, func(c *call, in *MergeInput) (out Accounts, err error) {
		err = c.commit(func(tx *store.Tx) error {
			if err := c.merge(tx, in); err != nil {
				return err
			}
			out.Accounts, err = c.accounts(tx)
			return err
		})
		return out, err
	})
}

func (c *call) merge(tx *store.Tx, in *MergeInput) error {
	from, err := namedAccount(tx, "from", in.From)
	if err != nil {
		return err
	}
	into, err := namedAccount(tx, "into", in.Into)
	switch {
	case err != nil:
		return err
	case from.ID == into.ID:
		return invalid(Problem{"into", "is the same account as from"})
	case from.URL != into.URL:
		return invalid(Problem{"into", "is at another service URL, and a key goes only to its own"})
	}
	c.account = into.ID
	if err := tx.Merge(from.ID, into.ID); err != nil {
		return err
	}
	if err := c.emit(tx, audit.AccountsMerged, MergeInput{from.ID, into.ID}); err != nil {
		return err
	}
	return c.archiveCopies(tx, into.ID)
}

func namedAccount(tx *store.Tx, field, name string) (store.Account, error) {
	accounts, err := tx.Accounts("")
	accounts = slices.DeleteFunc(accounts, func(a store.Account) bool {
		return !strings.EqualFold(a.ID, name) && !strings.EqualFold(string(a.Name), name)
	})
	switch {
	case err != nil:
		return store.Account{}, err
	case len(accounts) == 0:
		return store.Account{}, fail(NotFound, "`handoffd accounts` lists them.", "%s names no account", field)
	case len(accounts) > 1:
		return store.Account{}, invalid(Problem{field, "is the name of several accounts; give the id"})
	}
	return accounts[0], nil
}
