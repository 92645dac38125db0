package poller

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

const (
	// hookTimeLimit is how long one run of on_event may take.
	hookTimeLimit = 30 * time.Second

	onEvent      = "on_event" // the name of its cursor
	loggedOutput = 500        // characters
)

// onEventConsumer returns the consumer that runs the user's command, with none of keys in its environment.
// It is retried until it succeeds, and gets all news since a HookStarter made its cursor.
func onEventConsumer(p *Parts) *Consumer {
	run := func(ctx context.Context, news News) error {
		input, err := rawjson.Marshal(news)
		if err != nil {
			return err
		}
		var secrets []string
		for _, id := range p.Keys.Ring().All {
			secrets = append(secrets, id.Key)
		}
		output, err := runCommand(ctx, p.Settings.OnEvent, append(input, '\n'), secrets, hookTimeLimit)
		if err != nil {
			// Its output may repeat the need's text, which must stay erasable, so only stderr gets it.
			p.Log.Warn("on_event's output", "seq", news.Seq, "end", output.End(loggedOutput, p.Masker.Text))
		}
		return err
	}
	return &Consumer{Name: onEvent, process: p, audience: audit.Hook, receive: run, durable: true}
}

// A HookStarter puts on_event's cursor at the log's head when the hook is first configured, and
// removes it when it no longer is, so that turning the hook on replays nothing. It acts
// once in a process, so that a process with old settings does not keep undoing a newer one's work.
type HookStarter struct {
	Store      *store.Store
	Configured bool

	done atomic.Bool
}

// Start brings the cursor into line with the setting. Call it before logging any news.
func (s *HookStarter) Start() error {
	if s.done.Load() {
		return nil
	}
	err := s.Store.Log(func(tx *store.Tx) error {
		cursor, err := tx.Cursor(onEvent)
		if err != nil || (cursor != nil) == s.Configured {
			return err
		}
		if !s.Configured {
			return tx.SetCursor(onEvent, nil)
		}
		head, err := tx.Head()
		return cmp.Or(err, tx.SetCursor(onEvent, &store.Cursor{Seq: head.Seq}))
	})
	s.done.Store(err == nil)
	return err
}

// A HookStatus is how on_event is getting on.
type HookStatus struct {
	Failures     int       // in a row
	LastError    null.Text // of the last of those
	WaitingSince null.Time // when the oldest news that it has not had was logged
}

// ReadHookStatus returns how on_event is getting on.
func ReadHookStatus(tx *store.Tx) (HookStatus, error) {
	cursor, err := tx.Cursor(onEvent)
	if cursor == nil {
		return HookStatus{}, err
	}
	news, err := firstNews(tx, audit.Hook, cursor.Seq)
	return HookStatus{Failures: cursor.Failures, LastError: cursor.Error, WaitingSince: cmp.Or(news, &News{}).At}, err
}

// Late reports whether news has waited for longer than a run may take.
func (s *HookStatus) Late(now null.Time) bool {
	return s.WaitingSince != "" && now.Sub(s.WaitingSince) > hookTimeLimit
}
