package mcp

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
)

const maxSubscriptions = 1000

// The log is followed only while something is subscribed to.
type subscriptions struct {
	mu        sync.Mutex
	uris      map[string]bool
	unfollow  context.CancelFunc
	followers sync.WaitGroup
}

func (s *server) subscribe(ctx context.Context, req *sdk.SubscribeRequest) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !strings.HasPrefix(req.Params.URI, "handoffd://") || len(req.Params.URI) > 200:
		return errors.New("there is no such resource")
	case len(s.uris) == maxSubscriptions:
		return errors.New("there are too many subscriptions; handoffd://handoffs covers all handoffs")
	case len(s.uris) == 0:
		feed, err := s.engine.Changes(ctx, s.caller(req.Params.Meta))
		if failure, ok := errors.AsType[*errcode.Error](err); ok {
			return protocolError(failure)
		}
		following, unfollow := context.WithCancel(s.stopping)
		s.uris, s.unfollow = map[string]bool{}, unfollow
		s.followers.Go(func() { s.follow(following, feed) })
	}
	s.uris[req.Params.URI] = true
	return nil
}

func (s *server) unsubscribe(_ context.Context, req *sdk.UnsubscribeRequest) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.uris, req.Params.URI); len(s.uris) == 0 && s.unfollow != nil {
		s.unfollow()
	}
	return nil
}

func (s *server) follow(ctx context.Context, feed *action.Feed) {
	for ctx.Err() == nil {
		entries, err := feed.Next(ctx)
		if err != nil { // the watcher reports a failing database
			wait(ctx, time.Second, func(ctx context.Context) { <-ctx.Done() })
		}
		s.mu.Lock()
		uris := slices.Collect(maps.Keys(s.uris))
		s.mu.Unlock()
		for _, uri := range uris {
			if slices.ContainsFunc(entries, func(e action.Entry) bool { return affects(e, uri) }) {
				_ = s.sdk.ResourceUpdated(ctx, &sdk.ResourceUpdatedNotificationParams{URI: uri})
			}
		}
	}
}

func affects(e action.Entry, uri string) bool {
	id, aboutOne := strings.CutPrefix(strings.TrimSuffix(uri, timelineEnd), handoffsURI+"/")
	switch {
	case e.Kind == audit.ProposalsChanged:
		return strings.HasPrefix(uri, proposalsURI)
	case aboutOne:
		return id != "" && (strings.EqualFold(id, string(e.Ref)) || strings.EqualFold(id, string(e.HandoffID)))
	}
	return uri == nextURI || uri == handoffsURI && e.Ref != ""
}
