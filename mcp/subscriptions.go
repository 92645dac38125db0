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
	"handoffd/internal/awake"
	"handoffd/internal/errcode"
)

const (
	maxSubscriptions = 1000
	maxURI           = 200
	feedRetryPause   = time.Second
)

// subscriptions are the URIs that the client wants news of. The log is followed only while there are any.
type subscriptions struct {
	mu        sync.Mutex
	uris      map[string]bool
	unfollow  context.CancelFunc
	followers sync.WaitGroup
}

func (subs *subscriptions) list() []string {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	return slices.Collect(maps.Keys(subs.uris))
}

func (s *server) subscribe(ctx context.Context, req *sdk.SubscribeRequest) error {
	subs := &s.subscriptions
	subs.mu.Lock()
	defer subs.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !strings.HasPrefix(req.Params.URI, "handoffd://") || len(req.Params.URI) > maxURI:
		return errors.New("there is no such resource")
	case len(subs.uris) == maxSubscriptions:
		return errors.New("there are too many subscriptions; handoffd://handoffs covers all handoffs")
	}
	if len(subs.uris) == 0 {
		feed, err := s.engine.Changes(ctx, s.caller(req.Params.Meta))
		if failure, ok := errors.AsType[*errcode.Error](err); ok {
			return protocolError(failure)
		}
		following, unfollow := context.WithCancel(s.stopping)
		subs.uris = map[string]bool{}
		subs.unfollow = unfollow
		subs.followers.Go(func() { s.follow(following, feed) })
	}
	subs.uris[req.Params.URI] = true
	return nil
}

func (s *server) unsubscribe(_ context.Context, req *sdk.UnsubscribeRequest) error {
	subs := &s.subscriptions
	subs.mu.Lock()
	defer subs.mu.Unlock()
	delete(subs.uris, req.Params.URI)
	if len(subs.uris) == 0 && subs.unfollow != nil {
		subs.unfollow()
	}
	return nil
}

func (s *server) follow(ctx context.Context, feed *action.Feed) {
	for ctx.Err() == nil {
		entries, err := feed.Next(ctx)
		if err != nil { // the watcher reports a failing database
			_ = awake.Sleep(ctx, feedRetryPause)
		}
		for _, uri := range s.subscriptions.list() {
			if slices.ContainsFunc(entries, func(e action.Entry) bool { return affects(e, uri) }) {
				_ = s.sdk.ResourceUpdated(ctx, &sdk.ResourceUpdatedNotificationParams{URI: uri})
			}
		}
	}
}

func affects(e action.Entry, uri string) bool {
	id, aboutOne := strings.CutPrefix(strings.TrimSuffix(uri, timelineSuffix), handoffsURI+"/")
	switch {
	case e.Kind == audit.ProposalsChanged:
		return strings.HasPrefix(uri, proposalsURI)
	case aboutOne:
		return id != "" && (strings.EqualFold(id, string(e.Ref)) || strings.EqualFold(id, string(e.HandoffID)))
	}
	return uri == nextURI || (uri == handoffsURI && e.Ref != "")
}
