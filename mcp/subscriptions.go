package mcp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/rawjson"
	"handoffd/poller"
)

const (
	maxSubscriptions = 1000
	maxURI           = 200
	feedRetryPause   = time.Second
)

// subscriptions are what the client wants news of. The log is followed only while there are any.
// They are kept here because the SDK remembers only the latest listen for each URI.
type subscriptions struct {
	mu        sync.Mutex
	active    map[subscription]bool
	unfollow  context.CancelFunc
	followers sync.WaitGroup
}

type subscription struct {
	uri    string
	listen *listen // nil for resources/subscribe
}

// A listen is one subscriptions/listen request.
type listen struct {
	meta sdk.Meta // names it in its notifications; nil until it is acknowledged; guarded by subscriptions.mu
}

type listenKey struct{}

// listenOf returns nil unless ctx is a listen's.
func listenOf(ctx context.Context) *listen {
	l, _ := ctx.Value(listenKey{}).(*listen)
	return l
}

// markListens lets the handlers tell one listen from another.
func markListens(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if method == "subscriptions/listen" {
			ctx = context.WithValue(ctx, listenKey{}, &listen{})
		}
		return next(ctx, method, req)
	}
}

// acknowledgeListens learns a listen's id from its acknowledgement. The lock is held while that is sent, so that
// no update comes before it and none after it is missed.
func (s *server) acknowledgeListens(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if ack, ok := req.GetParams().(*sdk.SubscriptionsAcknowledgedParams); ok {
			s.subscriptions.mu.Lock()
			defer s.subscriptions.mu.Unlock()
			listenOf(ctx).meta = ack.Meta
		}
		return next(ctx, method, req)
	}
}

// updates returns a notification for each subscription that the entries affect.
func (subs *subscriptions) updates(
	feed *action.Feed,
	entries []audit.Event,
) (updates []sdk.ResourceUpdatedNotificationParams) {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	for sub := range subs.active {
		if !slices.ContainsFunc(entries, func(e audit.Event) bool { return affects(feed, e, sub.uri) }) {
			continue
		}
		switch {
		case sub.listen == nil:
			updates = append(updates, sdk.ResourceUpdatedNotificationParams{URI: sub.uri})
		case sub.listen.meta != nil: // it has been acknowledged
			updates = append(updates, sdk.ResourceUpdatedNotificationParams{URI: sub.uri, Meta: sub.listen.meta})
		}
	}
	return updates
}

func (s *server) subscribe(ctx context.Context, req *sdk.SubscribeRequest) error {
	subs := &s.subscriptions
	subs.mu.Lock()
	defer subs.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !strings.HasPrefix(req.Params.URI, "handoffd://") || len(req.Params.URI) > maxURI:
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "there is no such resource"}
	case len(subs.active) == maxSubscriptions:
		return errors.New("there are too many subscriptions; handoffd://handoffs covers all handoffs")
	}
	if len(subs.active) == 0 {
		feed, err := s.engine.Follow(ctx, s.caller(req.Params.Meta), "list_handoffs", action.Changes)
		if failure, ok := errors.AsType[*errcode.Error](err); ok {
			return protocolError(failure)
		}
		following, unfollow := context.WithCancel(s.stopping)
		subs.active = map[subscription]bool{}
		subs.unfollow = unfollow
		subs.followers.Go(func() { s.follow(following, feed) })
	}
	subs.active[subscription{uri: req.Params.URI, listen: listenOf(ctx)}] = true
	return nil
}

func (s *server) unsubscribe(ctx context.Context, req *sdk.UnsubscribeRequest) error {
	subs := &s.subscriptions
	subs.mu.Lock()
	defer subs.mu.Unlock()
	delete(subs.active, subscription{uri: req.Params.URI, listen: listenOf(ctx)})
	if len(subs.active) == 0 && subs.unfollow != nil {
		subs.unfollow()
	}
	return nil
}

func (s *server) follow(ctx context.Context, feed *action.Feed) {
	for ctx.Err() == nil {
		entries, err := feed.Next(ctx)
		if err != nil { // the watcher reports a failing database
			_ = poller.Sleep(ctx, feedRetryPause)
		}
		for _, update := range s.subscriptions.updates(feed, entries) {
			params, _ := rawjson.Marshal(update) // a URI and an id always marshal
			_ = s.transport.Write(ctx, &jsonrpc.Request{Method: "notifications/resources/updated", Params: params})
		}
	}
}

func affects(feed *action.Feed, e audit.Event, uri string) bool {
	id, aboutOne := strings.CutPrefix(strings.TrimSuffix(uri, timelineSuffix), handoffsURI+"/")
	switch {
	case e.Kind == audit.ProposalsChanged:
		return strings.HasPrefix(uri, proposalsURI)
	case aboutOne:
		return id != "" && (strings.EqualFold(id, string(e.Ref)) || strings.EqualFold(id, string(feed.IDOf(e.Ref))))
	}
	return uri == nextURI || (uri == handoffsURI && e.Ref != "")
}
