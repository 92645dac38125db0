package rig_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/term"

	"handoffd/internal/testkit/rig"
)

// TestMain lets the test binary play handoffd, so that the rig is tested by itself.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 2 && os.Args[1] == "mcp":
		serve()
	case len(os.Args) == 2 && os.Args[1] == "ask":
		var answer string
		fmt.Fprint(os.Stderr, "Sure? ")
		_, _ = fmt.Scanln(&answer)
		fmt.Printf("%s %t %s%s\n", answer, term.IsTerminal(int(os.Stdin.Fd())), os.Getenv("INHERITED"), os.Getenv("GIVEN"))
		os.Exit(3)
	default:
		self, _ := os.Executable()
		os.Setenv("HANDOFFD_TEST_BINARY", self)
		rig.Main(m)
	}
}

func serve() {
	s := mcp.NewServer(&mcp.Implementation{Name: "toy"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	s.AddResource(&mcp.Resource{URI: "toy://a", Name: "a"}, func(ctx context.Context, _ *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		err := s.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: "toy://a"})
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: `{"a":1}`}}}, err
	})
	object := json.RawMessage(`{"type":"object"}`)
	s.AddTool(&mcp.Tool{Name: "echo", InputSchema: object}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text := string(req.Params.Arguments)
		switch answer, _ := req.Params.InputResponses["q"].(*mcp.ElicitResult); {
		case answer != nil:
			text = fmt.Sprintf(`{"action":%q,"state":%q}`, answer.Action, req.Params.RequestState)
		case gjson.Get(text, "ask").Bool():
			return &mcp.CallToolResult{RequestState: "s", InputRequests: mcp.InputRequestMap{"q": &mcp.ElicitParams{Message: "decline", RequestedSchema: object}}}, nil
		case gjson.Get(text, "block").Bool():
			fmt.Fprintln(os.Stderr, "blocked")
			<-ctx.Done()
			fmt.Fprintln(os.Stderr, "cancelled")
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: gjson.Get(text, "error").Exists()}, nil
	})
	_ = s.Run(context.Background(), &mcp.StdioTransport{})
}

func TestSessions(t *testing.T) {
	rig.BothEras(t, func(t *testing.T, protocol string) {
		s := rig.New(t).Connect(rig.Host{Protocol: protocol, Elicit: func(params gjson.Result) string {
			return `{"action":` + params.Get("message").Raw + `}`
		}})
		blocked := s.Go("echo", `{"block":true}`)
		long := strings.Repeat("é", 100_000)
		s.Call("echo", rig.Args{"long": long, "none": nil}).OK().Has("long", long).Has("none", nil)
		s.Call("echo", `{"error":{"code":"not_found"}}`).Fails("not_found")
		s.Call("missing", nil).Fails("-32602")
		s.Call("echo", `{"ask":true}`).Has("action", "decline").Has("state", "s")
		s.Request("tools/list", `{"_meta":{"progressToken":1}}`).Has("tools.0.name", "echo")

		rig.Eventually(t, "the call", func() bool { return strings.Contains(s.Stderr(), "blocked") })
		blocked.Cancel()
		rig.Eventually(t, "its cancellation", func() bool { return strings.Contains(s.Stderr(), "cancelled") })

		s.Subscribe("toy://a")
		s.Read("toy://a").Has("a", 1)
		rig.Eventually(t, "an update", func() bool { return len(s.Notifications("notifications/resources/updated")) == 1 })

		s.Send(`{"jsonrpc":"2.0","id":"mine","method":"missing"}` + "\n")
		if stray := s.Strays(1)[0]; stray.Raw("id").Str != "mine" || stray.Code() == "" {
			t.Errorf("got %s", stray)
		}
		s.Close().OK()
		s.Call("echo", nil).Fails("no_reply")
	})
}

func TestAKillEndsPendingCalls(t *testing.T) {
	s := rig.New(t).MCP()
	call := s.Go("echo", `{"block":true}`)
	s.Kill()
	call.Wait().Fails("no_reply")
}

func TestCommandsGetOnlyTheGivenEnvironment(t *testing.T) {
	t.Setenv("INHERITED", "leaked")
	out := rig.New(t).With("GIVEN=given").RunInput("y\n", "ask").Exits(3)
	if out.Stdout != "y false given\n" || out.Stderr != "Sure? " {
		t.Errorf("got %+v", out)
	}
}

func TestAPersonAnswersAtATerminal(t *testing.T) {
	out := rig.New(t).With("GIVEN=given").Terminal("ask").Answer("Sure?", "y").Wait().Exits(3)
	if out.Stdout != "Sure? y\ny true given\n" {
		t.Errorf("got %q", out.Stdout)
	}
}

func TestSQLInAnAwkwardHome(t *testing.T) {
	r := rig.New(t)
	r = r.With("HANDOFFD_HOME=" + r.Home + " #1 100%")
	r.WriteFile(r.DBPath(), "")
	if err := r.Exec(`CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 'needle'), (2, NULL)`); err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(r.Strings(`SELECT * FROM t`), r.Int(`SELECT sum(a) FROM t`), len(r.FilesWith("needle")))
	if got != "[1|needle 2|] 3 1" {
		t.Errorf("got %s", got)
	}
}
