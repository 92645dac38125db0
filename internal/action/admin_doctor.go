package action

import (
	"context"
	"errors"

	"handoffd/internal/doctor"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
)

func checkInstallation() *Capability {
	return define(Capability{
		Name:    "doctor",
		Title:   "Check the installation",
		Command: "doctor",
		Purpose: "Check the settings, the database, each key, the clock, the watchers and on_event, " +
			"and say how to fix what is wrong.",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: reads(true),
	}, runDoctor)
}

func runDoctor(c *call, _ *struct{}) (doctor.Checkup, error) {
	checkup := doctor.Run(c.ctx, c.installation())
	return checkup, c.ctx.Err()
}

// Doctor runs doctor, even when the call cannot be logged: that is then one of its findings.
// settingsErr is why the settings could not be loaded, if the engine has only the defaults.
func (e *Engine) Doctor(ctx context.Context, req Request, settingsErr error) (doctor.Checkup, error) {
	if settingsErr != nil {
		e.hookStarter.Skip()
	}
	checkup, err := Do[doctor.Checkup](ctx, e, req, struct{}{})
	if err != nil {
		failure, ok := errors.AsType[*errcode.Error](err)
		if !ok || failure.Code != errcode.StorageUnavailable {
			return doctor.Checkup{}, err
		}
		installation := e.installation()
		installation.StorageFailure = failure
		checkup = doctor.Run(ctx, installation)
	}
	if settingsErr == nil {
		return checkup, nil
	}
	// The defaults are not what the user set, so they are not listed.
	withBadSettings := doctor.BadSettings(e.Mask(settingsErr.Error()))
	withBadSettings.Findings = append(withBadSettings.Findings, checkup.Findings...)
	return withBadSettings, nil
}

func (e *Engine) installation() doctor.Installation {
	return doctor.Installation{
		Settings: e.settings,
		Store:    e.store,
		Client:   e.client,
		Keys:     e.keys,
		Masker:   e.masker,
		Log:      e.log,
		Now:      e.clock,
	}
}
