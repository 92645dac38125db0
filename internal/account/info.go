package account

import (
	"slices"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// PresenceLife is for how long a watcher is believed to be there after it last said so.
const PresenceLife = 40 * time.Second

// Info is an account and who looks after it.
type Info struct {
	store.Account
	Attention  int    `json:"needing_attention"`
	HasKey     bool   `json:"has_key" desc:"This process can find a key for the account"`
	KeyRefused bool   `json:"key_refused" desc:"The service refuses every such key"`
	Watched    bool   `json:"watched" desc:"Some process is polling for the account"`
	Daemon     bool   `json:"daemon" desc:"A daemon is polling for the account"`
	Health     Health `json:"health"`

	seen evidence
}

// evidence is what else a diagnosis rests on.
type evidence struct {
	daemonRuns bool // for whichever accounts
	keyInFile  bool
	refusedAt  null.Time
	lastPolled null.Time
	outage     store.Outage
}

// Diagnose sets Health from the other fields. A caller that knows better than the database corrects those first.
func (a *Info) Diagnose() { a.Health = diagnose(*a, a.seen) }

// readHistory adds what the log and the handoffs say of the account's polls.
func (a *Info) readHistory(tx *store.Tx) error {
	refusals, err := tx.Events(store.EventFilter{Account: a.ID, Kind: audit.KeyRefused}, 1)
	if err != nil {
		return err
	}
	if len(refusals) > 0 {
		a.seen.refusedAt = refusals[0].At
	}
	if !a.Watched || a.seen.daemonRuns && !a.Daemon {
		a.seen.lastPolled, err = tx.LastPolled(a.ID)
		if err != nil {
			return err
		}
	}
	a.seen.outage, err = tx.Outage(a.ID)
	return err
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
	hasKeyInFile := map[string]bool{}
	hasAcceptedKey := map[string]bool{}
	for _, identity := range k.Ring().All {
		key, err := tx.Key(identity.Fingerprint())
		if err != nil {
			return nil, err
		}
		hasKey[key.Account] = true
		if identity.Name != "" {
			hasKeyInFile[key.Account] = true
		}
		if key.PausedUntil == "" {
			hasAcceptedKey[key.Account] = true
		}
	}
	infos := make([]Info, len(accounts))
	for i, a := range accounts {
		info := Info{Account: a, HasKey: hasKey[a.ID], KeyRefused: hasKey[a.ID] && !hasAcceptedKey[a.ID]}
		info.seen.keyInFile = hasKeyInFile[a.ID]
		for _, w := range watchers {
			info.seen.daemonRuns = info.seen.daemonRuns || w.Daemon
			if w.Account == a.ID {
				info.Watched = true
				info.Daemon = info.Daemon || w.Daemon
			}
		}
		live, err := tx.Live(a.ID)
		if err != nil {
			return nil, err
		}
		info.Attention = len(slices.DeleteFunc(live, func(h handoff.Handoff) bool { return h.AttentionAt(now) == handoff.NoAttention }))
		if err := info.readHistory(tx); err != nil {
			return nil, err
		}
		info.Diagnose()
		infos[i] = info
	}
	return infos, nil
}
