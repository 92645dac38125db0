package mcp

import (
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/rawjson"
)

const (
	// codeBusy is our own, so it lies outside the range that JSON-RPC reserves.
	codeBusy = -31000

	// These are for the versions with a handshake. Later ones have retired their range.
	codeHandshakeBusy     = -32000
	codeHandshakeNotFound = -32002
)

// inVersionOf gives an error the code that it has in the request's protocol version.
// All other code uses those of the newest version.
func inVersionOf(f frame, failure jsonrpc.Error) *jsonrpc.Error {
	switch {
	case f.isStateless():
	case failure.Code == codeBusy:
		failure.Code = codeHandshakeBusy
	case failure.Code == jsonrpc.CodeInvalidParams && f.namesResource():
		failure.Code = codeHandshakeNotFound
	}
	return &failure
}

// A loggedError comes from a capability, so its call is on record already.
type loggedError struct{ reply *jsonrpc.Error }

func (e loggedError) Error() string { return e.reply.Message }

// unencodable answers a call that is in the log already, but whose result cannot be written as JSON.
func unencodable(err error) error {
	return loggedError{reply: &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}}
}

func protocolError(failure *errcode.Error) error {
	code := int64(jsonrpc.CodeInternalError)
	if failure.Code == errcode.NotFound || failure.Code == errcode.InvalidInput {
		code = jsonrpc.CodeInvalidParams
	}
	return loggedError{reply: &jsonrpc.Error{Code: code, Message: failure.Error(), Data: failure.JSON()}}
}

// refuse puts on record a call that the transport or the SDK turned away, and
// masks the reason, which may quote the input.
func (s *server) refuse(f frame, problem *jsonrpc.Error) *jsonrpc.Error {
	params := gjson.ParseBytes(f.params)
	req := action.Request{Caller: s.caller(nil), Name: f.method}
	switch {
	case f.method == methodCallTool:
		req.Name = params.Get("name").Str
		req.Args = []byte(params.Get("arguments").Raw)
	case f.method == methodReadResource:
		req.Args = []byte(params.Get("{uri}").Raw)
	case f.problem == nil: // not a call, and its data may be the protocol's own
		problem.Message = rawjson.Cut(s.engine.Mask(problem.Message), 200)
		return problem
	}
	code, hint := classifyRefusal(f, problem)
	refusal := s.engine.Refuse(s.stopping, req, &errcode.Error{Code: code, Message: problem.Message, Hint: hint})
	return &jsonrpc.Error{Code: problem.Code, Message: refusal.Message, Data: refusal.JSON()}
}

func classifyRefusal(f frame, problem *jsonrpc.Error) (code errcode.Code, hint string) {
	reachedSDK := f.problem == nil
	switch {
	case problem.Code == codeBusy:
		return errcode.RateLimited, "Wait for some to be answered, then call again."
	case problem.Message == context.Canceled.Error():
		return errcode.Cancelled, "Call again if it is still wanted."
	case f.method == methodCallTool && strings.HasPrefix(problem.Message, "unknown tool"):
		return errcode.NotFound, "List the tools to see what there is."
	case f.method == methodReadResource && reachedSDK && f.namesResource():
		return errcode.NotFound, "List the resources to see what there is."
	}
	return errcode.InvalidInput, "Correct the message and send it again."
}
