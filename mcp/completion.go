package mcp

import (
	"context"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/internal/action"
	"handoffd/internal/tracking"
)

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
	if params.Ref == nil || !wantsID {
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
