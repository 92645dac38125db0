package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"handoffd/internal/action"
	"handoffd/internal/rawjson"
	"handoffd/internal/schema"
)

const (
	maxMessage = 1 << 20
	// maxEnvelope bounds all of a message but a call's arguments: the SDK decodes that into maps.
	maxEnvelope = 64 << 10
	keptTail    = 256
)

// readLine returns the next line. Of one over maxMessage it returns the start,
// and separately the end, where some clients put the id.
func readLine(r *bufio.Reader) (line, tail []byte, err error) {
	for {
		chunk, err := r.ReadSlice('\n')
		if tail == nil && len(line)+len(chunk) <= maxMessage+len("\r\n") {
			line = append(line, chunk...)
		} else {
			tail = append(tail[max(0, len(tail)-keptTail):], chunk[max(0, len(chunk)-keptTail):]...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), tail, err
		}
	}
}

// A frame is one line of input.
type frame struct {
	message jsonrpc.Message
	id      string // as JSON, exactly as it came; "null" if there is none
	method  string
	params  []byte
	cost    int64          // see budget
	problem *jsonrpc.Error // why there is no message
}

// parse reads a line. The SDK's own reader would end the session at a bad one.
func parse(line, tail []byte) frame {
	f := frame{id: "null"}
	var version, params, id gjson.Result
	for key, value := range gjson.ParseBytes(line).ForEach {
		switch key.Str {
		case "jsonrpc":
			version = value
		case "id":
			id = value
		case "method":
			f.method = value.Str
		case "params":
			params = value
		}
	}
	if at := bytes.LastIndex(tail, []byte(`"id"`)); at >= 0 && !id.Exists() {
		if end := append([]byte("{"), tail[at:]...); gjson.ValidBytes(end) {
			id = gjson.GetBytes(end, "id")
		}
	}
	if (id.Type == gjson.String || id.Type == gjson.Number) && gjson.Valid(id.Raw) {
		f.id = id.Raw
	}
	refuse := func(code int64, message string) frame {
		f.problem = &jsonrpc.Error{Code: code, Message: message}
		f.params = []byte(`{"name":` + string(rawjson.Quote(nil, params.Get("name").Str)) + `}`) // the rest cannot be trusted to parse
		return f
	}
	switch {
	case tail != nil || len(line) > maxMessage:
		return refuse(jsonrpc.CodeInvalidRequest, "the message is larger than 1 MiB")
	case rawjson.Deeper(line, schema.MaxDepth):
		return refuse(jsonrpc.CodeInvalidRequest, "the message has more than 32 levels of nesting")
	case !gjson.ValidBytes(line):
		return refuse(jsonrpc.CodeParseError, "the line is not valid JSON")
	case len(line) > maxEnvelope && (f.method != "tools/call" || len(line)-len(params.Get("arguments").Raw) > maxEnvelope):
		return refuse(jsonrpc.CodeInvalidRequest, "the message is larger than 64 KiB, not counting a tool's arguments")
	case version.Str != "2.0" || f.id == "null" && id.Type != gjson.Null:
		return refuse(jsonrpc.CodeInvalidRequest, "the line is not one JSON-RPC 2.0 message")
	case f.method == "":
		response, err := jsonrpc.DecodeMessage(line)
		if _, ok := response.(*jsonrpc.Response); err != nil || !ok || !gjson.GetBytes(line, "result").Exists() && !gjson.GetBytes(line, "error").Exists() {
			return refuse(jsonrpc.CodeInvalidRequest, "the message has no method")
		}
		f.message = response
		return f
	}
	request := &jsonrpc.Request{Method: f.method}
	if request.ID, _ = jsonrpc.MakeID(id.Value()); params.Exists() { // the id's type is checked above
		request.Params = json.RawMessage(params.Raw)
	}
	f.message, f.params, f.cost = request, request.Params, int64(max(len(line), weigh(f.method, params)))
	return f
}

// weigh returns the share of the budget that a request's result calls for. Pages
// can be large, and gain nothing from running many at once.
func weigh(method string, params gjson.Result) int {
	if method == "resources/read" {
		return budget / 16
	}
	c := action.Lookup(params.Get("name").Str)
	switch {
	case c == nil || c.Input().Properties["limit"] == nil && c.Input().Properties["full"] == nil:
		return minCost
	case params.Get("arguments.limit").Int() > 20:
		return budget / 3
	}
	return budget / 16
}
