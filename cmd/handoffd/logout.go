package main

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/hosts"
	"handoffd/internal/screen"
)

func (a *app) logoutCommand() *cobra.Command {
	s := spec{capability: "logout", flags: map[string]string{"name": noFlag}}
	return a.customCommand(s, func(ctx context.Context, req action.Request, in input) error {
		if a.settings.Agent != "" {
			in.setText("name", a.settings.Agent)
		}
		warnings := a.logoutWarnings()
		a.say(warnings...)
		if len(warnings) > 0 && req.Person && !confirm(ctx, "Remove the key?") {
			return errors.New("nothing was removed")
		}
		return callAndShow(ctx, a, req, in, showLogout)
	})
}

// logoutWarnings has none for a key that logout will refuse to remove.
func (a *app) logoutWarnings() []string {
	id, err := a.settings.FindAgent(a.settings.Agent)
	if err != nil || filepath.Dir(id.Source) != a.settings.AgentsDir() {
		return nil
	}
	setup, err := hosts.New(hosts.Options{Settings: a.settings})
	if err != nil {
		return []string{"Cannot tell which hosts use this key: " + err.Error()}
	}
	return setup.LogoutWarnings(id)
}

func showLogout(p *screen.Page, l account.RemovedKey) {
	p.Line("Removed %s. The key still works at the service, and its handoffs stay in the database.", l.File)
	for _, source := range l.StillIn {
		p.Line("A key for this agent or name is still in %s.", source)
	}
	if len(l.Open) == 0 {
		p.Line("Nothing is open.")
		return
	}
	p.Line("These needs are still open, and may be charged for. Without a key, nothing watches them:")
	showOpenNeeds(p, l.Open)
}
