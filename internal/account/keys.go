package account

import (
	"context"
	"slices"
	"sync/atomic"

	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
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
