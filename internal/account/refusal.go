package account

import (
	"context"
	"errors"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/store"
)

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
