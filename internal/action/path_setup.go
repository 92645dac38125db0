package action

import (
	"handoffd/internal/account"
	"handoffd/store"
)

// An Inventory is what setup must know of a home, whichever keys are left in it.
type Inventory struct {
	Services []string // the URL of each account
	Open     []account.OpenNeed
}

// Inventory covers every account, and never creates the database.
func (e *Engine) Inventory(forPerson bool) (Inventory, error) {
	found := Inventory{Open: []account.OpenNeed{}}
	if !e.store.Exists() {
		return found, nil
	}
	err := e.store.Read(func(tx *store.Tx) error {
		accounts, err := tx.Accounts("")
		if err != nil {
			return err
		}
		for _, a := range accounts {
			open, err := tx.OpenNeeds(a.ID)
			if err != nil {
				return err
			}
			found.Services = append(found.Services, a.URL)
			found.Open = append(found.Open, account.OpenNeeds(open, forPerson, e.now())...)
		}
		return nil
	})
	return found, err
}
