// Package demo plays a short story with real parts: an MCP client, this binary
// as its stdio server, and fakeapi as the service. It uses a scratch home and
// none of the user's settings.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/errcode"
)

// A Demo has a fake service and a scratch home, which Close leaves behind.
type Demo struct {
	out     io.Writer
	api     *fakeapi.Server
	binary  string
	home    string
	env     []string
	session *sdk.ClientSession
	err     error // the first failure; the steps after it do nothing
}

// New starts the fake service and makes the home. The story is written to out.
func New(out io.Writer) (*Demo, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp("", "handoffd-demo-")
	if err != nil {
		return nil, err
	}
	api, err := fakeapi.Start(fakeapi.Options{})
	if err != nil {
		return nil, err
	}
	d := &Demo{out: out, api: api, binary: binary, home: home}
	agent := d.api.NewAgent()
	d.env = []string{
		"HOME=" + d.home,
		"HANDOFFD_HOME=" + d.home,
		"HANDOFFD_SCHEDULE=@every 1s",
		"CONNEXAGENTS_HOME=" + filepath.Join(d.home, "none"),
		"CONNEXAGENTS_API_URL=" + d.api.URL(),
		"CONNEXAGENTS_TOKEN=" + agent.Key,
		"CONNEXAGENTS_AGENT_ID=" + agent.ID,
	}
	return d, nil
}

// Close stops the fake service.
func (d *Demo) Close() { d.api.Close() }

// Command returns a handoffd command that runs in the demo's home, against its service.
func (d *Demo) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.binary, args...)
	cmd.Env = d.env
	cmd.Dir = d.home
	cmd.Stderr = os.Stderr
	return cmd
}

func (d *Demo) connect(ctx context.Context) (err error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "demo-agent", Version: "1"}, nil)
	d.session, err = client.Connect(ctx, &sdk.CommandTransport{Command: d.Command(ctx, "mcp")}, nil)
	return err
}

// Play tells the story.
func (d *Demo) Play(ctx context.Context) error {
	if err := d.connect(ctx); err != nil {
		return err
	}
	id := d.file(ctx)
	d.watch(ctx, id)
	d.keepFirst(d.session.Close())
	d.show(ctx, "show", "h1")
	d.show(ctx, "next")
	d.show(ctx, "audit", "list", "--limit", "40")
	d.say("\nThe file is yours to query:\n  sqlite3 -box %q 'SELECT ref, state, expired_at, gap_summary FROM handoffs'",
		filepath.Join(d.home, "handoffd.db"))
	return d.err
}

// file files two needs, tries one of them twice more, and returns that one's id.
func (d *Demo) file(ctx context.Context) string {
	d.say("An agent is blocked. It files two needs over MCP, with a stand-in for the service.")
	secret := rand.Text() + "7"
	orders := action.FileInput{
		Summary:  "GET /orders returns 401 with Authorization: Bearer " + secret + " after the token is refreshed",
		Criteria: []string{"GET /orders returns 200"},
		Deadline: "10s",
		Hint:     "api-auth",
		Notes:    "Replay with: make smoke",
		Project:  "shop",
	}
	first := d.call(ctx, "find_specialist", orders)
	if d.err != nil {
		return ""
	}
	d.say("  %s filed. It had pasted a secret; the service got:\n     %s",
		first.Get("tracking.ref"), gjson.Get(d.api.Posts()[0], "gap_summary"))
	second := d.call(ctx, "find_specialist", action.FileInput{
		Summary:  "The nightly export fails while uploading to the archive bucket",
		Criteria: []string{"The upload succeeds"},
		Deadline: "2s",
		Hint:     "storage",
		Project:  "shop",
	})
	d.say("  %s filed, with a deadline that nobody will meet.", second.Get("tracking.ref"))

	d.say("It forgets, and files the first again.")
	orders.Summary = strings.Replace(orders.Summary, "GET /orders returns", "get  /orders RETURNS", 1)
	again := d.call(ctx, "find_specialist", orders)
	d.say("  Caught: that is %s (duplicate: %s). The service has %d needs.",
		again.Get("tracking.ref"), again.Get("tracking.duplicate"), len(d.api.Handoffs()))
	d.reword(ctx, orders)
	return first.Get("handoff_id").Str
}

// reword tries to file need in other words.
func (d *Demo) reword(ctx context.Context, need action.FileInput) {
	if d.err != nil {
		return
	}
	need.Summary = "Cannot list orders: the renewed login is rejected"
	d.say("It tries other words: %q", need.Summary)
	reply, err := d.ask(ctx, "find_specialist", need)
	if reply.Get("error.code").Str != string(errcode.PossibleDuplicate) {
		d.err = errors.Join(errors.New("the rewording was not held"), err)
	}
	d.say("  Held: it is shown %s, and sees that this is the same problem.", reply.Get("error.open.0.ref"))
}

// watch moves the first need through its stages, each once the agent has heard of the last.
func (d *Demo) watch(ctx context.Context, id string) {
	d.say("handoffd polls the service, and wakes the agent.")
	seq := d.call(ctx, "get_audit_log", action.Paging{Limit: 1}).Get("events.0.seq").Int()
	heard := map[string]bool{}
	await := func(news string) {
		for d.err == nil && !heard[news] {
			reply := d.call(ctx, "wait_for_handoff", action.WaitInput{AfterSeq: seq, Timeout: new(10)})
			seq = reply.Get("seq").Int()
			if !reply.Get("changed").Bool() {
				d.keepFirst(fmt.Errorf("no news of %s", news))
			}
			for _, event := range reply.Get("events").Array() {
				line := event.Get("ref").Str + " " + event.Get("kind").Str
				heard[line] = true
				d.say("  %s", line)
			}
		}
	}
	for stage, name := range []string{"routed", "accepted", "delivered", "concluded"} {
		if d.err == nil {
			d.api.Advance(id, fakeapi.Routed+fakeapi.Stage(stage))
		}
		await("h1 " + name)
		if name == "delivered" {
			check := d.call(ctx, "record_check", action.CheckInput{
				Target:    action.Target{ID: id},
				Criterion: 1,
				Passed:    true,
				Evidence:  "make smoke: 200 OK",
			})
			d.say("  h1 criterion 1 checked (passed: %s)", check.Get("check.passed"))
		}
	}
	await("h2 deadline_expired")
}

func (d *Demo) call(ctx context.Context, tool string, args any) (reply gjson.Result) {
	if d.err == nil {
		reply, d.err = d.ask(ctx, tool, args)
	}
	return reply
}

// ask returns a tool's reply even if that is an error.
func (d *Demo) ask(ctx context.Context, tool string, args any) (gjson.Result, error) {
	result, err := d.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return gjson.Result{}, err
	}
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError {
		err = fmt.Errorf("%s failed: %s", tool, text)
	}
	return gjson.Parse(text), err
}

func (d *Demo) show(ctx context.Context, args ...string) {
	d.say("\n$ handoffd %s", strings.Join(args, " "))
	if d.err == nil {
		cmd := d.Command(ctx, args...)
		cmd.Stdout = d.out
		d.err = cmd.Run()
	}
}

func (d *Demo) say(format string, args ...any) {
	if d.err == nil {
		_, d.err = fmt.Fprintf(d.out, format+"\n", args...)
	}
}

// keepFirst makes err the demo's failure, unless it has one already.
func (d *Demo) keepFirst(err error) {
	if d.err == nil {
		d.err = err
	}
}
