package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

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
