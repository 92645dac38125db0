package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"handoffd/internal/action"
	"handoffd/internal/engine"
	"handoffd/internal/rawjson"
)

// A transport is newline-delimited JSON-RPC in front of the SDK. It survives
// bad lines, bounds the calls in flight, and holds back the end of input, at
// which the SDK would drop the replies still owed.
type transport struct {
	in      *bufio.Reader
	out     io.Writer
	writing sync.Mutex
	pending *pendingCalls
	// refuse logs a request that no handler saw, and returns the error to send.
	refuse func(frame, *jsonrpc.Error) *jsonrpc.Error

	ended  context.Context // input has ended, or output is broken
	end    context.CancelFunc
	closed context.Context
	close  context.CancelFunc
}

func newTransport(in io.Reader, out io.Writer, refuse func(frame, *jsonrpc.Error) *jsonrpc.Error) *transport {
	t := &transport{in: bufio.NewReaderSize(in, 32<<10), out: out, pending: newPendingCalls(), refuse: refuse}
	t.ended, t.end = context.WithCancel(context.Background())
	t.closed, t.close = context.WithCancel(context.Background())
	return t
}

func (t *transport) Connect(context.Context) (sdk.Connection, error) { return t, nil }

func (t *transport) SessionID() string { return "" }

func (t *transport) Close() error {
	t.close()
	return nil
}

func (t *transport) Read(context.Context) (jsonrpc.Message, error) {
	for t.ended.Err() == nil {
		if t.in.Buffered() == 0 {
			runtime.Gosched() // lets the last request start on this thread, which is about to block
		}
		line, tail, err := readLine(t.in)
		if len(line) == 0 && tail == nil {
			if err != nil {
				t.end()
			}
			continue
		}
		f := parse(line, tail)
		if f.ignored() {
			continue
		}
		if f.problem == nil && f.method == methodCancelled {
			t.pending.cancel(f)
		}
		if f.problem == nil {
			f = t.pending.admit(t.ended, f)
		}
		if f.problem == nil {
			return f.message, nil
		}
		t.sendError(f, t.refuse(f, f.problem))
	}
	<-t.closed.Done()
	return nil, io.EOF
}

func (t *transport) Write(_ context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		t.respond(response)
		return nil
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	t.send(append(line, '\n'))
	return nil
}

func (t *transport) respond(response *jsonrpc.Response) {
	f, known := t.pending.remove(response.ID)
	if !known {
		return
	}
	defer t.pending.release(f)
	if response.Error == nil {
		t.sendReply(f, "result", response.Result)
		return
	}
	if logged, ok := errors.AsType[loggedError](response.Error); ok {
		t.sendError(f, logged.reply)
		return
	}
	problem := &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: response.Error.Error()}
	if cause, ok := errors.AsType[*jsonrpc.Error](response.Error); ok {
		problem.Code = cause.Code
		problem.Data = cause.Data
	}
	t.sendError(f, t.refuse(f, problem))
}

func (t *transport) sendError(f frame, failure *jsonrpc.Error) {
	encoded, _ := rawjson.Marshal(inVersionOf(f, *failure)) // its data is our own JSON
	t.sendReply(f, "error", encoded)
}

// sendReply repeats the id exactly as it came, which the SDK's encoder cannot do for a large number.
func (t *transport) sendReply(f frame, member string, value []byte) {
	switch {
	case f.cancelled: // a reply is an error in some clients, and Gemini CLI then drops the server
	case f.id == noID:
		t.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","%s":%s}`+"\n", member, value))
	default:
		t.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"%s":%s}`+"\n", f.id, member, value))
	}
}

// send ends the session if nobody reads any more. The SDK is not told, so that it lets the calls finish.
func (t *transport) send(line []byte) {
	t.writing.Lock()
	defer t.writing.Unlock()
	if _, err := t.out.Write(line); err != nil {
		t.end()
	}
}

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
