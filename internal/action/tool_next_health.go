package action

import "handoffd/internal/account"

// health sums up the accounts that the caller may see.
func (c *call) health(accounts []account.Info) account.Health {
	c.correctHealth(accounts)
	return account.Overall(accounts)
}

// correctHealth adds what only this process knows.
func (c *call) correctHealth(accounts []account.Info) {
	for i := range accounts {
		a := &accounts[i]
		if a.HasKey && c.watching.Load() { // this process may not have said so in the database yet
			a.Watched = true
		}
		if c.own.Refused() && c.own.Account == a.ID { // though another of the account's keys may work
			a.KeyRefused = true
		}
		a.Diagnose()
	}
}
