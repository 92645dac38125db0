package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/internal/action"
	"handoffd/internal/rawjson"
	"handoffd/internal/tracking"
)

const (
	nextURI        = "handoffd://next-actions"
	handoffsURI    = "handoffd://handoffs"
	proposalsURI   = "handoffd://proposals"
	timelineSuffix = "/timeline"

	jsonType = "application/json"
)

// A resource is a capability that is read from local state only.
type resource struct {
	uri         string
	name        string
	description string
	capability  string
	argument    string   // the one that {id} stands for
	fields      []string // of the result; nil for all
}

var resources = []resource{
	{
		uri:         nextURI,
		name:        "next-actions",
		description: "What needs attention, most urgent first.",
		capability:  "get_next_actions",
	},
	{
		uri:         handoffsURI,
		name:        "handoffs",
		description: "The newest handoffs.",
		capability:  "list_handoffs",
	},
	{
		uri:         handoffsURI + "/{id}",
		name:        "handoff",
		description: "Everything stored about one handoff, by ref or UUID.",
		capability:  "get_handoff",
		argument:    "handoff_id",
	},
	{
		uri:         handoffsURI + "/{id}" + timelineSuffix,
		name:        "timeline",
		description: "A handoff's stages by the service's clock, and its changes by ours.",
		capability:  "get_handoff",
		argument:    "handoff_id",
		fields: []string{
			"ref", "handoff_id", "state", "standing", "turn", "headline", "deadline", "overdue", "timing",
			"checked_at", "stale_reason", "timeline", "history",
		},
	},
	{
		uri:         proposalsURI,
		name:        "proposals",
		description: "The match proposals, as list_match_proposals last saw them.",
		capability:  "list_match_proposals",
	},
	{
		uri:         proposalsURI + "/{id}",
		name:        "proposal",
		description: "One match proposal, by match_id.",
		capability:  "list_match_proposals",
		argument:    "match_id",
	},
	{
		uri:         "handoffd://capabilities",
		name:        "capabilities",
		description: "Each capability with its risk.",
		capability:  "list_capabilities",
	},
	{
		uri:         "handoffd://capabilities/{id}",
		name:        "capability",
		description: "One capability by its name, with its input, output, error and audit schemas.",
		capability:  "list_capabilities",
		argument:    "name",
	},
}

func (s *server) addResources() {
	for _, r := range resources {
		read := func(ctx context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
			return s.readResource(ctx, r, req.Params)
		}
		if r.argument == "" {
			fixed := &sdk.Resource{URI: r.uri, Name: r.name, Description: r.description, MIMEType: jsonType}
			s.sdk.AddResource(fixed, read)
			continue
		}
		template := &sdk.ResourceTemplate{
			URITemplate: r.uri,
			Name:        r.name,
			Description: r.description,
			MIMEType:    jsonType,
		}
		s.sdk.AddResourceTemplate(template, read)
	}
}

func (s *server) readResource(
	ctx context.Context, r resource, params *sdk.ReadResourceParams,
) (*sdk.ReadResourceResult, error) {
	req := action.Request{
		Caller: s.caller(params.Meta),
		Name:   r.capability,
		Args:   r.arguments(params.URI),
		Local:  true,
		AsJSON: true,
	}
	result, failure := s.engine.Run(ctx, req)
	if failure != nil {
		return nil, protocolError(failure)
	}
	text, err := r.encode(result)
	if err != nil {
		return nil, unencodable(err)
	}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{Text: string(text)}}}, nil
}

// arguments returns the capability's arguments for a URI that matches the resource.
func (r resource) arguments(uri string) []byte {
	before, after, isTemplate := strings.Cut(r.uri, "{id}")
	if !isTemplate {
		return nil
	}
	escaped := strings.TrimSuffix(strings.TrimPrefix(uri, before), after)
	id, _ := url.PathUnescape(escaped)                            // the capability refuses an empty id
	args, _ := rawjson.Marshal(map[string]string{r.argument: id}) // strings always marshal
	return args
}

// encode returns the resource's fields of a result.
func (r resource) encode(result action.Result) ([]byte, error) {
	whole, err := result.JSON()
	if err != nil {
		return nil, err
	}
	if r.fields == nil {
		return whole, nil
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(whole, &members); err != nil {
		return nil, err
	}
	maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool { return !slices.Contains(r.fields, name) })
	return rawjson.Marshal(members)
}

const maxCompletions = 100

// complete offers the ids of the newest handoffs, or of the stored proposals.
// A caller who may not list them gets no suggestions, and the refusal is in the log.
func (s *server) complete(ctx context.Context, req *sdk.CompleteRequest) (*sdk.CompleteResult, error) {
	values := s.suggest(ctx, req.Params)
	return &sdk.CompleteResult{Completion: sdk.CompletionResultDetails{
		Values:  values[:min(len(values), maxCompletions)],
		Total:   len(values),
		HasMore: len(values) > maxCompletions,
	}}, nil
}

func (s *server) suggest(ctx context.Context, params *sdk.CompleteParams) []string {
	wantsID := params.Argument.Name == "id" || params.Argument.Name == "handoff_id"
	if params.Ref == nil || !wantsID || strings.HasPrefix(params.Ref.URI, "handoffd://capabilities") {
		return []string{}
	}
	typed := strings.ToLower(strings.TrimSpace(params.Argument.Value))
	if strings.HasPrefix(params.Ref.URI, proposalsURI) {
		return s.suggestProposals(ctx, s.caller(params.Meta), typed)
	}
	return s.suggestHandoffs(ctx, s.caller(params.Meta), typed)
}

func (s *server) suggestProposals(ctx context.Context, caller action.Caller, typed string) []string {
	req := action.Request{Caller: caller, Name: "list_match_proposals", Local: true}
	list, _ := action.Do[tracking.Proposals](ctx, s.engine.Path, req, tracking.ProposalsInput{})
	ids := []string{}
	for _, p := range list.Proposals {
		if completes(string(p.MatchID), typed) {
			ids = append(ids, string(p.MatchID))
		}
	}
	return ids
}

func (s *server) suggestHandoffs(ctx context.Context, caller action.Caller, typed string) []string {
	req := action.Request{Caller: caller, Name: "list_handoffs", Local: true, Hidden: true}
	page, _ := action.Do[tracking.Page](ctx, s.engine.Path, req, action.Paging{Limit: 200})
	ids := []string{}
	for _, h := range page.Handoffs {
		switch {
		case completes(h.Ref, typed):
			ids = append(ids, h.Ref)
		case completes(string(h.HandoffID), typed):
			ids = append(ids, string(h.HandoffID))
		}
	}
	return ids
}

func completes(id, typed string) bool {
	return id != "" && strings.HasPrefix(strings.ToLower(id), typed)
}
