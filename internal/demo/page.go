package demo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/errcode"
)

// step is how often a need that was approved on the page moves on a stage.
const step = 4 * time.Second

// Serve follows Play. It leaves a draft to approve, and serves the page until ctx ends.
func (d *Demo) Serve(ctx context.Context) error {
	if err := d.draft(ctx); err != nil {
		return err
	}
	played := len(d.api.Handoffs())
	d.say("\nThe agent has drafted h3. Approve it on the page and watch it move; Ctrl-C ends the demo.")
	d.say("Other commands reach the demo's data with HANDOFFD_HOME=%s\n", d.home)
	page := d.Command(ctx, "web")
	page.Stdout = d.out
	page.WaitDelay = 5 * time.Second
	page.Cancel = func() error { return page.Process.Signal(os.Interrupt) }
	ended := make(chan error)
	go func() { ended <- page.Run() }()
	tick := time.Tick(step)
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

// draft makes filing need a person, and has the agent try it.
func (d *Demo) draft(ctx context.Context) error {
	const settings = "[risk]\nfind_specialist = \"high\"\n"
	if err := os.WriteFile(filepath.Join(d.home, "config.toml"), []byte(settings), 0o600); err != nil {
		return err
	}
	if err := d.connect(ctx); err != nil {
		return err
	}
	reply, err := d.ask(ctx, "find_specialist", action.FileInput{
		Summary:  "Payment webhooks have a bad signature since the signing key was rotated",
		Criteria: []string{"A replayed webhook is accepted"}, Deadline: "2m", Hint: "webhooks", Project: "billing",
	})
	if reply.Get("error.code").Str == string(errcode.ConfirmationRequired) {
		return d.session.Close()
	}
	if err != nil {
		return err
	}
	return errors.New("the draft did not wait for approval")
}
