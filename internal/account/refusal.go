package account

import (
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// KeyPause is how long the watcher leaves a refused key alone before it tries one poll.
const KeyPause = 5 * time.Minute

// RecordAnswer stores what a request revealed about its key: a 401 pauses the key, and any
// real answer ends the pause. Each is logged once. ref is the handoff asked about, if any.
func RecordAnswer(tx *store.Tx, by ledger.Author, cred Credential, ref string, failure *connex.Error) error {
	switch {
	case failure != nil && failure.RefusesKey():
		return pauseKey(tx, by, cred, ref, failure)
	case cred.Refused() && (failure == nil || failure.Denies()):
		return resumeKey(tx, by, cred)
	}
	return nil
}

func pauseKey(tx *store.Tx, by ledger.Author, cred Credential, ref string, failure *connex.Error) error {
	key, err := tx.Key(cred.Fingerprint())
	if err != nil {
		return err
	}
	wasPaused := key.PausedUntil != ""
	key.PausedUntil = by.Now().Add(KeyPause)
	if err := tx.SaveKey(cred.Fingerprint(), key); err != nil {
		return err
	}
	if wasPaused {
		return nil
	}
	return by.EmitAbout(tx, key.Account, ref, audit.KeyRefused, errcode.FailureOf(failure, errcode.Unauthorized))
}

func resumeKey(tx *store.Tx, by ledger.Author, cred Credential) error {
	key, err := tx.Key(cred.Fingerprint())
	if err != nil {
		return err
	}
	if key.PausedUntil == "" { // another process was quicker
		return nil
	}
	key.PausedUntil = ""
	if err := tx.SaveKey(cred.Fingerprint(), key); err != nil {
		return err
	}
	return by.EmitAbout(tx, key.Account, "", audit.KeyAccepted, nil)
}
