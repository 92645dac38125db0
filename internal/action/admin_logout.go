package action

import (
	"handoffd/internal/account"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// LogoutInput is the input of logout.
type LogoutInput struct {
	Name string `json:"name,omitempty" range:"1,64" desc:"The name of the identity file, if not the default one"`
}

func logout() *Capability {
	effects := changesLocally("`handoffd login` saves the key again.")
	effects.Replaces = true
	return define(Capability{
		Name:    "logout",
		Title:   "Remove a saved key",
		Command: "logout",
		Purpose: "Remove a key that login saved, and list its open needs. " +
			"The handoffs, the log and the registration tool's files stay.",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: effects,
		Errors:  []errcode.Code{errcode.NotConfigured, errcode.PermissionDenied},
	}, runLogout)
}

func runLogout(c *call, in *LogoutInput) (account.RemovedKey, error) {
	var removed account.RemovedKey
	err := c.commit(func(tx *store.Tx) (err error) {
		removed, err = c.keys.Logout(tx, in.Name, c.now())
		c.account = removed.Account
		return err
	})
	return removed, err
}
