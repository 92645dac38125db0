package mcp

import (
	"context"
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/engine"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
)

// addTools routes the hidden capabilities too, so that calling one is refused
// by the policy and logged as such. What is listed comes from listTools, because
// the SDK would encode and decode each schema again at start-up.
func (s *server) addTools() {
	for _, c := range engine.Catalogue.Registry {
		if c.Tool || c.Risk == handoff.Forbidden {
			s.sdk.AddTool(&sdk.Tool{Name: c.Name, InputSchema: &jsonschema.Schema{Type: "object"}}, s.callTool)
		}
	}
}

// finishToolResults fills in the list of tools, and gives a tool's answer the form in which it is sent.
func (s *server) finishToolResults(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, req)
		if err != nil {
			return nil, err
		}
		switch r := result.(type) {
		case *sdk.ListToolsResult:
			r.Tools = s.listTools()
		case *sdk.CallToolResult:
			if payload, ok := r.StructuredContent.(json.RawMessage); ok {
				return newToolResult(req.(*sdk.CallToolRequest), payload), nil
			}
		}
		return result, nil
	}
}

func (s *server) listTools() []*sdk.Tool {
	tools := []*sdk.Tool{}
	for _, c := range engine.Catalogue.Registry {
		if c.Tool && s.engine.Decide(action.Caller{Via: audit.ViaMCP}, c).Access != action.Never {
			tools = append(tools, describeTool(c))
		}
	}
	return tools
}

func describeTool(c *action.Capability) *sdk.Tool {
	return &sdk.Tool{
		Meta:         loadingHint(c),
		Name:         c.Name,
		Title:        c.Title,
		Description:  c.Purpose,
		InputSchema:  c.Input(),
		OutputSchema: resultOrError(c.Output()),
		Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint:    !c.Effects.Changes && !c.SetsFlag,
			IdempotentHint:  c.Effects.Repeats,
			DestructiveHint: new(c.Effects.Replaces),
			OpenWorldHint:   new(c.Effects.Network),
		},
	}
}

// loadingHint has Claude Code load the two tools that all work starts with. It hides others until the model searches.
func loadingHint(c *action.Capability) sdk.Meta {
	if c.Name != "get_next_actions" && c.Name != "find_specialist" {
		return nil
	}
	return sdk.Meta{"anthropic/alwaysLoad": true}
}

// resultOrError widens a result's schema to admit the error object. Gemini CLI checks a failed call's text
// against the schema too, and would show its model the complaint in place of the error.
func resultOrError(result *action.Schema) *action.Schema {
	either := *result
	either.Required = nil
	either.AnyOf = []*action.Schema{{Required: result.Required}, {Required: []string{"error"}}}
	return &either
}

func (s *server) callTool(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	s.learnPlace(ctx, call)
	req := action.Request{
		Caller: s.caller(call.Params.Meta),
		Name:   call.Params.Name,
		Args:   call.Params.Arguments,
		AsJSON: true,
	}
	offerDialog(call, &req)
	result, failure := s.engine.Run(ctx, req)
	if failure != nil {
		return failedCall(failure, result.Relay), nil
	}
	payload, err := result.JSON()
	if err != nil {
		return nil, unencodable(err)
	}
	return &sdk.CallToolResult{StructuredContent: json.RawMessage(payload)}, nil // see finishToolResults
}

func failedCall(failure *errcode.Error, relay *action.Relay) *sdk.CallToolResult {
	if failure.Code == errcode.ConfirmationRequired && relay != nil {
		return &sdk.CallToolResult{
			InputRequests: sdk.InputRequestMap{questionKey: approvalForm(relay.Question)},
			RequestState:  relay.Challenge,
		}
	}
	// Text only: some clients check structuredContent against the output schema even on errors.
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: string(failure.JSON())}}}
}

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

const (
	// firstStatelessVersion is the first protocol version in which a server cannot ask in mid-call.
	firstStatelessVersion = "2026-07-28"
	// questionKey names our one question among a result's input requests.
	questionKey = "approval"
	// The default is no, so that neither a host nor a person who only presses Enter approves by accident.
	answerSchema = `{"type":"object","properties":{"approve":` +
		`{"type":"boolean","title":"Approve","description":"Do exactly this, once","default":false}},` +
		`"required":["approve"]}`
)

func isStateless(call *sdk.CallToolRequest) bool {
	return call.ProtocolVersion() >= firstStatelessVersion
}

// offerDialog lets the call put a question to a person, if the host says that it can show a form.
func offerDialog(call *sdk.CallToolRequest, req *action.Request) {
	if isStateless(call) {
		req.CanRelay = requestAllowsForms(call.Params.Meta)
		req.Answer = relayedAnswer(call.Params)
		return
	}
	if sessionAllowsForms(call.Session) {
		req.Ask = func(ctx context.Context, q *action.Question) bool {
			reply, err := call.Session.Elicit(ctx, approvalForm(q))
			return err == nil && approved(reply)
		}
	}
}

// A host that declares elicitation and names no mode supports forms.
func sessionAllowsForms(session *sdk.ServerSession) bool {
	capabilities := session.InitializeParams().Capabilities
	if capabilities == nil || capabilities.Elicitation == nil {
		return false
	}
	return capabilities.Elicitation.Form != nil || capabilities.Elicitation.URL == nil
}

func requestAllowsForms(meta sdk.Meta) bool {
	capabilities, _ := meta[sdk.MetaKeyClientCapabilities].(map[string]any)
	modes, declared := capabilities["elicitation"].(map[string]any)
	return declared && (modes["form"] != nil || modes["url"] == nil)
}

// relayedAnswer returns nil unless the call answers the question of an earlier one.
func relayedAnswer(params *sdk.CallToolParamsRaw) *action.Answer {
	if params.RequestState == "" && params.InputResponses == nil {
		return nil
	}
	reply, _ := params.InputResponses[questionKey].(*sdk.ElicitResult)
	return &action.Answer{Challenge: params.RequestState, Yes: approved(reply)}
}

func approvalForm(q *action.Question) *sdk.ElicitParams {
	return &sdk.ElicitParams{Mode: "form", Message: q.String(), RequestedSchema: json.RawMessage(answerSchema)}
}

// approved wants an explicit true: some hosts accept an empty form by themselves.
func approved(reply *sdk.ElicitResult) bool {
	return reply != nil && reply.Action == "accept" && reply.Content["approve"] == true
}
