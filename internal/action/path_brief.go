package action

import (
	"context"

	"handoffd/internal/tell"
	"handoffd/store"
)

// Brief returns what a new conversation is told. With nothing open it only reads, and it never creates the
// database. Otherwise it is a call of get_next_actions, which is logged and catches up with the service.
func (e *Engine) Brief(ctx context.Context, caller Caller) (tell.Brief, error) {
	if !e.store.Exists() || !e.mayBeTold(caller) {
		return tell.Brief{}, nil
	}
	stored, err := e.storedBrief(caller)
	if err != nil || stored.Text == "" {
		return stored, err
	}
	catchUp := Request{Caller: caller, Name: "get_next_actions", Hidden: true}
	if _, failure := e.Run(ctx, catchUp); failure != nil {
		return tell.Brief{}, failure
	}
	return e.storedBrief(caller)
}

func (e *Engine) storedBrief(caller Caller) (brief tell.Brief, err error) {
	err = e.store.Read(func(tx *store.Tx) error {
		account, err := e.knownAccount(tx)
		if err != nil || account == "" {
			return err
		}
		brief, err = tell.Audience{Account: account, Project: caller.Project}.Brief(tx, e.now())
		return err
	})
	return brief, err
}
