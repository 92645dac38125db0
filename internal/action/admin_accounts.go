package action

import (
	"slices"
	"strings"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// Accounts is the result of list_accounts and merge_accounts.
type Accounts struct {
	Accounts []account.Info `json:"accounts"`
}

func listAccounts() *Capability {
	return define(Capability{
		Name: "list_accounts", Title: "List the accounts", Command: "accounts",
		Purpose: "Every account, whether its key is at hand, and whether anything watches it.",
		Risk:    handoff.Forbidden, Scope: AllAccounts, Effects: reads(false),
	}, func(c *call, _ *struct{}) (out Accounts, err error) {
		c.budget = 0
		err = c.store.Read(func(tx *store.Tx) error {
			out.Accounts, err = c.keys.Describe(tx, c.scope, c.now())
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
		Risk:    handoff.Forbidden, Scope: PersonOnly, Effects: changesLocally("It cannot be undone."), Errors: []errcode.Code{errcode.NotFound},
	}, func(c *call, in *MergeInput) (out Accounts, err error) {
		err = c.commit(func(tx *store.Tx) error {
			if err := c.merge(tx, in); err != nil {
				return err
			}
			out.Accounts, err = c.keys.Describe(tx, c.scope, c.now())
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
		return errcode.InvalidField("into", "is the same account as from")
	case from.URL != into.URL:
		return errcode.InvalidField("into", "is at another service URL, and a key goes only to its own")
	}
	c.account = into.ID
	if err := tx.Merge(from.ID, into.ID); err != nil {
		return err
	}
	if err := c.author().Emit(tx, audit.AccountsMerged, MergeInput{from.ID, into.ID}); err != nil {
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
		return store.Account{}, errcode.New(errcode.NotFound, "`handoffd accounts` lists them.", "%s names no account", field)
	case len(accounts) > 1:
		return store.Account{}, errcode.Invalid(errcode.Problem{Field: field, Message: "is the name of several accounts; give the id"})
	}
	return accounts[0], nil
}
