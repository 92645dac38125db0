package keys

import (
	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// Accounts is the result of list_accounts and merge_accounts.
type Accounts struct {
	Accounts []account.Info `json:"accounts"`
}

// ListAccounts is the capability list_accounts.
var ListAccounts = action.Read(action.Capability{
	Name:    "list_accounts",
	Title:   "List the accounts",
	Command: "accounts",
	Purpose: "Every account, whether its key is at hand, and whether anything watches it.",
	Risk:    handoff.Forbidden,
	Scope:   action.AllAccounts,
}, runListAccounts)

func runListAccounts(c *action.Env, tx *store.Tx, _ *struct{}) (out Accounts, err error) {
	out.Accounts, err = c.Keys.Describe(tx, c.Scope, c.Now())
	return out, err
}

// MergeInput is the input of merge_accounts.
type MergeInput struct {
	From string `json:"from" is:"required" desc:"Id or name of the account that ends"`
	Into string `json:"into" is:"required" desc:"Id or name of the account that gets its handoffs and keys"`
}

// MergeAccounts is the capability merge_accounts.
var MergeAccounts = action.Change(action.Capability{
	Name:    "merge_accounts",
	Title:   "Merge one account into another",
	Command: "accounts merge",
	Purpose: "Join two accounts that are the same agent, when a new key could not be recognised. " +
		"Rewrites no event.",
	Risk:    handoff.Forbidden,
	Scope:   action.PersonOnly,
	Effects: action.Effects{Undo: "It cannot be undone."},
}, runMergeAccounts)

func runMergeAccounts(c *action.Env, tx *store.Tx, in *MergeInput) (action.Plan[Accounts], error) {
	merge := func(by ledger.Author) (_ Accounts, err error) {
		c.Account, err = c.Keys.Merge(tx, by, in.From, in.Into)
		if err != nil {
			return Accounts{}, err
		}
		return runListAccounts(c, tx, nil)
	}
	return action.Plan[Accounts]{Apply: merge}, nil
}
