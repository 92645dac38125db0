package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"handoffd/internal/action"
	"handoffd/internal/rawjson"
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
	wanted := slices.Contains(
		[]string{"notifications/initialized", "notifications/roots/list_changed", methodCancelled},
		f.method,
	)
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

const (
	maxMessage = 1 << 20
	// keptTail is how much is kept of the end of a longer line.
	keptTail = 256
)

// readLine returns the next line. Of one over maxMessage it returns the start,
// and separately the end, where some clients put the id.
func readLine(r *bufio.Reader) (line, tail []byte, err error) {
	for {
		chunk, err := r.ReadSlice('\n')
		if tail == nil && len(line)+len(chunk) <= maxMessage+len("\r\n") {
			line = append(line, chunk...)
		} else {
			tail = append(lastBytes(tail), lastBytes(chunk)...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
			return bytes.TrimSpace(line), tail, err
		}
	}
}

func lastBytes(b []byte) []byte { return b[max(0, len(b)-keptTail):] }

// An envelope is what can be read of a line's outer members, even if the line is damaged.
type envelope struct {
	line       []byte
	oversized  bool
	version    string
	method     string
	id         gjson.Result
	params     gjson.Result
	hasOutcome bool // a result or an error
}

func readEnvelope(line, tail []byte) *envelope {
	e := &envelope{line: line, oversized: tail != nil || len(line) > maxMessage}
	for key, value := range gjson.ParseBytes(line).ForEach {
		switch key.Str {
		case "jsonrpc":
			e.version = value.Str
		case "id":
			e.id = value
		case "method":
			e.method = value.Str
		case "params":
			e.params = value
		case "result", "error":
			e.hasOutcome = true
		}
	}
	if !e.id.Exists() {
		e.id = trailingID(tail)
	}
	return e
}

// trailingID finds the id among the last members of a line that was too long to keep.
func trailingID(tail []byte) gjson.Result {
	at := bytes.LastIndex(tail, []byte(`"id"`))
	if at < 0 {
		return gjson.Result{}
	}
	lastMembers := "{" + string(tail[at:])
	if !gjson.Valid(lastMembers) {
		return gjson.Result{}
	}
	return gjson.Get(lastMembers, "id")
}

// replyID returns the id to answer with.
func (e *envelope) replyID() string {
	if (e.id.Type == gjson.String || e.id.Type == gjson.Number) && gjson.Valid(e.id.Raw) {
		return e.id.Raw
	}
	return noID
}

func (e *envelope) check() *jsonrpc.Error {
	badID := e.id.Type != gjson.Null && e.replyID() == noID
	switch {
	case e.oversized:
		return invalidRequest("the message is larger than 1 MiB")
	case rawjson.Deeper(e.line, action.MaxDepth):
		return invalidRequest("the message has more than 32 levels of nesting")
	case !gjson.ValidBytes(e.line):
		return &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "the line is not valid JSON"}
	case e.sizeWithoutArguments() > maxEnvelope:
		return invalidRequest("the message is larger than 64 KiB, not counting a tool's arguments")
	case e.version != "2.0" || badID:
		return invalidRequest("the line is not one JSON-RPC 2.0 message")
	}
	return nil
}

func (e *envelope) sizeWithoutArguments() int {
	if e.method != methodCallTool {
		return len(e.line)
	}
	return len(e.line) - len(e.params.Get("arguments").Raw)
}

// refused keeps only the tool's name of the params, since the rest cannot be trusted to parse.
func (e *envelope) refused(problem *jsonrpc.Error) frame {
	params, _ := rawjson.Marshal(map[string]string{"name": e.params.Get("name").Str}) // strings always marshal
	return frame{id: e.replyID(), method: e.method, params: params, problem: problem}
}

func (e *envelope) response() frame {
	message, err := jsonrpc.DecodeMessage(e.line)
	_, isResponse := message.(*jsonrpc.Response)
	if err != nil || !isResponse || !e.hasOutcome {
		return e.refused(invalidRequest("the message has no method"))
	}
	return frame{message: message, id: e.replyID()}
}

func (e *envelope) request() frame {
	id, _ := jsonrpc.MakeID(e.id.Value()) // check has refused an id of any other type
	request := &jsonrpc.Request{ID: id, Method: e.method}
	if e.params.Exists() {
		request.Params = json.RawMessage(e.params.Raw)
	}
	return frame{
		message: request,
		id:      e.replyID(),
		method:  e.method,
		params:  request.Params,
		cost:    int64(max(len(e.line), resultCost(e.method, e.params))),
	}
}
