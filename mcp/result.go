package mcp

import (
	"bytes"
	"encoding/json"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/internal/rawjson"
)

// An encoded result carries the same JSON as text and as structuredContent. The
// SDK still writes the envelope, but would scan such a payload three times over.
type encoded struct {
	*sdk.CallToolResult
	payload json.RawMessage
}

func encode(result *sdk.CallToolResult) sdk.Result {
	payload, ok := result.StructuredContent.(json.RawMessage)
	if !ok {
		return result
	}
	result.StructuredContent = nil
	return encoded{result, payload}
}

func (e encoded) MarshalJSON() ([]byte, error) {
	envelope, err := e.CallToolResult.MarshalJSON()
	before, after, _ := bytes.Cut(envelope, []byte(`"content":[]`))
	text := rawjson.Quote(make([]byte, 0, len(e.payload)*5/4), string(e.payload))
	return slices.Concat(before, []byte(`"content":[{"type":"text","text":`), text, []byte(`}],"structuredContent":`), e.payload, after), err
}
