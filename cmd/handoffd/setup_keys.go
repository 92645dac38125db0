package main

import (
	"context"
	"os"
	"slices"
	"strings"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/config"
	"handoffd/internal/engine"
	"handoffd/internal/keys"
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
	_, err = action.Do[account.SavedKey](ctx, other.engine.Path, req, keys.LoginInput{Name: id.Name, AgentID: id.AgentID})
	return err
}

func (k setupKeys) Remove(ctx context.Context, name string) error {
	_, err := call[account.RemovedKey](ctx, k.app, "logout", keys.LogoutInput{Name: name})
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
	settings, err := config.Load(getenv, engine.CheckRisk)
	if err != nil {
		return nil, err
	}
	other := &app{masker: a.masker}
	other.wire(settings)
	return other, nil
}
