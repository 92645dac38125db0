package action

import (
	"slices"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// identify confines an agent or a script to the account of its key.
func (c *call) identify(reach account.Reach) error {
	if c.capability != nil && c.capability.replacesFile {
		return nil
	}
	if err := c.hookStarter.Start(); err != nil {
		return err
	}
	if c.own.Account != "" { // an approval is being carried out, with its account's key
		c.confineTo(c.own)
		return nil
	}
	if c.seesAllAccounts() {
		return c.narrowToAgent(reach)
	}
	cred, err := c.ownCredential(reach)
	if err == nil {
		c.confineTo(cred)
		return nil
	}
	if c.capability == nil || c.capability.Scope != OwnAccount {
		return nil // the account was only wanted for the log
	}
	return err
}

// narrowToAgent applies Caller.OnlyAgent. An identity file comes first, since its account may have an older name.
func (c *call) narrowToAgent(reach account.Reach) error {
	if c.OnlyAgent == "" {
		return nil
	}
	id, hasFile := c.keys.IdentityNamed(c.OnlyAgent)
	if !hasFile {
		return c.narrowToAccount("--agent", c.OnlyAgent)
	}
	if c.capability != nil && c.capability.Scope != OwnAccount {
		reach = account.NoRequests
	}
	cred, err := c.keys.Credential(c.ctx, c.author(), id, reach)
	c.scope = cred.Account
	return err
}

// narrowToAccount narrows the call to the account with that name or id, if one is given.
// An error blames the argument field.
func (c *call) narrowToAccount(field, name string) error {
	if name == "" {
		return nil
	}
	return c.store.Read(func(tx *store.Tx) error {
		named, err := account.Named(tx, field, name)
		if err != nil {
			return err
		}
		if c.scope != "" && c.scope != named.ID {
			return errcode.InvalidField(field, "is not the account of --agent; give only one of them")
		}
		c.scope = named.ID
		return nil
	})
}

// identifyRefused finds the account under which a refusal is logged. If there
// is no key, or only the service could recognise it, the event has no account.
func (c *call) identifyRefused() { _ = c.identify(account.NoRequests) }

// seesAllAccounts is true of a person, and of a script that runs an administrator's command.
func (c *call) seesAllAccounts() bool {
	administers := c.Via != audit.ViaMCP && c.capability != nil && c.capability.Risk == handoff.Forbidden
	return c.Person || administers
}

func (c *call) confineTo(cred account.Credential) {
	c.own = cred
	c.scope = cred.Account
	c.account = cred.Account
}

// ownCredential returns the process's own key. A capability that reads the key
// again in its own transaction gets the one last found, which spares it a second.
func (c *call) ownCredential(reach account.Reach) (account.Credential, error) {
	id := c.keys.Ring().Own
	last := c.lastOwn.Load()
	rechecks := c.capability != nil && c.capability.rechecksKey && !c.risk.Gated()
	if rechecks && last != nil && last.Identity == id {
		return *last, nil
	}
	cred, err := c.keys.Credential(c.ctx, c.author(), id, reach)
	if err == nil {
		c.lastOwn.Store(&cred)
	}
	return cred, err
}

// recheckKey reads the caller's key again: another process may have paused it, or merged its account.
func (c *call) recheckKey(tx *store.Tx) error {
	if c.Person {
		return nil
	}
	key, err := tx.Key(c.own.Fingerprint())
	if key.Account != "" {
		c.confineTo(account.Credential{Identity: c.own.Identity, Key: key})
	}
	return err
}

// credentials returns the keys at the caller's disposal. A person has all.
func (c *call) credentials() ([]account.Credential, error) {
	if !c.Person {
		return []account.Credential{c.own}, nil
	}
	creds, err := c.keys.All(c.ctx, c.author(), account.AllRoutes)
	outOfScope := func(cred account.Credential) bool { return c.scope != "" && cred.Account != c.scope }
	creds = slices.DeleteFunc(creds, outOfScope)
	if len(creds) == 0 && err == nil {
		return nil, c.noKeyFor(c.scope)
	}
	return creds, err
}

// credentialFor returns the caller's key for an account.
func (c *call) credentialFor(id string) (account.Credential, error) {
	creds, _ := c.credentials()
	for _, cred := range creds {
		if cred.Account == id {
			return cred, nil
		}
	}
	return account.Credential{}, c.noKeyFor(id)
}

func (c *call) noKeyFor(accountID string) error {
	const hint = "Run `handoffd login` with that agent's key."
	name := c.store.AccountName(accountID)
	return errcode.New(errcode.NotConfigured, hint, "no key for account %s can be found", name)
}
