package main

import (
	"context"
	"os"
	"slices"
	"strings"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/config"
	"handoffd/internal/screen"
)

// setupKeys runs login and logout for setup.
type setupKeys struct{ app *app }

func (k setupKeys) Save(ctx context.Context, id config.Identity) error {
	other, err := k.app.withEnv(map[string]string{"CONNEXAGENTS_API_URL": id.URL})
	if err != nil {
		return err
	}
	defer other.close()
	req := other.request("login")
	req.OfferedKey = id.Key
	_, err = action.Do[account.SavedKey](ctx, other.engine, req, action.LoginInput{Name: id.Name, AgentID: id.AgentID})
	return err
}

func (k setupKeys) Remove(ctx context.Context, name string) error {
	_, err := call[account.RemovedKey](ctx, k.app, "logout", action.LogoutInput{Name: name})
	return err
}

// withEnv opens a second app, whose key, service and agent come only from these variables. The caller closes it.
func (a *app) withEnv(variables map[string]string) (*app, error) {
	getenv := func(name string) string {
		picksIdentity := strings.HasPrefix(name, "CONNEXAGENTS_") && name != "CONNEXAGENTS_HOME"
		if picksIdentity || slices.Contains(config.OverridingVariables, name) {
			return variables[name]
		}
		return os.Getenv(name)
	}
	settings, err := config.Load(getenv, action.CheckRisk)
	if err != nil {
		return nil, err
	}
	other := &app{masker: a.masker}
	other.wire(settings)
	return other, nil
}

// stillOpen is the result of setup --remove.
type stillOpen struct {
	Open []action.Listed `json:"open"`
}

// openNeeds lists what a person sees or, for a script, what each key that it can find does.
func (a *app) openNeeds(ctx context.Context) (stillOpen, error) {
	found := stillOpen{Open: []action.Listed{}}
	if _, err := os.Stat(a.settings.Database()); os.IsNotExist(err) {
		return found, nil
	}
	if atTerminal() {
		err := found.addFrom(ctx, a)
		return found, err
	}
	for _, id := range a.settings.Keyring().All {
		other, err := a.withEnv(map[string]string{"CONNEXAGENTS_API_URL": id.URL, "CONNEXAGENTS_TOKEN": id.Key})
		if err != nil {
			return found, err
		}
		err = found.addFrom(ctx, other)
		other.close()
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

func (s *stillOpen) addFrom(ctx context.Context, a *app) error {
	for _, archived := range []bool{false, true} {
		in := action.ListInput{State: "open", Archived: archived}
		for {
			page, err := call[action.Page](ctx, a, "list_handoffs", in)
			if err != nil {
				return err
			}
			for _, h := range page.Handoffs {
				if !slices.ContainsFunc(s.Open, func(known action.Listed) bool { return known.Ref == h.Ref }) {
					s.Open = append(s.Open, h)
				}
			}
			if page.NextCursor == "" {
				break
			}
			in.Cursor = string(page.NextCursor)
		}
	}
	return nil
}

func showStillOpen(p *screen.Page, s stillOpen) {
	if len(s.Open) == 0 {
		p.Line("Nothing is open.")
		return
	}
	p.Line("These needs are still open, and may be charged for. They stay in the database:")
	p.Row("REF", "STATE", "SUMMARY")
	for _, h := range s.Open {
		p.Row(h.Ref, h.State, screen.Fit(string(h.Summary), 60))
	}
}
