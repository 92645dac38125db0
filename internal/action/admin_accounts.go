package action

import (
	"handoffd/internal/account"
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
		Name:    "list_accounts",
		Title:   "List the accounts",
		Command: "accounts",
		Purpose: "Every account, whether its key is at hand, and whether anything watches it.",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: reads(false),
	}, runListAccounts)
}

func runListAccounts(c *call, _ *struct{}) (Accounts, error) {
	c.budget = 0
	var out Accounts
	err := c.store.Read(func(tx *store.Tx) (err error) {
		out.Accounts, err = c.keys.Describe(tx, c.scope, c.now())
		return err
	})
	c.correctHealth(out.Accounts)
	return out, err
}

// MergeInput is the input of merge_accounts.
type MergeInput struct {
	From string `json:"from" is:"required" desc:"Id or name of the account that ends"`
	Into string `json:"into" is:"required" desc:"Id or name of the account that gets its handoffs and keys"`
}

func mergeAccounts() *Capability {
	return define(Capability{
		Name:    "merge_accounts",
		Title:   "Merge one account into another",
		Command: "accounts merge",
		Purpose: "Join two accounts that are the same agent, when a new key could not be recognised. " +
			"Rewrites no event.",
		Risk:    handoff.Forbidden,
		Scope:   PersonOnly,
		Effects: changesLocally("It cannot be undone."),
		Errors:  []errcode.Code{errcode.NotFound},
	}, runMergeAccounts)
}

func runMergeAccounts(c *call, in *MergeInput) (Accounts, error) {
	var out Accounts
	err := c.commit(func(tx *store.Tx) error {
		into, err := c.keys.Merge(tx, c.author(), in.From, in.Into)
		if err != nil {
			return err
		}
		c.account = into
		out.Accounts, err = c.keys.Describe(tx, c.scope, c.now())
		return err
	})
	return out, err
}
