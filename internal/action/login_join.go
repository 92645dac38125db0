package action

import (
	"context"
	"net/http"
	"slices"

	"handoffd/internal/config"
	"handoffd/internal/null"
	"handoffd/store"
)

// LoginPrompts are the questions that login puts to a person.
type LoginPrompts struct {
	AgentID func(context.Context) string // returns a UUID in its usual spelling, or nothing
	Join    func(context.Context, JoinOffer) bool
}

// A JoinOffer is an account that may be the same agent as the key being saved.
type JoinOffer struct {
	Account string
	Name    null.Text
	Open    []AccountNeed
}

type loginPromptsKey struct{}

// WithLoginPrompts returns a context through which login can ask a person.
func WithLoginPrompts(ctx context.Context, prompts LoginPrompts) context.Context {
	return context.WithValue(ctx, loginPromptsKey{}, prompts)
}

func (c *call) loginPrompts() (LoginPrompts, bool) {
	prompts, ok := c.ctx.Value(loginPromptsKey{}).(LoginPrompts)
	return prompts, ok && c.Person
}

// findAgentID returns the agent id that is known for the key or its account, or else asks for one.
func (c *call) findAgentID(id config.Identity, account string) (string, error) {
	for _, old := range c.keys.Reload().All {
		if old.Fingerprint() == id.Fingerprint() && old.AgentID != "" {
			return old.AgentID, nil
		}
	}
	var known null.Text
	err := c.store.Read(func(tx *store.Tx) (err error) {
		known, err = tx.AgentID(account)
		return err
	})
	prompts, canAsk := c.loginPrompts()
	if err != nil || known != "" || !canAsk {
		return string(known), err
	}
	return prompts.AgentID(c.ctx), nil
}

// offerJoins returns the accounts that a person says are the same agent as id.
func (c *call) offerJoins(id config.Identity, account string) ([]string, error) {
	prompts, canAsk := c.loginPrompts()
	if !canAsk {
		return nil, nil
	}
	var others []neighbour
	err := c.store.Read(func(tx *store.Tx) (err error) {
		others, err = neighbours(tx, id.URL, account)
		return err
	})
	if err != nil {
		return nil, err
	}
	var joins []string
	for _, other := range others {
		if !c.mayBeSameAgent(id, other) || c.ctx.Err() != nil {
			continue
		}
		if prompts.Join(c.ctx, JoinOffer{Account: other.ID, Name: other.Name, Open: c.accountNeeds(other.open)}) {
			joins = append(joins, other.ID)
		}
	}
	return joins, nil
}

// join makes one account of others and account, which is empty for a new key, and returns it.
func (c *call) join(tx *store.Tx, account string, others []string) (string, error) {
	for _, other := range others {
		if account != "" {
			if err := c.merge(tx, &MergeInput{From: account, Into: other}); err != nil {
				return "", err
			}
		}
		account = other
	}
	return account, nil
}

// revokedKeys returns the fingerprints of the saved keys that have open needs and
// that the service refuses. Just after a rotation, no watcher may have noticed yet.
func (c *call) revokedKeys(id config.Identity, account string) ([]string, error) {
	var inUse []config.Identity
	err := c.store.Read(func(tx *store.Tx) error {
		others, err := neighbours(tx, id.URL, account)
		if err != nil {
			return err
		}
		for _, old := range c.keys.Ring().All {
			key, err := tx.Key(old.Fingerprint())
			if err != nil {
				return err
			}
			if old.Err == nil && slices.ContainsFunc(others, func(n neighbour) bool { return n.ID == key.Account }) {
				inUse = append(inUse, old)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var revoked []string
	for _, old := range inUse {
		if _, failure := c.client.CheckKey(c.ctx, old); failure != nil && failure.Status == http.StatusUnauthorized {
			revoked = append(revoked, old.Fingerprint())
		}
	}
	return revoked, nil
}

// leftUnwatched returns the open needs of the accounts, other than own, that
// have no working key here once the file replaced has gone out of use.
func (c *call) leftUnwatched(tx *store.Tx, own, replaced string, revoked []string) ([]AccountNeed, error) {
	hasKey := map[string]bool{own: true}
	for _, id := range c.keys.Ring().All {
		key, err := tx.Key(id.Fingerprint())
		if err != nil {
			return nil, err
		}
		if id.Source != replaced && key.PausedUntil == "" && !slices.Contains(revoked, id.Fingerprint()) {
			hasKey[key.Account] = true
		}
	}
	accounts, err := tx.Accounts("")
	if err != nil {
		return nil, err
	}
	unwatched := []AccountNeed{}
	for _, account := range accounts {
		if hasKey[account.ID] {
			continue
		}
		open, err := tx.OpenNeeds(account.ID)
		if err != nil {
			return nil, err
		}
		unwatched = append(unwatched, c.accountNeeds(open)...)
	}
	return unwatched, nil
}
