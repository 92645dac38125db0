package store

import (
	"encoding/json"
	"fmt"
	"strings"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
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

// unnamedAccount is what an account is called whose key has only ever come from the environment.
const unnamedAccount = "environment"

// AccountNames are what people call the accounts, by id.
type AccountNames map[string]string

// Of returns the name of an account, or its id if it has been merged away.
func (names AccountNames) Of(id string) string {
	if name, known := names[id]; known {
		return name
	}
	return id
}

// AccountNames returns every account's name: that of its identity file, or "environment".
// Accounts that share one are told apart by the start of their ids, as in scout-3fa9.
// The caller must not change the map.
func (tx *Tx) AccountNames() (AccountNames, error) {
	return remember(tx, lookup{what: "account names"}, func(names *AccountNames) (err error) {
		*names, err = tx.readAccountNames()
		return err
	})
}

func (tx *Tx) readAccountNames() (AccountNames, error) {
	type named struct{ id, name string }
	accounts, err := collect(tx, func(a *named) []any { return []any{&a.id, &a.name} },
		"SELECT id, coalesce(name, ?) FROM accounts WHERE merged_into IS NULL", unnamedAccount)
	if err != nil {
		return nil, err
	}
	spellings := func(a named) []string {
		return []string{a.name, a.name + "-" + a.id[:min(4, len(a.id))], a.name + "-" + a.id}
	}
	uses := map[string]int{}
	for _, a := range accounts {
		for _, name := range spellings(a) {
			uses[strings.ToLower(name)]++
		}
	}
	names := AccountNames{}
	for _, a := range accounts {
		for _, name := range spellings(a) {
			if uses[strings.ToLower(name)] == 1 {
				names[a.id] = name
				break
			}
		}
	}
	return names, nil
}

// AccountName returns one of AccountNames. A name is never worth failing for, so the id stands in after an error.
func (tx *Tx) AccountName(id string) string {
	names, _ := tx.AccountNames()
	return names.Of(id)
}

// AccountName is Tx.AccountName, for a caller with no transaction.
func (s *Store) AccountName(id string) string {
	name := id
	_ = s.Read(func(tx *Tx) error {
		name = tx.AccountName(id)
		return nil
	})
	return name
}

// Proposals is an account's last list of match proposals.
type Proposals struct {
	Account   string
	CheckedAt null.Time
	List      []handoff.Proposal
}

// Proposals returns the stored list of the account, or of all if it is empty. Do not modify them.
func (tx *Tx) Proposals(account string) ([]Proposals, error) {
	const query = "SELECT account, checked_at, list FROM proposals WHERE ? IN ('', account)"
	fields := func(p *Proposals) []any { return []any{&p.Account, &p.CheckedAt, (*proposalList)(&p.List)} }
	return remember(tx, lookup{what: "proposals", account: account}, func(all *[]Proposals) (err error) {
		*all, err = collect(tx, fields, query, account)
		return err
	})
}

// SaveProposals replaces an account's list.
func (tx *Tx) SaveProposals(p Proposals) error {
	list, err := rawjson.Marshal(p.List)
	if err != nil {
		return err
	}
	return tx.exec("INSERT OR REPLACE INTO proposals VALUES (?, ?, ?)", p.Account, p.CheckedAt, string(list))
}

// ForgetProposals removes an account's list.
func (tx *Tx) ForgetProposals(account string) error {
	return tx.exec("DELETE FROM proposals WHERE account = ?", account)
}

// A proposalList is stored as a JSON array.
type proposalList []handoff.Proposal

func (l *proposalList) Scan(src any) error { return json.Unmarshal(fmt.Append(nil, src), l) }
