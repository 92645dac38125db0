package mcp

import (
	"context"
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/internal/action"
)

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
