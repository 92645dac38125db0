package mcp

import (
	"context"
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
)

const (
	// relayEra is the first protocol version in which a server cannot ask in mid-call.
	relayEra = "2026-07-28"
	question = "approval"
	// The host must not be able to answer for the person, so the field is required and has no default.
	answerSchema = `{"type":"object","properties":{"approve":{"type":"boolean","title":"Approve","description":"Do exactly this, once"}},"required":["approve"]}`
)

// addTools routes the hidden capabilities too, so that calling one is refused
// by the policy and logged as such. What is listed comes from tools, because
// the SDK would encode and decode each schema again at start-up.
func (s *server) addTools() {
	for _, c := range action.Registry() {
		if c.Tool || c.Risk == handoff.Forbidden {
			s.sdk.AddTool(&sdk.Tool{Name: c.Name, InputSchema: &jsonschema.Schema{Type: "object"}}, s.call)
		}
	}
}

func (s *server) tools() []*sdk.Tool {
	tools := []*sdk.Tool{}
	for _, c := range action.Registry() {
		if c.Tool && s.engine.Decide(action.Caller{Via: audit.ViaMCP}, c).Access != action.Never {
			tools = append(tools, &sdk.Tool{
				Name: c.Name, Title: c.Title, Description: c.Purpose, InputSchema: c.Input(), OutputSchema: c.Output(),
				Annotations: &sdk.ToolAnnotations{
					ReadOnlyHint: !c.Effects.Changes, IdempotentHint: c.Effects.Repeats,
					DestructiveHint: new(c.Effects.Replaces), OpenWorldHint: new(c.Effects.Network),
				},
			})
		}
	}
	return tools
}

func (s *server) call(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	req := action.Request{Caller: s.caller(call.Params.Meta), Name: call.Params.Name, Args: call.Params.Arguments}
	offerDialog(call, &req)
	if token := call.Params.GetProgressToken(); token != nil {
		req.Progress = func(done, total int64) {
			_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(done), Total: float64(total)})
		}
	}
	result, failure := s.engine.Run(ctx, req)
	if failure != nil && failure.Code == errcode.ConfirmationRequired && result.Relay != nil {
		return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{question: form(result.Relay.Question)}, RequestState: result.Relay.Challenge}, nil
	} else if failure != nil {
		// Text only: some clients check structuredContent against the output schema even on errors.
		return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: string(failure.JSON())}}}, nil
	}
	text, err := result.JSON()
	if err != nil {
		return nil, unencodable(err)
	}
	return &sdk.CallToolResult{Content: []sdk.Content{}, StructuredContent: json.RawMessage(text)}, nil // see encode
}

// offerDialog lets the call put a question to a person, if the host says that it can show a form.
func offerDialog(call *sdk.CallToolRequest, req *action.Request) {
	if call.ProtocolVersion() < relayEra {
		if c := call.Session.InitializeParams().Capabilities; c != nil && c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil) {
			req.Ask = func(ctx context.Context, q *action.Question) bool {
				reply, err := call.Session.Elicit(ctx, form(q))
				return err == nil && approved(reply)
			}
		}
		return
	}
	capabilities, _ := call.Params.Meta[sdk.MetaKeyClientCapabilities].(map[string]any)
	modes, declared := capabilities["elicitation"].(map[string]any)
	req.CanRelay = declared && (modes["form"] != nil || modes["url"] == nil)
	if call.Params.RequestState != "" || call.Params.InputResponses != nil {
		reply, _ := call.Params.InputResponses[question].(*sdk.ElicitResult)
		req.Answer = &action.Answer{Challenge: call.Params.RequestState, Yes: approved(reply)}
	}
}

func form(q *action.Question) *sdk.ElicitParams {
	return &sdk.ElicitParams{Mode: "form", Message: q.String(), RequestedSchema: json.RawMessage(answerSchema)}
}

// approved wants an explicit true: some hosts accept an empty form by themselves.
func approved(reply *sdk.ElicitResult) bool {
	return reply != nil && reply.Action == "accept" && reply.Content["approve"] == true
}
