package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/engine"
	"handoffd/internal/errcode"
	"handoffd/internal/filing"
	"handoffd/internal/handoff"
	"handoffd/internal/mask"
	"handoffd/internal/tracking"
)

func demoCommand() *cobra.Command {
	var withPage bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Play a handoff's story against a stand-in service, with no key or network",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d, err := newDemo(os.Stdout)
			if err != nil {
				return err
			}
			defer d.Close()
			if err := d.Play(cmd.Context()); err != nil {
				return err
			}
			if withPage {
				return d.Serve(cmd.Context())
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&withPage, "web", false, "then serve the local page on the demo's data, until stopped")
	return cmd
}

// This file plays a short story with real parts: an MCP client, this binary
// as its stdio server, and fakeapi as the service. It uses a scratch home and
// none of the user's settings.

// A demo has a fake service and a scratch home, which Close leaves behind.
type demo struct {
	out     io.Writer
	api     *fakeapi.Server
	binary  string
	home    string
	project string // the folder in which the agent works
	env     []string
	person  app
	session *sdk.ClientSession
}

// newDemo starts the fake service and makes the home. The story is written to out.
func newDemo(out io.Writer) (*demo, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp("", "handoffd-demo-")
	if err != nil {
		return nil, err
	}
	project := filepath.Join(home, "shop")
	if err := os.Mkdir(project, 0o700); err != nil {
		return nil, err
	}
	api, err := fakeapi.Start(fakeapi.Options{})
	if err != nil {
		return nil, err
	}
	d := &demo{out: out, api: api, binary: binary, home: home, project: project}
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
	settings, err := config.Load(d.getenv, engine.CheckRisk)
	if err != nil {
		return nil, err
	}
	d.person.masker = mask.New()
	d.person.wire(settings)
	return d, nil
}

func (d *demo) getenv(name string) string {
	for _, variable := range d.env {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

// Close stops the fake service.
func (d *demo) Close() {
	d.person.close()
	d.api.Close()
}

// Command returns a handoffd command that runs in the demo's home, against its service.
func (d *demo) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.binary, args...)
	cmd.Env = d.env
	cmd.Dir = d.project
	cmd.Stderr = os.Stderr
	return cmd
}

func (d *demo) connect(ctx context.Context) (err error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "demo-agent", Version: "1"}, nil)
	d.session, err = client.Connect(ctx, &sdk.CommandTransport{Command: d.Command(ctx, "mcp")}, nil)
	return err
}

// call calls a tool that should succeed.
func (d *demo) call(ctx context.Context, tool string, args any) (reply, error) {
	return d.callExpecting(ctx, "", tool, args)
}

// callExpecting returns a tool's reply, and fails unless that has this error code.
func (d *demo) callExpecting(ctx context.Context, code errcode.Code, tool string, args any) (reply, error) {
	result, err := d.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return reply{}, err
	}
	text := result.Content[0].(*sdk.TextContent).Text
	var r reply
	err = json.Unmarshal([]byte(text), &r)
	if err != nil || r.Error.Code != code {
		return reply{}, fmt.Errorf("%s gave an unexpected answer: %s", tool, text)
	}
	return r, nil
}

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }

// wakeWait bounds the wait for a line that takes about two seconds to come.
const wakeWait = 30 * time.Second

// Play tells the story: blocked, filed, woken, checked, handed over, checked again, and settled.
func (d *demo) Play(ctx context.Context) error {
	if err := d.connect(ctx); err != nil {
		return err
	}
	defer d.session.Close()
	for _, scene := range []func(context.Context) error{d.file, d.reword, d.deliver, d.handOver, d.settle} {
		if err := scene(ctx); err != nil {
			return err
		}
	}
	d.say("\nThe service was a stand-in, so nothing left this machine. Every step is in the log:")
	d.say("  sqlite3 -box %q 'SELECT seq, kind, action, outcome FROM audit_events'",
		filepath.Join(d.home, "handoffd.db"))
	return nil
}

// ordersNeed returns the story's need, with this summary.
func ordersNeed(summary string) filing.FileInput {
	return filing.FileInput{
		Summary:  summary,
		Criteria: []string{"GET /orders returns 200"},
		Deadline: "2d",
		Hint:     "api-auth",
		Notes:    "Replay with: make smoke",
	}
}

func (d *demo) file(ctx context.Context) error {
	d.say("An agent is blocked by a 401. It files a need, and pastes its token by mistake.")
	token := rand.Text() + "7"
	need := ordersNeed("GET /orders returns 401 with Authorization: Bearer " + token + " after a refresh")
	filed, err := d.call(ctx, "find_specialist", need)
	if err != nil {
		return err
	}
	var sent handoff.Need
	if err := json.Unmarshal([]byte(d.api.Posts()[0]), &sent); err != nil {
		return err
	}
	d.say("  Filed as %s, with the capability tag %s. The service got:", filed.Tracking.Ref, sent.Hint)
	d.say("  %q", sent.Summary)
	return nil
}

func (d *demo) reword(ctx context.Context) error {
	need := ordersNeed("Cannot list orders: the renewed login is rejected")
	d.say("It forgets, and asks again in other words: %q", need.Summary)
	refused, err := d.callExpecting(ctx, errcode.PossibleDuplicate, "find_specialist", need)
	if err != nil {
		return err
	}
	d.say("  Not filed. It is shown %s, which is the same problem. The service still has %d need.",
		refused.Error.Open[0].Ref, len(d.api.Handoffs()))
	return nil
}

// deliver runs `handoffd wake` as a host does, and delivers the need.
func (d *demo) deliver(ctx context.Context) error {
	d.say("The conversation goes idle. A specialist delivers, and handoffd wakes the agent:")
	waking, stop := context.WithTimeout(ctx, wakeWait)
	defer stop()
	waker := d.Command(waking, "wake")
	output, err := waker.StdoutPipe()
	if err := cmp.Or(err, waker.Start()); err != nil {
		return err
	}
	d.api.Advance(d.api.Handoffs()[0].ID, fakeapi.Delivered)
	line, err := bufio.NewReader(output).ReadString('\n')
	stop()
	_ = waker.Wait() // which only says that it was stopped
	if err != nil {
		return fmt.Errorf("the agent was not woken: %w", err)
	}
	d.say("  %s", strings.TrimSpace(line))
	return d.check(ctx, false, "make smoke: 401")
}

// check has the agent record a check, and a person send the message that is then due.
func (d *demo) check(ctx context.Context, passed bool, evidence string) error {
	next, err := d.call(ctx, "get_next_actions", nil)
	if len(next.Actions) == 0 {
		return cmp.Or(err, errors.New("get_next_actions gave no delivery to check"))
	}
	d.say("The agent gets back its own note, %q, and records %q.", next.Actions[0].Notes, evidence)
	_, err = d.call(ctx, "record_check",
		tracking.CheckInput{Target: demoNeed, Criterion: 1, Passed: passed, Evidence: evidence})
	if err != nil {
		return err
	}
	message, err := asPerson[handoff.Message](ctx, d, "get_message", demoNeed)
	if err != nil {
		return err
	}
	opening, _, _ := strings.Cut(string(message.Text), "\n")
	d.say("A person sends what `handoffd message h1` writes, and marks it as sent:\n  %s", opening)
	_, err = asPerson[tracking.Updated](ctx, d, "record_message", demoNeed)
	return err
}

func (d *demo) handOver(ctx context.Context) error {
	in := tracking.UpdateInput{Target: demoNeed, Deliverable: "Branch fix-refresh"}
	updated, err := asPerson[tracking.Updated](ctx, d, "update_handoff", in)
	if err != nil {
		return err
	}
	d.say("The reply names the deliverable, %q. Once that is recorded, it is the %s's turn.", in.Deliverable, updated.Turn)
	return d.check(ctx, true, "make smoke: 200 OK")
}

func (d *demo) settle(ctx context.Context) error {
	d.api.Advance(d.api.Handoffs()[0].ID, fakeapi.Concluded)
	if _, err := d.call(ctx, "get_handoff_status", tracking.StatusInput{Target: demoNeed, Refresh: true}); err != nil {
		return err
	}
	settled, err := asPerson[tracking.Updated](ctx, d, "settle", tracking.SettleInput{Target: demoNeed, Charged: "99"})
	if err == nil {
		d.say("The service concludes it, and the person runs `handoffd settle h1 --charged 99`:")
		d.say("  %s. It is %s's turn.", settled.Standing.Headline, settled.Turn)
	}
	return err
}

var demoNeed = action.Target{ID: "h1"}

// asPerson makes a call as a command at a terminal would, which the demo may not have.
func asPerson[Out any](ctx context.Context, d *demo, capability string, in any) (Out, error) {
	caller := action.Caller{Actor: "demo-person", Via: audit.ViaCLI, Person: true}
	return action.Do[Out](ctx, d.person.engine.Path, action.Request{Caller: caller, Name: capability}, in)
}

// stageInterval is how often a need that was approved on the page moves on a stage.
const stageInterval = 4 * time.Second

// Serve follows Play. It adds a need that will be overdue and a draft to approve, and serves the page until ctx ends.
func (d *demo) Serve(ctx context.Context) error {
	if err := d.fileWithShortDeadline(ctx); err != nil {
		return err
	}
	if err := d.draft(ctx); err != nil {
		return err
	}
	played := len(d.api.Handoffs())
	d.say("\nThe agent has also filed h2, whose deadline nobody will meet, and drafted h3.")
	d.say("Approve h3 on the page and watch it move. Ctrl-C ends the demo.")
	d.say("Other commands reach the demo's data with HANDOFFD_HOME=%s\n", d.home)
	page := d.Command(ctx, "web")
	page.Stdout = d.out
	page.WaitDelay = 5 * time.Second
	page.Cancel = func() error { return page.Process.Signal(os.Interrupt) }
	ended := make(chan error)
	go func() { ended <- page.Run() }()
	tick := time.Tick(stageInterval)
	for {
		select {
		case err := <-ended:
			if ctx.Err() != nil {
				return nil
			}
			return err
		case <-tick:
			for _, h := range d.api.Handoffs()[played:] {
				d.api.Advance(h.ID, min(h.Stage()+1, fakeapi.Delivered))
			}
		}
	}
}

// fileWithShortDeadline files a need that is about to be overdue.
func (d *demo) fileWithShortDeadline(ctx context.Context) error {
	if err := d.connect(ctx); err != nil {
		return err
	}
	defer d.session.Close()
	_, err := d.call(ctx, "find_specialist", filing.FileInput{
		Summary:  "The nightly export fails while uploading to the archive bucket",
		Criteria: []string{"The upload succeeds"},
		Deadline: "5s",
		Hint:     "storage",
	})
	return err
}

// draft makes filing need a person, and has the agent try it.
func (d *demo) draft(ctx context.Context) error {
	const settings = "[risk]\nfind_specialist = \"high\"\n"
	if err := os.WriteFile(filepath.Join(d.home, "config.toml"), []byte(settings), 0o600); err != nil {
		return err
	}
	if err := d.connect(ctx); err != nil {
		return err
	}
	defer d.session.Close()
	_, err := d.callExpecting(ctx, errcode.ConfirmationRequired, "find_specialist", filing.FileInput{
		Summary:  "Payment webhooks have a bad signature since the signing key was rotated",
		Criteria: []string{"A replayed webhook is accepted"},
		Deadline: "1h",
		Hint:     "webhooks",
		Project:  "billing",

		DistinctFrom: []string{"h2"},
	})
	return err
}

// A reply has what the story quotes from the tools' answers. Each tool fills only its own part.
type reply struct {
	Error struct {
		Code errcode.Code `json:"code"`
		Open []replyItem  `json:"open"`
	} `json:"error"`
	Tracking replyItem   `json:"tracking"` // from find_specialist
	Actions  []replyItem `json:"actions"`  // from get_next_actions
}

// A replyItem is a handoff in a reply.
type replyItem struct {
	Ref   string `json:"ref"`
	Notes string `json:"notes"`
}
