package hook

import (
	"context"
	"sync/atomic"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/mask"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

const (
	// TimeLimit is how long one run of on_event may take.
	TimeLimit = 30 * time.Second

	onEvent      = "on_event" // the name of its cursor
	loggedOutput = 500        // characters
)

// OnEvent returns the consumer that runs the user's command, with none of keys in its environment.
// It is retried until it succeeds, and gets all news since a Starter made its cursor.
func OnEvent(p Process, command []string, keys *account.Keys, masker *mask.Masker) *Consumer {
	run := func(ctx context.Context, news News) error {
		input, err := rawjson.Marshal(news)
		if err != nil {
			return err
		}
		var secrets []string
		for _, id := range keys.Ring().All {
			secrets = append(secrets, id.Key)
		}
		output, err := Run(ctx, command, append(input, '\n'), secrets, TimeLimit)
		if err != nil {
			// Its output may repeat the need's text, which must stay erasable, so only stderr gets it.
			p.Log.Warn("on_event's output", "seq", news.Seq, "end", output.End(loggedOutput, masker.Text))
		}
		return err
	}
	return &Consumer{Name: onEvent, process: p, receive: run, durable: true}
}

// A Starter puts on_event's cursor at the log's head when the hook is first configured, and
// removes it when it no longer is, so that turning the hook on replays nothing. It acts
// once in a process, so that a process with old settings does not keep undoing a newer one's work.
type Starter struct {
	Store      *store.Store
	Configured bool

	done atomic.Bool
}

// Start brings the cursor into line with the setting. Call it before logging any news.
func (s *Starter) Start() error {
	if s.done.Load() {
		return nil
	}
	var exists bool
	err := s.Store.Peek(func(tx *store.Tx) error {
		cursor, err := tx.Cursor(onEvent)
		exists = cursor != nil
		return err
	})
	if err != nil {
		return err
	}
	if exists != s.Configured {
		if err := s.Store.Write(s.setCursor); err != nil {
			return err
		}
	}
	s.done.Store(true)
	return nil
}

func (s *Starter) setCursor(tx *store.Tx) error {
	if !s.Configured {
		return tx.SetCursor(onEvent, nil)
	}
	cursor, err := tx.Cursor(onEvent)
	if err != nil {
		return err
	}
	if cursor != nil {
		return nil // another process was quicker
	}
	head, err := tx.Head()
	if err != nil {
		return err
	}
	return tx.SetCursor(onEvent, &store.Cursor{Seq: head.Seq})
}

// Skip makes Start do nothing. It is for a process that could not read its
// settings, to which on_event would seem turned off.
func (s *Starter) Skip() { s.done.Store(true) }

// A Status is how on_event is getting on.
type Status struct {
	Failures     int       // in a row
	LastError    null.Text // of the last of those
	WaitingSince null.Time // when the oldest news that it has not had was logged
}

// ReadStatus returns on_event's status, or nil if it is turned off.
func ReadStatus(tx *store.Tx) (*Status, error) {
	cursor, err := tx.Cursor(onEvent)
	if err != nil {
		return nil, err
	}
	if cursor == nil {
		return nil, nil
	}
	news, err := firstNews(tx, cursor.Seq)
	if err != nil {
		return nil, err
	}
	status := &Status{Failures: cursor.Failures, LastError: cursor.Error}
	if news != nil {
		status.WaitingSince = news.At
	}
	return status, nil
}

// Late reports whether news has waited for longer than a run may take.
func (s *Status) Late(now null.Time) bool {
	return s.WaitingSince != "" && now.Sub(s.WaitingSince) > TimeLimit
}
