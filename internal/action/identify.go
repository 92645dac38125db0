package action

import (
	"cmp"
	"slices"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// identify confines an agent or a script to the account of its key.
func (c *Job) identify(reach account.Reach) error {
	if c.capability != nil && c.capability.NeedsNoFile {
		return nil
	}
	if err := c.Hook.Start(); err != nil {
		return err
	}
	if c.Own.Account != "" { // an approval is being carried out, with its account's key
		c.confineTo(c.Own)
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
func (c *Job) narrowToAgent(reach account.Reach) error {
	if c.OnlyAgent == "" {
		return nil
	}
	id, hasFile := c.Keys.IdentityNamed(c.OnlyAgent)
	if !hasFile {
		return c.Store.Read(func(tx *store.Tx) error { return c.Narrow(tx, "--agent", c.OnlyAgent) })
	}
	if c.capability != nil && c.capability.Scope != OwnAccount {
		reach = account.NoRequests
	}
	cred, err := c.Keys.Credential(c.Ctx, c.author(), id, reach)
	c.Scope = cred.Account
	return err
}

// identifyRefused finds the account under which a refusal is logged. If there
// is no key, or only the service could recognise it, the event has no account.
func (c *Job) identifyRefused() { _ = c.identify(account.NoRequests) }

// seesAllAccounts is true of a person, and of a script that runs an administrator's command.
func (c *Job) seesAllAccounts() bool {
	administers := c.Via != audit.ViaMCP && c.capability != nil && c.capability.Risk == handoff.Forbidden
	return c.Person || administers
}

func (c *Job) confineTo(cred account.Credential) {
	c.Own = cred
	c.Scope = cred.Account
	c.Account = cred.Account
}

// ownCredential returns the process's own key. A capability that reads the key
// again in its own transaction gets the one last found, which spares it a second.
func (c *Job) ownCredential(reach account.Reach) (account.Credential, error) {
	id := c.Keys.Ring().Own
	last := c.path.lastOwn.Load()
	rechecks := c.capability != nil && c.capability.RechecksKey && !c.risk.Gated()
	if rechecks && last != nil && last.Identity == id {
		return *last, nil
	}
	cred, err := c.Keys.Credential(c.Ctx, c.author(), id, reach)
	if err == nil {
		c.path.lastOwn.Store(&cred)
	}
	return cred, err
}

func (c *Job) recheckKey(tx *store.Tx) error {
	if c.Person {
		return nil
	}
	key, err := tx.Key(c.Own.Fingerprint())
	if key.Account != "" {
		c.confineTo(account.Credential{Identity: c.Own.Identity, Key: key})
	}
	return err
}

func (c *Job) noKeyFor(accountID string) error {
	const hint = "Run `handoffd login` with that agent's key."
	name := c.Store.AccountName(accountID)
	return errcode.New(errcode.NotConfigured, hint, "no key for account %s can be found", name)
}

// Credentials returns the keys at the caller's disposal. A person has all.
func (c *Job) Credentials() ([]account.Credential, error) {
	if !c.Person {
		return []account.Credential{c.Own}, nil
	}
	creds, err := c.Keys.All(c.Ctx, c.author(), account.AllRoutes)
	creds = slices.DeleteFunc(
		creds,
		func(cred account.Credential) bool { return c.Scope != "" && cred.Account != c.Scope },
	)
	if len(creds) == 0 && err == nil {
		return nil, c.noKeyFor(c.Scope)
	}
	return creds, err
}

// CredentialFor returns the caller's key for an account.
func (c *Job) CredentialFor(id string) (account.Credential, error) {
	creds, _ := c.Credentials()
	for _, cred := range creds {
		if cred.Account == id {
			return cred, nil
		}
	}
	return account.Credential{}, c.noKeyFor(id)
}

// ActAsOwnKey gives a person, who sees all accounts, the one under which this process files.
func (c *Job) ActAsOwnKey() (err error) {
	if c.Person {
		c.Own, err = c.ownCredential(account.AllRoutes)
		c.Account = c.Own.Account
	}
	return err
}

// Glance answers from stored state in one transaction, for the calls that agents make most: it reads the caller's key
// again, which another process may have paused or merged, runs read, and logs the call unless read fails.
func Glance[Out any](c *Job, read func(*store.Tx) (Out, error)) (out Out, err error) {
	logErr := c.Store.Log(func(tx *store.Tx) error {
		if err = c.recheckKey(tx); err == nil {
			out, err = read(tx)
		}
		if err != nil {
			return nil
		}
		return c.logCall(tx, nil)
	})
	c.logged = err == nil && logErr == nil
	return out, cmp.Or(logErr, err)
}
