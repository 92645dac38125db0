package mcp

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/internal/action"
	"handoffd/internal/engine"
	"handoffd/poller"
)

const (
	codexClient = "codex-mcp-client"
	// threadPollInterval is how often a server that knows no conversation yet looks for the hook's offer.
	threadPollInterval = 500 * time.Millisecond
)

// A codexWaker wakes the Codex conversation that started this server. Codex ends the server once it has
// closed the conversation, so no news goes to a closed one.
type codexWaker struct {
	engine  *engine.Engine
	start   sync.Once
	running sync.WaitGroup
	thread  atomic.Pointer[engine.Thread]
}

// wakeCodex learns from the requests whether the host is Codex, and which conversation this is.
func (s *server) wakeCodex(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		switch params := req.GetParams().(type) {
		case *sdk.ListToolsParams:
			if params == nil {
				params = &sdk.ListToolsParams{}
			}
			s.codex.observe(s.stopping, s.caller(params.Meta), params.Meta)
		case *sdk.CallToolParamsRaw:
			s.codex.observe(s.stopping, s.caller(params.Meta), params.Meta)
		}
		return next(ctx, method, req)
	}
}

func (w *codexWaker) observe(serving context.Context, caller action.Caller, meta sdk.Meta) {
	if caller.Actor != codexClient || !w.engine.Wakes(caller) {
		return
	}
	id, _ := meta["threadId"].(string)
	if thread := engine.ParseThread(id); thread != "" {
		w.thread.Store(&thread)
	}
	w.start.Do(func() {
		_ = w.engine.AwaitThread(caller) // or else the first tool call names the conversation
		w.running.Go(func() { w.run(serving, caller) })
	})
}

// awaitThread returns once the conversation is known, from a tool call or from the hook's offer.
func (w *codexWaker) awaitThread(ctx context.Context) error {
	for w.thread.Load() == nil {
		if err := poller.Sleep(ctx, threadPollInterval); err != nil {
			return err
		}
		if offered := w.engine.OfferedThread(); offered != "" {
			w.thread.CompareAndSwap(nil, &offered)
		}
	}
	return nil
}

func (w *codexWaker) run(ctx context.Context, caller action.Caller) {
	if err := w.awaitThread(ctx); err != nil {
		return
	}
	for failures := 0; ; failures++ {
		err := w.engine.Wake(ctx, caller, w.queue)
		if ctx.Err() != nil {
			return
		}
		w.engine.Log.Warn("could not wake Codex", "error", err)
		_ = poller.Sleep(ctx, poller.Backoff(failures)) // meanwhile another conversation may take the news
	}
}

func (w *codexWaker) queue(ctx context.Context, line string) error {
	return w.thread.Load().Queue(ctx, line)
}
