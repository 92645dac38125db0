package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/filing"
	"handoffd/internal/handoff"
	"handoffd/internal/tracking"
)

// wakeWait bounds the wait for a line that takes about two seconds to come.
const wakeWait = 30 * time.Second

// Play tells the story: blocked, filed, woken, checked, and the verdict.
func (d *demo) Play(ctx context.Context) error {
	if err := d.connect(ctx); err != nil {
		return err
	}
	defer d.session.Close()
	for _, scene := range []func(context.Context) error{d.file, d.reword, d.wake, d.check, d.giveVerdict} {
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

// wake runs `handoffd wake` as a host does, and delivers the need.
func (d *demo) wake(ctx context.Context) error {
	d.say("The conversation goes idle. A specialist delivers, and handoffd wakes the agent:")
	ctx, stop := context.WithTimeout(ctx, wakeWait)
	defer stop()
	waker := d.Command(ctx, "wake")
	output, err := waker.StdoutPipe()
	if err != nil {
		return err
	}
	if err := waker.Start(); err != nil {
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
	return nil
}

func (d *demo) check(ctx context.Context) error {
	next, err := d.call(ctx, "get_next_actions", tracking.NextInput{})
	if err != nil {
		return err
	}
	if len(next.Actions) == 0 || len(next.Actions[0].Criteria) == 0 {
		return errors.New("get_next_actions gave no delivery to check")
	}
	item := next.Actions[0]
	d.say("The agent gets back its own note, %q, and checks the delivery.", item.Notes)
	checked, err := d.call(ctx, "record_check", tracking.CheckInput{
		Target:    action.Target{ID: item.Ref},
		Criterion: 1,
		Passed:    true,
		Evidence:  "make smoke: 200 OK",
	})
	if err != nil {
		return err
	}
	d.say("  Recorded: %q passed, with the evidence %q.", item.Criteria[0], checked.Check.Evidence)
	return nil
}

func (d *demo) giveVerdict(ctx context.Context) error {
	d.say("A person now sends ConnexAgents the verdict, which `handoffd message h1` writes:")
	message, err := d.Command(ctx, "message", "h1").Output()
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(message)) {
		d.say("%s", strings.TrimRight("  "+line, " \n"))
	}
	return nil
}
