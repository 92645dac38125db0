package mcp

import (
	"context"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/rawjson"
)

const (
	nextURI      = "handoffd://next-actions"
	handoffsURI  = "handoffd://handoffs"
	proposalsURI = "handoffd://proposals"
	timelineEnd  = "/timeline"

	maxCompletions = 100
)

// A resource is a capability that is read from local state only.
type resource struct {
	uri, name, description string
	capability             string
	argument               string // which {id} stands for
	pick                   string // a gjson path that narrows the result
}

var resources = []resource{
	{nextURI, "next-actions", "What needs attention, most urgent first.", "get_next_actions", "", ""},
	{handoffsURI, "handoffs", "The newest handoffs.", "list_handoffs", "", ""},
	{handoffsURI + "/{id}", "handoff", "Everything stored about one handoff, by ref or UUID.", "get_handoff", "handoff_id", ""},
	{
		handoffsURI + "/{id}" + timelineEnd, "timeline", "A handoff's stages by the service's clock, and its changes by ours.", "get_handoff", "handoff_id",
		"{ref,handoff_id,state,deadline,overdue,checked_at,timeline,history}",
	},
	{proposalsURI, "proposals", "The match proposals, as list_match_proposals last saw them.", "list_match_proposals", "", ""},
	{proposalsURI + "/{id}", "proposal", "One match proposal, by match_id.", "list_match_proposals", "match_id", ""},
	{"handoffd://capabilities", "capabilities", "Each capability's risk, and its input, output, error and audit schemas.", "list_capabilities", "", ""},
}

func (s *server) addResources() {
	for _, r := range resources {
		read := func(ctx context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
			return s.read(ctx, r, req.Params)
		}
		if r.argument == "" {
			s.sdk.AddResource(&sdk.Resource{URI: r.uri, Name: r.name, Description: r.description, MIMEType: "application/json"}, read)
		} else {
			s.sdk.AddResourceTemplate(&sdk.ResourceTemplate{URITemplate: r.uri, Name: r.name, Description: r.description, MIMEType: "application/json"}, read)
		}
	}
}

func (s *server) read(ctx context.Context, r resource, params *sdk.ReadResourceParams) (*sdk.ReadResourceResult, error) {
	req := action.Request{Caller: s.caller(params.Meta), Name: r.capability, Local: true}
	if before, after, ok := strings.Cut(r.uri, "{id}"); ok {
		id, _ := url.PathUnescape(strings.TrimSuffix(strings.TrimPrefix(params.URI, before), after))
		req.Args, _ = rawjson.Marshal(map[string]string{r.argument: id})
	}
	result, failure := s.engine.Run(ctx, req)
	if failure != nil {
		return nil, protocolError(failure)
	}
	text, err := result.JSON()
	if err != nil {
		return nil, unencodable(err)
	}
	if r.pick != "" {
		text = []byte(gjson.GetBytes(text, r.pick).Raw)
	}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{Text: string(text)}}}, nil
}

// unencodable answers a call that is in the log already, but whose result cannot be written as JSON.
func unencodable(err error) error {
	return logged{reply: &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}}
}

func protocolError(failure *errcode.Error) error {
	code := int64(jsonrpc.CodeInternalError)
	if failure.Code == errcode.NotFound || failure.Code == errcode.InvalidInput {
		code = jsonrpc.CodeInvalidParams
	}
	return logged{&jsonrpc.Error{Code: code, Message: failure.Error(), Data: failure.JSON()}}
}

// complete offers the ids of the newest handoffs, or of the stored proposals.
func (s *server) complete(ctx context.Context, req *sdk.CompleteRequest) (*sdk.CompleteResult, error) {
	values, typed := []string{}, strings.ToLower(strings.TrimSpace(req.Params.Argument.Value))
	offer := func(id string) bool {
		matches := id != "" && strings.HasPrefix(strings.ToLower(id), typed)
		if matches {
			values = append(values, id)
		}
		return matches
	}
	// A caller who may not list gets no suggestions; the refusal is in the log.
	call := action.Request{Caller: s.caller(req.Params.Meta), Local: true}
	switch name := req.Params.Argument.Name; {
	case req.Params.Ref == nil || name != "id" && name != "handoff_id":
	case strings.HasPrefix(req.Params.Ref.URI, proposalsURI):
		call.Name = "list_match_proposals"
		list, _ := action.Do[action.Proposals](ctx, s.engine, call, action.ProposalsInput{Full: true})
		for _, p := range list.Proposals {
			offer(string(p.MatchID))
		}
	default:
		call.Name = "list_handoffs"
		page, _ := action.Do[action.Page](ctx, s.engine, call, action.Paging{Limit: 200})
		for _, h := range page.Handoffs {
			_ = offer(h.Ref) || offer(string(h.HandoffID))
		}
	}
	return &sdk.CompleteResult{Completion: sdk.CompletionResultDetails{
		Values: values[:min(len(values), maxCompletions)], Total: len(values), HasMore: len(values) > maxCompletions,
	}}, nil
}
