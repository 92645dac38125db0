package main

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/errcode"
	"handoffd/internal/filing"
)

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

		DistinctFrom: []string{"h1"},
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

		DistinctFrom: []string{"h1", "h2"},
	})
	return err
}
