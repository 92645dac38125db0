package mcp

import (
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	// maxEnvelope bounds all of a message but a call's arguments: the SDK decodes that into maps.
	maxEnvelope = 64 << 10

	noID = ""

	methodCallTool     = "tools/call"
	methodReadResource = "resources/read"
	methodSubscribe    = "resources/subscribe"
	methodCancelled    = "notifications/cancelled"
)

// A frame is one line of input.
type frame struct {
	message jsonrpc.Message
	id      string // as JSON, exactly as it came, or noID
	method  string
	params  []byte
	cost    int64          // see budget
	problem *jsonrpc.Error // why the message is refused

	cancelled bool // the client wants no reply any more
}

// parse reads a line. The SDK's own reader would end the session at a bad one.
func parse(line, tail []byte) frame {
	e := readEnvelope(line, tail)
	if problem := e.check(); problem != nil {
		return e.refused(problem)
	}
	if e.method == "" {
		return e.response()
	}
	return e.request()
}

// ignored reports whether f is a notification that we have no use for. The SDK would queue those without bound.
func (f frame) ignored() bool {
	request, ok := f.message.(*jsonrpc.Request)
	if !ok || request.IsCall() {
		return false
	}
	wanted := f.method == "notifications/initialized" || f.method == methodCancelled
	return !wanted || f.cost > minCost
}

// isStateless reports whether f names a protocol version that has no handshake.
func (f frame) isStateless() bool {
	version := gjson.GetBytes(f.params, "_meta."+gjson.Escape(sdk.MetaKeyProtocolVersion))
	return version.Str >= firstStatelessVersion
}

// namesResource reports whether f asks about one resource, by its URI.
func (f frame) namesResource() bool {
	aboutOne := f.method == methodReadResource || f.method == methodSubscribe
	return aboutOne && gjson.GetBytes(f.params, "uri").Str != ""
}

func invalidRequest(message string) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: message}
}
