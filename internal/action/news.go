package action

import (
	"handoffd/internal/hook"
	"handoffd/store"
)

const (
	hookCursor    = "on_event"
	hookTimeLimit = hook.TimeLimit
)

func (e *Engine) startHook() error {
	if e.hookSet.Load() {
		return nil
	}
	return e.hookStarter.Start()
}

func firstNews(tx *store.Tx, _ int64) (*hook.News, error) {
	status, err := hook.ReadStatus(tx)
	if status == nil || status.WaitingSince == "" {
		return nil, err
	}
	return &hook.News{At: status.WaitingSince}, nil
}
