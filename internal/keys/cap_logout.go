package keys

import (
	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// LogoutInput is the input of logout.
type LogoutInput struct {
	Name string `json:"name,omitempty" range:"1,64" desc:"The name of the identity file, if not the default one"`
}

// LogOut is the capability logout.
var LogOut = action.Change(action.Capability{
	Name:    "logout",
	Title:   "Remove a saved key",
	Command: "logout",
	Purpose: "Remove a key that login saved, and list its open needs. " +
		"The handoffs, the log and the registration tool's files stay.",
	Risk:  handoff.Forbidden,
	Scope: action.AllAccounts,
	Effects: action.Effects{
		Undo:     "`handoffd login` saves the key again.",
		Replaces: true,
	},
}, runLogout)

func runLogout(c *action.Env, tx *store.Tx, in *LogoutInput) (action.Plan[account.RemovedKey], error) {
	remove := func(ledger.Author) (account.RemovedKey, error) {
		removed, err := c.Keys.Logout(tx, in.Name, c.Now())
		c.Account = removed.Account
		return removed, err
	}
	return action.Plan[account.RemovedKey]{Apply: remove}, nil
}
