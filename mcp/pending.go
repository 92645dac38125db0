package mcp

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"handoffd/internal/action"
	"handoffd/internal/engine"
)

// Unanswered requests share a budget, by their size but at least minCost each.
// When it is spent, input is not read, so a flood waits in the client's pipe.
// If no call ends for stallTimeout, requests are refused instead: cancellations and
// the end of input may be waiting behind them.
const (
	budget       = 4 << 20
	minCost      = budget / 256
	pageCost     = budget / 16
	longPageCost = budget / 3
	longPage     = 20 // items
	stallTimeout = time.Second
)

// resultCost returns the share of the budget that a request's result calls for. Pages
// can be large, and gain nothing from running many at once.
func resultCost(method string, params gjson.Result) int {
	switch {
	case method == methodReadResource:
		return pageCost
	case !returnsPages(engine.Catalogue.Lookup(params.Get("name").Str)):
		return minCost
	case params.Get("arguments.limit").Int() > longPage:
		return longPageCost
	}
	return pageCost
}

func returnsPages(c *action.Capability) bool {
	if c == nil {
		return false
	}
	arguments := c.Input().Properties
	return arguments["limit"] != nil || arguments["full"] != nil
}

// pendingCalls are the requests that are owed a reply.
type pendingCalls struct {
	budget *semaphore.Weighted

	mu           sync.Mutex
	frames       map[jsonrpc.ID]frame
	lastProgress time.Time // when a request was last admitted or answered
}

func newPendingCalls() *pendingCalls {
	return &pendingCalls{budget: semaphore.NewWeighted(budget), frames: map[jsonrpc.ID]frame{}}
}

// admit waits for room for f, if it is a call. It returns f, with a problem if it must be refused.
func (p *pendingCalls) admit(ctx context.Context, f frame) frame {
	request, ok := f.message.(*jsonrpc.Request)
	if !ok || !request.IsCall() {
		return f
	}
	if !p.reserve(ctx, f.cost) {
		f.problem = &jsonrpc.Error{Code: codeBusy, Message: "too many calls are in flight"}
		return f
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, taken := p.frames[request.ID]; taken {
		p.release(f)
		f.id = noID // or the refusal would pass for the first one's answer
		f.problem = invalidRequest("a request with this id is still running")
		return f
	}
	p.frames[request.ID] = f
	p.lastProgress = time.Now()
	return f
}

func (p *pendingCalls) reserve(ctx context.Context, cost int64) bool {
	if p.budget.TryAcquire(cost) {
		return true
	}
	for ctx.Err() == nil {
		timeout := p.untilStalled()
		if timeout <= 0 {
			return false
		}
		if p.acquire(ctx, cost, timeout) {
			return true
		}
	}
	return false
}

func (p *pendingCalls) untilStalled() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return stallTimeout - time.Since(p.lastProgress)
}

func (p *pendingCalls) acquire(ctx context.Context, cost int64, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return p.budget.Acquire(ctx, cost) == nil
}

// cancel notes that the call which a cancellation names is to get no reply. The SDK would send one.
func (p *pendingCalls) cancel(cancellation frame) {
	id, err := jsonrpc.MakeID(gjson.GetBytes(cancellation.params, "requestId").Value())
	if err != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if f, known := p.frames[id]; known {
		f.cancelled = true
		p.frames[id] = f
	}
}

// remove frees a call's id. Its cost stays reserved until release, so that drain waits for the reply to be written.
func (p *pendingCalls) remove(id jsonrpc.ID) (f frame, known bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f, known = p.frames[id]
	delete(p.frames, id)
	p.lastProgress = time.Now()
	return f, known
}

func (p *pendingCalls) release(f frame) { p.budget.Release(f.cost) }

// drain waits until every call has been answered, the timeout passes or ctx ends.
func (p *pendingCalls) drain(ctx context.Context, timeout time.Duration) {
	if p.acquire(ctx, budget, timeout) {
		p.budget.Release(budget)
	}
}
