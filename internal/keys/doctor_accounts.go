package keys

import (
	"slices"

	"handoffd/internal/account"
	"handoffd/store"
)

// checkHealth reports an account's health.
func (c *checker) checkHealth(a account.Info) {
	if a.Health.Cause == account.Healthy {
		c.report("account", OK, "", "%s is watched by a daemon", a.Label)
		return
	}
	c.report("account", Warning, a.Health.Fix, "%s", a.Health.Finding)
}

// checkSameAgent warns of open needs that have no working key, while another account's key may be their agent's.
func (c *checker) checkSameAgent(tx *store.Tx, accounts []account.Info) error {
	hasWorkingKey := map[string]bool{}
	for _, a := range accounts {
		hasWorkingKey[a.ID] = a.HasKey && !a.KeyRefused
	}
	for _, a := range accounts {
		if !hasWorkingKey[a.ID] {
			continue
		}
		neighbours, err := account.Neighbours(tx, a.URL, a.ID)
		if err != nil {
			return err
		}
		for _, other := range neighbours {
			if hasWorkingKey[other.ID] || !account.AgentIDsAllowSame(a.AgentID, other.AgentID) {
				continue
			}
			c.report("account", Warning, "If they are one agent: "+account.MergeCommand(a.ID, other.ID),
				"%s has open needs (%s) and no working key here; %s may be the same agent with a new key",
				other.Label, account.ListRefs(other.Open), a.Label)
		}
	}
	return nil
}

// checkNewKeys warns of a key that has no account yet, if there is one at its service that it could join.
func (c *checker) checkNewKeys(tx *store.Tx, accounts []account.Info) error {
	for _, id := range c.ring.All {
		key, err := tx.Key(id.Fingerprint())
		if err != nil {
			return err
		}
		isNew := id.Err == nil && key.Account == ""
		couldJoin := slices.ContainsFunc(accounts, func(a account.Info) bool { return a.URL == id.URL })
		if isNew && couldJoin {
			c.report("account", Warning, "Run `handoffd login` with it, or make any call with it from a host.",
				"the key in %s has no account yet; it may replace an earlier key", id.Source)
		}
	}
	return nil
}
