package mcp

import (
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A toolResult is a successful call as the protocol spells it, with the same JSON as text and as structured content.
// It is encoded in one pass, whereas the nested marshallers of sdk.CallToolResult go over the text three times.
type toolResult struct {
	sdk.ResultBase
	Content           []textContent   `json:"content"`
	StructuredContent json.RawMessage `json:"structuredContent"`
	ResultType        string          `json:"resultType,omitempty"`
}

type textContent struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func newToolResult(call *sdk.CallToolRequest, payload json.RawMessage) *toolResult {
	result := &toolResult{Content: []textContent{{Type: "text", Text: string(payload)}}, StructuredContent: payload}
	if isStateless(call) {
		result.ResultType = "complete"
	}
	return result
}
