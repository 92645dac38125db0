package mcp

import (
	"cmp"
	"context"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/internal/config"
)

const rootsTimeout = 2 * time.Second

// learnPlace takes the project from the host's roots, if the server was started outside any.
// A host that does not answer is not asked again until its roots change.
//
//nolint:staticcheck // roots are deprecated, but are how VS Code and Cursor name the workspace
func (s *server) learnPlace(ctx context.Context, call *sdk.CallToolRequest) {
	if s.Place.Project != "" || isStateless(call) || s.rootsPlace.Load() != nil {
		return
	}
	var place config.Place
	defer s.rootsPlace.Store(&place)
	if capabilities := call.Session.InitializeParams().Capabilities; capabilities == nil || capabilities.RootsV2 == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, rootsTimeout)
	defer cancel()
	listed, err := call.Session.ListRoots(ctx, nil)
	if err != nil {
		return
	}
	for _, root := range listed.Roots {
		place = cmp.Or(place, config.PlaceAt(root.URI))
	}
}
