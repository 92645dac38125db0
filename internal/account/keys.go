// Package account says whose key a key is, and keeps an agent's history together when its key is rotated.
//
// An account is one agent at one service: a key, and the keys that replaced it. The database
// holds only their fingerprints. A new key joins an account only if the service proves that it
// is the same agent's or a person says so, never because of an agent id, which anyone can copy.
package account

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/mask"
	"handoffd/store"
)

// A Credential is a usable identity whose account is known.
type Credential struct {
	config.Identity
	store.Key
}

// Refused reports whether the service's last word on the key was a refusal.
func (c Credential) Refused() bool { return c.PausedUntil != "" }

// Keys are the keys that one process can find.
type Keys struct {
	settings *config.Settings
	store    *store.Store
	client   *connex.Client
	masker   *mask.Masker

	ring  atomic.Pointer[config.Keyring]
	watch atomic.Pointer[bool] // set once the process has a watcher: whether that uses all keys
}

// NewKeys returns keys that are read on first use. The masker is taught each one.
func NewKeys(settings *config.Settings, db *store.Store, client *connex.Client, masker *mask.Masker) *Keys {
	return &Keys{settings: settings, store: db, client: client, masker: masker}
}

// Ring returns the identities as last read. While the process has no usable one
// it reads again, so that a login takes effect without a restart.
func (k *Keys) Ring() *config.Keyring {
	if ring := k.ring.Load(); ring != nil && ring.Own.Err == nil {
		return ring
	}
	return k.Reload()
}

// Reload reads the identities again.
func (k *Keys) Reload() *config.Keyring {
	ring := k.settings.Keyring()
	old := k.ring.Load()
	for _, id := range ring.All {
		k.masker.Add(id.Key)
		// A second login must not take the only identity from a running server.
		if ring.Own.Err != nil && old != nil && old.Own.Err == nil && id.Name == old.Own.Name {
			ring.Own = id
		}
	}
	k.ring.Store(&ring)
	return &ring
}

// Credential returns id with its account. A new key is first given one, in by's name.
func (k *Keys) Credential(ctx context.Context, by ledger.Author, id config.Identity, reach Reach) (Credential, error) {
	if id.Err != nil {
		const hint = "Set CONNEXAGENTS_TOKEN to the agent's key, or run `handoffd login`. " +
			"`handoffd doctor` shows what is found."
		return Credential{}, errcode.New(errcode.NotConfigured, hint, "%s", k.masker.Text(id.Err.Error()))
	}
	cred := Credential{Identity: id}
	err := k.store.Peek(func(tx *store.Tx) (err error) {
		cred.Key, err = tx.Key(id.Fingerprint())
		return err
	})
	if err != nil {
		return Credential{}, err
	}
	bringsAgentID := id.AgentID != "" && !cred.Described
	if cred.Account != "" && !bringsAgentID {
		return cred, nil
	}

	var joins string
	if cred.Account == "" {
		joins, err = k.Predecessor(ctx, id, reach)
		if err != nil {
			return Credential{}, err
		}
	}
	err = k.store.Write(func(tx *store.Tx) (err error) {
		cred.Key, err = k.Enrol(tx, by, id, joins)
		return err
	})
	return cred, err
}

// All returns every usable key, those that the service accepts first. The error is why one was left out.
func (k *Keys) All(ctx context.Context, by ledger.Author, reach Reach) (creds []Credential, leftOut error) {
	ring := k.Ring()
	ids := ring.All
	if len(ids) == 0 {
		ids = []config.Identity{ring.Own} // which says why there is none
	}
	for _, id := range ids {
		cred, err := k.Credential(ctx, by, id, reach)
		switch {
		case err != nil:
			leftOut = err
		case cred.Refused():
			creds = append(creds, cred)
		default:
			creds = slices.Insert(creds, 0, cred)
		}
	}
	return creds, leftOut
}

// Watch notes that the process has a watcher, which uses all its keys or only its own.
func (k *Keys) Watch(all bool) { k.watch.Store(&all) }

// Watched returns the identities that the process's watcher tries to use.
func (k *Keys) Watched() []config.Identity {
	ring := k.Ring()
	switch all := k.watch.Load(); {
	case all == nil:
		return nil
	case *all && len(ring.All) > 0:
		return ring.All
	}
	return []config.Identity{ring.Own}
}

// Named returns the account with that id or name, within a scope. An error blames the argument field.
func Named(tx *store.Tx, scope, field, name string) (store.Account, error) {
	accounts, err := tx.Accounts(scope)
	if err != nil {
		return store.Account{}, err
	}
	var labels []string
	for _, a := range accounts {
		if strings.EqualFold(a.ID, name) || handoff.Loose(a.Label) == handoff.Loose(name) {
			return a, nil
		}
		labels = append(labels, a.Label)
	}
	hint := "The accounts are: " + cmp.Or(strings.Join(labels, ", "), "none") + "."
	return store.Account{}, errcode.New(errcode.NotFound, hint, "%s names no account", field)
}

// IdentityNamed returns the usable identity file of that name, if there is one.
func (k *Keys) IdentityNamed(name string) (config.Identity, bool) {
	for _, id := range k.Ring().All {
		if id.Err == nil && strings.EqualFold(id.Name, name) {
			return id, true
		}
	}
	return config.Identity{}, false
}

// KeyPause is how long the watcher leaves a refused key alone before it tries it again.
const KeyPause = 5 * time.Minute

// RecordAnswer stores what a request revealed about its key: a 401 pauses the key, and any answer that
// accepts it ends the pause. Each is logged once. ref is the handoff asked about, if any.
func RecordAnswer(tx *store.Tx, by ledger.Author, id config.Identity, ref string, failure *connex.Error) error {
	key, err := tx.Key(id.Fingerprint())
	if key.Account == "" {
		return err
	}
	wasPaused := key.PausedUntil != ""
	switch {
	case failure != nil && failure.RefusesKey():
		key.PausedUntil = by.Now().Add(KeyPause)
		if !wasPaused {
			err = by.EmitAbout(tx, key.Account, ref, audit.KeyRefused, errcode.FailureOf(failure, errcode.Unauthorized))
		}
	case wasPaused && (failure == nil || failure.AcceptsKey()):
		key.PausedUntil = ""
		err = by.EmitAbout(tx, key.Account, "", audit.KeyAccepted, nil)
	default:
		return nil
	}
	return errors.Join(err, tx.SaveKey(id.Fingerprint(), key))
}

// Try asks the service whether it accepts a key, and stores the answer. It returns the service's time, if it gave one.
func (k *Keys) Try(ctx context.Context, by ledger.Author, id config.Identity) (time.Time, *connex.Error) {
	serviceTime, failure := k.client.CheckKey(ctx, id)
	if k.store.Exists() { // a database that fails is reported by whatever uses it next
		_ = k.store.Write(func(tx *store.Tx) error { return RecordAnswer(tx, by, id, "", failure) })
	}
	return serviceTime, failure
}
