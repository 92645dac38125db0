package account

import (
	"time"

	"handoffd/internal/null"
	"handoffd/store"
)

// PresenceLife is for how long a watcher is believed to be there after it last said so.
const PresenceLife = 40 * time.Second

// Info is an account and who looks after it.
type Info struct {
	store.Account
	HasKey     bool `json:"has_key" desc:"This process can find a key for the account"`
	KeyRefused bool `json:"key_refused" desc:"The service refuses every such key"`
	Watched    bool `json:"watched" desc:"Some process is polling for the account"`
	Daemon     bool `json:"daemon" desc:"A daemon is polling for the account"`
}

// Describe returns the account with that id, or all accounts if it is empty.
func (k *Keys) Describe(tx *store.Tx, id string, now null.Time) ([]Info, error) {
	accounts, err := tx.Accounts(id)
	if err != nil {
		return nil, err
	}
	watchers, err := tx.Watchers(now.Add(-PresenceLife))
	if err != nil {
		return nil, err
	}
	hasKey := map[string]bool{}
	hasAcceptedKey := map[string]bool{}
	for _, identity := range k.Ring().All {
		key, err := tx.Key(identity.Fingerprint())
		if err != nil {
			return nil, err
		}
		hasKey[key.Account] = true
		if key.PausedUntil == "" {
			hasAcceptedKey[key.Account] = true
		}
	}
	infos := make([]Info, len(accounts))
	for i, a := range accounts {
		infos[i] = Info{Account: a, HasKey: hasKey[a.ID], KeyRefused: hasKey[a.ID] && !hasAcceptedKey[a.ID]}
		for _, w := range watchers {
			if w.Account == a.ID {
				infos[i].Watched = true
				infos[i].Daemon = infos[i].Daemon || w.Daemon
			}
		}
	}
	return infos, nil
}
