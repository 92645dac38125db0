package action

import (
	"context"
	"errors"
	"log/slog"

	"handoffd/internal/tell"
	"handoffd/store"
)

// Wakes reports whether the caller's idle conversation is to be woken.
func (e *Engine) Wakes(caller Caller) bool { return e.settings.Wake && e.mayBeTold(caller) }

// mayBeTold allows the caller to hear, unasked, only what it could read with no approval.
func (e *Engine) mayBeTold(caller Caller) bool {
	return e.Decide(caller, Lookup("get_next_actions")).Access == Alone
}

// Wake gives say a line each time that it becomes the caller's turn, until ctx ends or say fails.
func (e *Engine) Wake(ctx context.Context, caller Caller, say func(context.Context, string) error) error {
	waker := tell.Waker{
		Store:   e.store,
		Session: e.session,
		Now:     e.now,
		Place:   caller.Place,
		Account: e.knownAccount,
		Say:     say,
	}
	return waker.Run(ctx)
}

// knownAccount returns the account of the process's own key, or "" if it has no key or the key is new.
func (e *Engine) knownAccount(tx *store.Tx) (string, error) {
	own := e.keys.Ring().Own
	if own.Err != nil {
		return "", nil
	}
	key, err := tx.Key(own.Fingerprint())
	return key.Account, err
}

// MarkTold records that the caller's conversation knows where these handoffs stand, so that
// none is woken for them. If that fails, the worst is a needless wake.
func (e *Engine) MarkTold(caller Caller, refs []string) {
	if len(refs) == 0 {
		return
	}
	_ = e.store.Write(func(tx *store.Tx) error {
		account, err := e.knownAccount(tx)
		if err != nil {
			return err
		}
		head, err := tx.Head()
		for _, ref := range refs {
			err = errors.Join(err, tell.Audience{Account: account, Place: caller.Place}.MarkTold(tx, ref, head.Seq))
		}
		return err
	})
}

// Codex names a conversation to its server only in tool calls, but names it to the start-of-conversation hook too.
// Each conversation starts a server and then runs the hook, so the hook's id is for the project's newest server.

// AwaitThread makes this process the one that the project's next OfferThread is for.
func (e *Engine) AwaitThread(caller Caller) error {
	if !e.store.Exists() {
		return nil // then nothing is open, and the hook offers nothing
	}
	return e.store.Write(func(tx *store.Tx) error { return tx.AwaitThread(caller.Project, e.session) })
}

// OfferThread passes on the id that Codex gave the hook.
func (e *Engine) OfferThread(caller Caller, thread tell.Thread) error {
	return e.store.Write(func(tx *store.Tx) error { return tx.OfferThread(caller.Project, string(thread)) })
}

// OfferedThread returns the id that was offered to this process, or none.
func (e *Engine) OfferedThread() tell.Thread {
	if !e.store.Exists() {
		return ""
	}
	var offered string
	_ = e.store.Read(func(tx *store.Tx) (err error) { // the watcher reports a failing database
		offered, err = tx.OfferedThread(e.session)
		return err
	})
	return tell.ParseThread(offered)
}

// Log returns the process's log, for an adapter's work in the background.
func (e *Engine) Log() *slog.Logger { return e.log }
