package store

import (
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// An Account is a tenant: a service URL with a key and the keys that replaced it.
type Account struct {
	ID        string    `json:"account"`
	Name      null.Text `json:"name"`
	Label     string    `json:"label" desc:"What people see: the name, made unique"`
	URL       string    `json:"api_url"`
	AgentID   null.Text `json:"agent_id"`
	CreatedAt null.Time `json:"created_at"`
	Unread    int       `json:"unread"`
}

// Accounts returns the account with that id, or all if it is empty, but none that was merged away.
func (tx *Tx) Accounts(id string) ([]Account, error) {
	names, err := tx.AccountNames()
	if err != nil {
		return nil, err
	}
	accounts, err := collect(tx, func(a *Account) []any {
		return []any{&a.ID, &a.Name, &a.URL, &a.AgentID, &a.CreatedAt, &a.Unread}
	}, `SELECT id, name, api_url, agent_id, created_at, unread FROM accounts
		WHERE merged_into IS NULL AND ? IN ('', id) ORDER BY created_at, id`, id)
	for i := range accounts {
		accounts[i].Label = names.Of(accounts[i].ID)
	}
	return accounts, err
}

// SaveAccount adds an account, or gives it an agent id, and a name if it has none.
func (tx *Tx) SaveAccount(a Account) error {
	return tx.exec(`INSERT INTO accounts (id, name, api_url, agent_id, created_at) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET name = coalesce(name, excluded.name),
			agent_id = coalesce(excluded.agent_id, agent_id)`,
		a.ID, a.Name, a.URL, a.AgentID, a.CreatedAt)
}

// AgentID returns the agent id that the account's keys came with, if any.
func (tx *Tx) AgentID(account string) (id null.Text, err error) {
	err = tx.scan("SELECT agent_id FROM accounts WHERE id = ?", []any{account}, &id)
	return id, err
}

// Unread counts the account's handoffs whose news nobody has acknowledged.
func (tx *Tx) Unread(account string) (int, error) {
	return remember(tx, lookup{what: "unread", account: account}, func(n *int) error {
		return tx.scan("SELECT unread FROM accounts WHERE id = ?", []any{account}, n)
	})
}

// A Key is what is known about a key.
type Key struct {
	Account     string    // empty for a key never seen
	PausedUntil null.Time // set while the service refuses the key
	Described   bool      // the account has an agent id
}

// Key looks a key up by its fingerprint.
func (tx *Tx) Key(fingerprint string) (Key, error) {
	return remember(tx, lookup{what: "key", key: fingerprint}, func(k *Key) error {
		const query = `SELECT account, paused_until, agent_id NOTNULL
			FROM keys JOIN accounts ON id = account WHERE fingerprint = ?`
		return tx.scan(query, []any{fingerprint}, &k.Account, &k.PausedUntil, &k.Described)
	})
}

// SaveKey stores a key's account and pause.
func (tx *Tx) SaveKey(fingerprint string, k Key) error {
	return tx.exec("INSERT OR REPLACE INTO keys VALUES (?, ?, ?)", fingerprint, k.Account, k.PausedUntil)
}

// Merge gives all that belongs to from to into. It rewrites no event.
func (tx *Tx) Merge(from, into string) error {
	queries := []string{
		"UPDATE search SET account = ?2 WHERE rowid IN (SELECT id FROM handoffs WHERE account = ?1)",
		"UPDATE handoffs SET account = ?2 WHERE account = ?1",
		"UPDATE approvals SET account = ?2 WHERE account = ?1",
		"UPDATE keys SET account = ?2 WHERE account = ?1",
		"UPDATE OR IGNORE proposals SET account = ?2 WHERE account = ?1",
		`UPDATE accounts SET agent_id = coalesce(agent_id, (SELECT agent_id FROM accounts WHERE id = ?1))
			WHERE id = ?2`,
		"UPDATE accounts SET merged_into = ?2 WHERE ?1 IN (id, merged_into)",
	}
	for _, query := range queries {
		if err := tx.exec(query, from, into); err != nil {
			return err
		}
	}
	return nil
}

// Copies returns the account's tracked handoffs whose id another of its handoffs has too.
func (tx *Tx) Copies(account string) ([]handoff.Handoff, error) {
	return tx.handoffs(`t WHERE account = ?1 AND origin = 'tracked' AND archived_at IS NULL
		AND EXISTS (SELECT 1 FROM handoffs
			WHERE handoff_id = t.handoff_id AND +account = ?1 AND (origin <> 'tracked' OR id < t.id))`, account)
}

// OpenNeeds returns the open handoffs of one account or of all, archived or not, oldest first.
func (tx *Tx) OpenNeeds(account string) ([]handoff.Handoff, error) {
	return tx.handoffs("INDEXED BY handoffs_open WHERE ? IN ('', account) AND "+isOpen+" ORDER BY id", account)
}
