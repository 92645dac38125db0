package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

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

// This file plays a short story with real parts: the engine, its sender, `wake`, and fakeapi as the service.
// It uses a scratch home and none of the user's settings.

// A demo has a fake service and a scratch home, which Close leaves behind.
type demo struct {
	out     io.Writer
	api     *fakeapi.Server
	binary  string
	home    string
	project string // the folder in which the agent works
	env     []string
	app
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
	d.masker = mask.New()
	d.wire(settings)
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
	d.close()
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

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }

// wakeWait bounds the wait for a line that takes about two seconds to come.
const wakeWait = 30 * time.Second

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
	if err := d.advance(ctx, fakeapi.Delivered); err != nil {
		return err
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	stop()
	_ = waker.Wait() // which only says that it was stopped
	if err != nil {
		return fmt.Errorf("the agent was not woken: %w", err)
	}
	d.say("  %s", strings.TrimSpace(line))
	return d.check(ctx, false, "make smoke: 401")
}

var demoNeed = action.Target{ID: "h1"}

// stageInterval is how often a need that was approved on the page moves on a stage.
const stageInterval = 4 * time.Second

// act makes a call as the agent or the person would.
func act[Out any](ctx context.Context, d *demo, who, capability string, in any) (Out, error) {
	caller := action.Caller{Actor: "demo-" + who, Via: audit.ViaCLI, Person: who == "person"}
	caller.Place = config.PlaceOf(d.project)
	return action.Do[Out](ctx, d.engine.Path, action.Request{Caller: caller, Name: capability}, in)
}

// Play tells the story: blocked, filed, woken, checked, handed over, checked again, and settled.
func (d *demo) Play(ctx context.Context) error {
	for _, scene := range []func(context.Context) error{d.file, d.deliver, d.handOver, d.settle} {
		if err := scene(ctx); err != nil {
			return err
		}
	}
	d.say("\nThe service was a stand-in, so nothing left this machine. Every step is in the log:")
	d.say("  sqlite3 -box %q 'SELECT seq, kind, action, outcome FROM audit_events'", d.settings.Database())
	return nil
}

func (d *demo) file(ctx context.Context) error {
	d.say("An agent is blocked by a 401. It files a need, and pastes its token by mistake.")
	need := filing.FileInput{
		Summary:  "GET /orders returns 401 with Authorization: Bearer " + rand.Text() + "7 after a refresh",
		Criteria: []string{"GET /orders returns 200"},
		Deadline: "2d",
		Hint:     "api-auth",
		Notes:    "Replay with: make smoke",
	}
	filed, err := act[filing.Filing](ctx, d, "agent", handoff.FilingAction, need)
	if err != nil {
		return err
	}
	d.say("  Filed as %s. The service got:\n  %q", filed.Tracking.Ref, d.api.Handoffs()[0].Need.GapSummary)

	need.Summary = "Cannot list orders: the renewed login is rejected"
	d.say("It forgets, and asks again in other words: %q", need.Summary)
	_, err = act[filing.Filing](ctx, d, "agent", handoff.FilingAction, need)
	refused, ok := errors.AsType[*errcode.Error](err)
	if !ok || refused.Code != errcode.PossibleDuplicate {
		return errors.Join(errors.New("the rewording was not questioned"), err)
	}
	d.say("  Not filed. It is shown %s, which is the same problem. The service still has %d need.",
		refused.Ref, len(d.api.Handoffs()))
	return nil
}

// advance moves the story's need on at the service, and looks as a watcher would.
func (d *demo) advance(ctx context.Context, stage fakeapi.Stage) error {
	d.api.Advance(d.api.Handoffs()[0].ID, stage)
	in := tracking.StatusInput{Target: demoNeed, Refresh: true}
	_, err := act[tracking.Status](ctx, d, "watcher", "get_handoff_status", in)
	return err
}

// check has the agent record a check, and a person send the message that is then due.
func (d *demo) check(ctx context.Context, passed bool, evidence string) error {
	next, err := act[tracking.NextActions](ctx, d, "agent", "get_next_actions", nil)
	if err != nil {
		return err
	}
	d.say("The agent gets back its own note, %q, and records %q.", next.Actions[0].Notes, evidence)
	check := tracking.CheckInput{Target: demoNeed, Criterion: 1, Passed: passed, Evidence: evidence}
	if _, err := act[tracking.Checked](ctx, d, "agent", "record_check", check); err != nil {
		return err
	}
	message, err := act[handoff.Message](ctx, d, "person", "get_message", demoNeed)
	if err != nil {
		return err
	}
	opening, _, _ := strings.Cut(string(message.Text), "\n")
	d.say("A person sends what `handoffd message h1` writes, and marks it as sent:\n  %s", opening)
	_, err = act[tracking.Updated](ctx, d, "person", "record_message", demoNeed)
	return err
}

func (d *demo) handOver(ctx context.Context) error {
	in := tracking.UpdateInput{Target: demoNeed, Deliverable: "Branch fix-refresh"}
	updated, err := act[tracking.Updated](ctx, d, "person", "update_handoff", in)
	if err != nil {
		return err
	}
	d.say("The reply names the deliverable, %q. Once that is recorded, it is the %s's turn.", in.Deliverable, updated.Turn)
	return d.check(ctx, true, "make smoke: 200 OK")
}

func (d *demo) settle(ctx context.Context) error {
	if err := d.advance(ctx, fakeapi.Concluded); err != nil {
		return err
	}
	d.say("The service concludes it, and the person runs `handoffd settle h1 --charged 99`.")
	in := tracking.SettleInput{Target: demoNeed, Charged: "99"}
	settled, err := act[tracking.Updated](ctx, d, "person", "settle", in)
	if err == nil {
		d.say("  %s. It is %s's turn.", settled.Standing.Headline, settled.Turn)
	}
	return err
}

// Serve follows Play. It adds a need that will be overdue and a draft to approve, and serves the page until ctx ends.
func (d *demo) Serve(ctx context.Context) error {
	_, err := act[filing.Filing](ctx, d, "agent", handoff.FilingAction, filing.FileInput{
		Summary:  "The nightly export fails while uploading to the archive bucket",
		Criteria: []string{"The upload succeeds"},
		Deadline: "5s",
		Hint:     "storage",
	})
	if err != nil {
		return err
	}
	d.settings.Risk[handoff.FilingAction] = handoff.High
	_, _ = act[filing.Filing](ctx, d, "agent", handoff.FilingAction, filing.FileInput{ // which waits for approval
		Summary:  "Payment webhooks have a bad signature since the signing key was rotated",
		Criteria: []string{"A replayed webhook is accepted"},
		Deadline: "1h",
		Hint:     "webhooks",
		Project:  "billing",

		DistinctFrom: []string{"h2"},
	})
	d.say("\nThe agent has also filed h2, whose deadline nobody will meet, and drafted h3.")
	d.say("Approve h3 on the page and watch it move. Ctrl-C ends the demo.")
	d.say("Other commands reach the demo's data with HANDOFFD_HOME=%s\n", d.home)
	go d.moveOn(len(d.api.Handoffs()))
	return d.serveWeb(ctx, anyPort)
}

// moveOn takes the needs that are filed after the first so many to their delivery, for as long as the process lives.
func (d *demo) moveOn(played int) {
	for range time.Tick(stageInterval) {
		for _, h := range d.api.Handoffs()[played:] {
			d.api.Advance(h.ID, min(h.Stage()+1, fakeapi.Delivered))
		}
	}
}
