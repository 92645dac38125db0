package action

import (
	"context"

	"handoffd/internal/agenda"
	"handoffd/internal/project"
	"handoffd/internal/tell"
	"handoffd/store"
)

// Brief returns what a new conversation is told. With nothing open it only reads, and it never creates the
// database. Otherwise it is a call of get_next_actions, which is logged and catches up with the service.
func (e *Engine) Brief(ctx context.Context, caller Caller) (tell.Brief, error) {
	if !e.store.Exists() || !e.mayBeTold(caller) {
		return tell.Brief{}, nil
	}
	var hasOpen bool
	err := e.readFor(caller, func(tx *store.Tx, audience tell.Audience) (err error) {
		concerns, err := agenda.Find(tx, audience.Account, project.Place{}, e.now())
		hasOpen = len(concerns) > 0
		return err
	})
	if err != nil || !hasOpen {
		return tell.Brief{}, err
	}
	catchUp := Request{Caller: caller, Name: "get_next_actions", Hidden: true}
	if _, failure := e.Run(ctx, catchUp); failure != nil {
		return tell.Brief{}, failure
	}
	var brief tell.Brief
	err = e.readFor(caller, func(tx *store.Tx, audience tell.Audience) (err error) {
		brief, err = audience.Brief(tx, e.now())
		return err
	})
	return brief, err
}

// readFor runs fn for the caller's audience, unless its key has no account yet.
func (e *Engine) readFor(caller Caller, fn func(*store.Tx, tell.Audience) error) error {
	return e.store.Read(func(tx *store.Tx) error {
		account, err := e.knownAccount(tx)
		if err != nil || account == "" {
			return err
		}
		return fn(tx, tell.Audience{Account: account, Place: caller.Place})
	})
}
