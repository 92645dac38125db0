package e2e

import (
	"context"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/internal/testkit/rig"
)

// An editor is a host that names its workspace in roots.
type editor struct {
	*sdk.Client
	t       *testing.T
	session *sdk.ClientSession
}

func fileURI(folder string) string {
	u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(folder), "/")}
	return u.String()
}

//nolint:staticcheck // roots are deprecated, but are how VS Code and Cursor name the workspace
func (e editor) open(uris ...string) {
	for _, uri := range uris {
		e.AddRoots(&sdk.Root{URI: uri})
	}
}

func startEditor(t *testing.T, server *exec.Cmd, uris ...string) editor {
	t.Helper()
	e := editor{Client: sdk.NewClient(&sdk.Implementation{Name: "editor", Version: "1"}, nil), t: t}
	e.open(uris...)
	var err error
	options := &sdk.ClientSessionOptions{ProtocolVersion: rig.Handshake}
	e.session, err = e.Connect(t.Context(), &sdk.CommandTransport{Command: server}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.session.Close() })
	return e
}

func (e editor) file(n int) {
	e.t.Helper()
	ctx, cancel := context.WithTimeout(e.t.Context(), rig.Patience)
	defer cancel()
	result, err := e.session.CallTool(ctx, &sdk.CallToolParams{Name: "find_specialist", Arguments: rig.Need(n)})
	if err != nil || result.IsError {
		e.t.Fatalf("got %+v, %v", result, err)
	}
}

func wantProject(t *testing.T, r *rig.Rig, ref, name string) {
	t.Helper()
	if got := r.Text("SELECT coalesce(project, '') FROM handoffs WHERE ref = '" + ref + "'"); filepath.Base(got) != name {
		t.Errorf("%s is in the project %q, want %s", ref, got, name)
	}
}

func TestAServerOutsideAnyProjectFollowsTheHostsRoots(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	shop := fileURI(workIn(t, r, "my shop").dir)
	e := startEditor(t, r.Command("mcp"), fileURI(r.UserHome), shop)
	e.file(1)
	wantProject(t, r, "h1", "my shop")

	e.RemoveRoots(shop) //nolint:staticcheck // as in open
	e.open(fileURI(workIn(t, r, "billing").dir))
	e.file(2)
	wantProject(t, r, "h2", "billing")
}

func TestAServerInAProjectKeepsItWhateverTheRoots(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	server := r.Command("mcp")
	server.Dir = workIn(t, r, "shop").dir
	startEditor(t, server, fileURI(workIn(t, r, "billing").dir)).file(1)
	wantProject(t, r, "h1", "shop")
}

func TestAHostThatNeverListsItsRootsIsAskedOnceAndServed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Connect(rig.Host{NoGreet: true})
	s.Request("initialize", `{"protocolVersion":"2025-11-25","clientInfo":{"name":"editor","version":"1"},`+
		`"capabilities":{"roots":{}}}`).OK()
	s.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n")
	s.File(rig.Need(1))
	s.File(rig.Need(2))
	if asked := len(s.Notifications("roots/list")); asked != 1 {
		t.Errorf("the host was asked %d times", asked)
	}
}
