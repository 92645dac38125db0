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
	req := action.Request{
		Caller:   s.caller(call.Params.Meta),
		Name:     call.Params.Name,
		Args:     call.Params.Arguments,
		AsJSON:   true,
		Progress: progressReporter(ctx, call),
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

// progressReporter returns nil unless the client asked for progress.
func progressReporter(ctx context.Context, call *sdk.CallToolRequest) func(done, total int64) {
	token := call.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	return func(done, total int64) {
		_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
			ProgressToken: token,
			Progress:      float64(done),
			Total:         float64(total),
		})
	}
}
