package mcp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"handoffd/internal/rawjson"
)

// Unanswered requests share a budget, by their size but at least minCost each.
// When it is spent, input is not read, so a flood waits in the client's pipe.
// If no call ends for a while, requests are refused instead: cancellations and
// the end of input may be waiting behind them.
const (
	budget  = 4 << 20
	minCost = budget / 256
	stall   = time.Second

	codeBusy = -32000
)

// A transport is newline-delimited JSON-RPC in front of the SDK. It survives
// bad lines, bounds the calls in flight, and holds back the end of input, at
// which the SDK would drop the replies still owed.
type transport struct {
	in  *bufio.Reader
	out io.Writer
	// refuse logs a request that no handler saw, and returns the error to send.
	refuse func(frame, *jsonrpc.Error) *jsonrpc.Error

	ended  context.Context // input has ended, or output is broken
	end    context.CancelFunc
	closed context.Context
	close  context.CancelFunc

	inFlight *semaphore.Weighted
	mu       sync.Mutex
	pending  map[jsonrpc.ID]frame
	moved    time.Time // when a request was last admitted or answered
	writing  sync.Mutex
}

func newTransport(in io.Reader, out io.Writer, refuse func(frame, *jsonrpc.Error) *jsonrpc.Error) *transport {
	t := &transport{
		in: bufio.NewReaderSize(in, 32<<10), out: out, refuse: refuse,
		inFlight: semaphore.NewWeighted(budget), pending: map[jsonrpc.ID]frame{},
	}
	t.ended, t.end = context.WithCancel(context.Background())
	t.closed, t.close = context.WithCancel(context.Background())
	return t
}

func (t *transport) Connect(context.Context) (sdk.Connection, error) { return t, nil }
func (t *transport) SessionID() string                               { return "" }
func (t *transport) Close() error                                    { t.close(); return nil }

func (t *transport) Read(context.Context) (jsonrpc.Message, error) {
	for t.ended.Err() == nil {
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
		} else if f.problem == nil {
			f.problem = t.admit(&f)
		}
		if f.problem == nil {
			return f.message, nil
		}
		t.reply(f.id, nil, t.refuse(f, f.problem))
	}
	<-t.closed.Done()
	return nil, io.EOF
}

func (t *transport) admit(f *frame) *jsonrpc.Error {
	request, ok := f.message.(*jsonrpc.Request)
	if !ok || !request.IsCall() {
		return nil
	}
	if !t.reserve(f.cost) {
		return &jsonrpc.Error{Code: codeBusy, Message: "too many calls are in flight"}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, taken := t.pending[request.ID]; taken {
		t.inFlight.Release(f.cost)
		f.id = "null" // or it would pass for the first one's answer
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "a request with this id is still running"}
	}
	t.pending[request.ID], t.moved = *f, time.Now()
	return nil
}

func (t *transport) reserve(cost int64) bool {
	for reserved := t.inFlight.TryAcquire(cost); !reserved; {
		t.mu.Lock()
		left := stall - time.Since(t.moved)
		t.mu.Unlock()
		if left <= 0 || t.ended.Err() != nil {
			return false
		}
		wait(t.ended, left, func(ctx context.Context) { reserved = t.inFlight.Acquire(ctx, cost) == nil })
	}
	return true
}

// ignored reports whether f is a notification that we have no use for. The SDK would queue those without bound.
func (f frame) ignored() bool {
	request, ok := f.message.(*jsonrpc.Request)
	return ok && !request.IsCall() && (f.cost > minCost || f.method != "notifications/initialized" && f.method != "notifications/cancelled")
}

// A logged error comes from a capability, so its call is on record already.
type logged struct{ reply *jsonrpc.Error }

func (l logged) Error() string { return l.reply.Message }

func (t *transport) Write(_ context.Context, message jsonrpc.Message) error {
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		line, err := jsonrpc.EncodeMessage(message)
		if err == nil {
			t.send(append(line, '\n'))
		}
		return err
	}
	t.mu.Lock()
	f, known := t.pending[response.ID]
	delete(t.pending, response.ID)
	t.moved = time.Now()
	t.mu.Unlock()
	if !known {
		return nil
	}
	defer t.inFlight.Release(f.cost)
	var failure *jsonrpc.Error
	if l, ok := errors.AsType[logged](response.Error); ok {
		failure = l.reply
	} else if response.Error != nil {
		failure = &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: response.Error.Error()}
		if cause, ok := errors.AsType[*jsonrpc.Error](response.Error); ok {
			failure.Code, failure.Data = cause.Code, cause.Data
		}
		failure = t.refuse(f, failure)
	}
	t.reply(f.id, response.Result, failure)
	return nil
}

func (t *transport) reply(id string, result []byte, failure *jsonrpc.Error) {
	member := `,"result":`
	if failure != nil {
		member = `,"error":`
		result, _ = rawjson.Marshal(failure) // its data is our own JSON
	}
	line := make([]byte, 0, len(id)+len(result)+40)
	line = append(append(append(line, `{"jsonrpc":"2.0","id":`...), id...), member...)
	t.send(append(append(line, result...), "}\n"...))
}

// send ends the session if nobody reads any more. The SDK is not told, so that it lets the calls finish.
func (t *transport) send(line []byte) {
	t.writing.Lock()
	defer t.writing.Unlock()
	if _, err := t.out.Write(line); err != nil {
		t.end()
	}
}

// drain waits until every request has been answered, or ctx ends.
func (t *transport) drain(ctx context.Context) {
	if t.inFlight.Acquire(ctx, budget) == nil {
		t.inFlight.Release(budget)
	}
}
