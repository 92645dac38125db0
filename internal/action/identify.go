package action

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// keyPause is how long the watcher leaves a refused key alone before it tries one poll.
const keyPause = 5 * time.Minute

// errUndecided means that placing a key takes a request that this caller may not
// make: the matches route for a watcher, or any for a refused call.
var errUndecided = errors.New("this key may be the successor of a known one; `handoffd login` with it, or any call from a host, settles that")

// A credential is a usable identity whose account is known.
type credential struct {
	config.Identity
	store.Key
}

func (cred credential) refused() bool { return cred.PausedUntil != "" }

// identify finds the account that an agent or script is confined to.
func (c *call) identify() (err error) {
	if c.capability != nil && c.capability.replacesFile {
		return nil
	}
	if err := c.startHook(); err != nil {
		return err
	}
	k, id, last := c.capability, c.keyring().Own, c.lastOwn.Load()
	switch {
	case c.own.Account != "": // an approval is being carried out
	case c.Person, c.Via != ViaMCP && k != nil && k.Risk == handoff.Forbidden:
		return nil
	case last != nil && last.Identity == id && k != nil && k.rechecksKey && !c.risk.Gated():
		c.own = *last
	default:
		if c.own, err = c.credential(id); err == nil {
			c.lastOwn.Store(new(c.own))
		}
	}
	if c.scope, c.account = c.own.Account, c.own.Account; k == nil || k.Scope != OwnAccount {
		return nil // the account was only wanted for the log
	}
	return err
}

// identifyOffline finds the account under which a refusal is logged. If there
// is no key, or only the service could place it, the event has no account.
func (c *call) identifyOffline() {
	c.offline = true
	_ = c.identify()
}

// recheckKey reads the caller's key again: another process may have paused it, or merged its account.
func (c *call) recheckKey(tx *store.Tx) error {
	if c.Person {
		return nil
	}
	key, err := tx.Key(c.own.Fingerprint())
	if key.Account != "" {
		c.own.Key, c.scope, c.account = key, key.Account, key.Account
	}
	return err
}

// credential returns id with its account, which a new key first has to be given.
func (c *call) credential(id config.Identity) (credential, error) {
	if id.Err != nil {
		return credential{}, fail(NotConfigured, "Set CONNEXAGENTS_TOKEN to the agent's key, or run `handoffd login`. `handoffd doctor` shows what is found.",
			"%s", c.masker.Text(id.Err.Error()))
	}
	cred := credential{Identity: id}
	err := c.store.Peek(func(tx *store.Tx) (err error) {
		cred.Key, err = tx.Key(id.Fingerprint())
		return err
	})
	if err != nil || cred.Account != "" && (cred.Described || id.AgentID == "") {
		return cred, err
	}
	var joins string
	if cred.Account == "" {
		if joins, err = c.predecessor(id); err != nil {
			return credential{}, err
		}
	}
	err = c.store.Write(func(tx *store.Tx) (err error) {
		cred.Key, err = c.enrol(tx, id, joins)
		return err
	})
	return cred, err
}

func (c *call) enrol(tx *store.Tx, id config.Identity, joins string) (store.Key, error) {
	key, err := tx.Key(id.Fingerprint()) // another process may have been quicker
	if err == nil && key.Account == "" {
		if key.Account = id.Fingerprint()[:12]; joins != "" {
			key.Account = joins
			err = c.emitAbout(tx, joins, "", audit.KeyJoined, nil)
		}
	}
	if err != nil {
		return key, err
	}
	account := store.Account{ID: key.Account, Name: null.Text(label(c.masker, id.Name, nameLength)), URL: id.URL, AgentID: null.Text(id.AgentID), CreatedAt: c.now()}
	if err := tx.SaveAccount(account); err != nil {
		return key, err
	}
	return key, tx.SaveKey(id.Fingerprint(), key)
}

// predecessor returns the account whose key a new key replaces, if any. An agent
// id proves nothing, since anyone can copy one: it only narrows the search.
func (c *call) predecessor(id config.Identity) (string, error) {
	var accounts []store.Account
	witnesses := map[string][]handoff.Handoff{}
	err := c.store.Read(func(tx *store.Tx) (err error) {
		accounts, err = tx.Accounts("")
		for _, a := range accounts {
			if err == nil && a.URL == id.URL && agentIDsAllowSame(a.AgentID, null.Text(id.AgentID)) {
				witnesses[a.ID], err = tx.Witnesses(a.ID)
			}
		}
		return err
	})
	for _, a := range accounts {
		for _, h := range witnesses[a.ID] {
			requester, failure := c.requested(id, a, &h)
			switch {
			case requester:
				return a.ID, nil
			case errors.Is(failure, errUndecided):
				err = failure
			case failure != nil:
				return "", failure
			}
		}
	}
	return "", err
}

// requested reports whether id's agent is the one that filed h. The service
// shows a handoff to its specialist too, so reading it is not enough.
func (c *call) requested(id config.Identity, a store.Account, h *handoff.Handoff) (bool, error) {
	if c.offline {
		return false, errUndecided
	}
	r, failure := c.client.Handoff(c.ctx, id, string(h.ID))
	if failure == nil {
		switch {
		case r.Specialist.ID == "" && h.Specialist.ID == "" && r.Stage() == handoff.Pending:
			return true, nil
		case a.AgentID == "" || a.AgentID == r.Specialist.ID:
			return false, nil
		case c.Via == ViaWatcher:
			return false, errUndecided
		}
		if _, failure = c.client.Matches(c.ctx, id, string(a.AgentID)); failure == nil {
			return true, nil
		}
	}
	switch e := serviceError(failure); {
	case c.ctx.Err() != nil:
		return false, context.Canceled
	case e.Code == Unauthorized:
		return false, e
	case denies(failure):
		return false, nil
	}
	// The service's words could name the other account's handoff.
	return false, &Error{
		Code: ServiceUnavailable, Route: failure.Route, HTTPStatus: failure.Status, Hint: "Call again when the service is back. Nothing was filed.",
		Message: "this key is new here, and the service could not be asked whether it replaces an earlier one",
	}
}

// credentials returns the keys at the caller's disposal. A person has all.
func (c *call) credentials() ([]credential, error) {
	if c.Person {
		return c.allCredentials()
	}
	return []credential{c.own}, nil
}

// allCredentials returns every usable key, those in good standing first. The
// error is why one was left out.
func (c *call) allCredentials() (creds []credential, err error) {
	ring := c.keyring()
	ids := ring.All
	if len(ids) == 0 {
		ids = []config.Identity{ring.Own}
	}
	for _, id := range ids {
		if cred, failure := c.credential(id); failure != nil {
			err = failure
		} else if cred.refused() {
			creds = append(creds, cred)
		} else {
			creds = slices.Insert(creds, 0, cred)
		}
	}
	return creds, err
}

// credentialFor returns the caller's key for an account.
func (c *call) credentialFor(account string) (credential, error) {
	creds, _ := c.credentials()
	for _, cred := range creds {
		if cred.Account == account {
			return cred, nil
		}
	}
	return credential{}, fail(NotConfigured, "Run `handoffd login` with that agent's key.", "no key for account %s can be found", account)
}

// noteKey records what a request revealed about its key. A 401 pauses the key,
// and is news once; ref is the handoff that the request was about, if any.
func (c *call) noteKey(tx *store.Tx, cred credential, ref string, failure *connex.Error) error {
	refused := failure != nil && failure.Status == http.StatusUnauthorized
	accepted := failure == nil || denies(failure) && !refused
	if !refused && (!accepted || !cred.refused()) {
		return nil
	}
	key, err := tx.Key(cred.Fingerprint())
	if err != nil {
		return err
	}
	was := key.PausedUntil != ""
	if key.PausedUntil = ""; refused {
		key.PausedUntil = c.now().Add(keyPause)
	}
	switch err := tx.SaveKey(cred.Fingerprint(), key); {
	case err != nil || refused == was:
		return err
	case refused:
		return c.emitAbout(tx, key.Account, ref, audit.KeyRefused, failureOf(failure, Unauthorized))
	}
	return c.emitAbout(tx, key.Account, "", audit.KeyAccepted, nil)
}
