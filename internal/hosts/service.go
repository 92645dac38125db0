package hosts

import (
	"context"
	"os"

	"handoffd/internal/autostart"
	"handoffd/internal/config"
)

// planService installs the daemon. A service that cannot be installed is a note: the hosts work without it.
func (p *planner) planService() {
	service, err := autostart.New(p.Settings.Home)
	if err != nil {
		p.note("The service cannot be installed: %s", err)
		return
	}
	service.URL = p.baseLaunch().env[urlVar]
	c := change{Kind: serviceChange, File: service.File}
	isOurs := !exists(service.File) || p.record.wrote(c, digestOfFile(service.File))
	switch {
	case service.UpToDate(p.Executable):
		p.note("The service is already installed.")
		return
	case config.IsRehearsal(p.Settings.Home) || p.rehearsing() && !isOurs:
		p.note("The service is left as it is, since this is a rehearsal. `handoffd daemon` watches one.")
		return
	}
	what := "Install the service that watches while no host is open, in " + service.File
	p.add(Step{What: what, optional: true, apply: func(ctx context.Context) error {
		failure := service.Install(ctx, p.Executable)
		if isOurs && exists(service.File) { // also if it did not start
			c.Written = digestOfFile(service.File)
			if err := p.record.add(c); err != nil {
				return err
			}
		}
		return failure
	}})
}

func digestOfFile(path string) string {
	data, _ := os.ReadFile(path) // a unit that cannot be read is not known to be setup's
	return digest(string(data))
}

func (r *remover) undoService(c change) error {
	service, err := autostart.New(r.Settings.Home)
	if err != nil {
		return err
	}
	if !exists(service.File) || r.rehearsing() && digestOfFile(service.File) != c.Written {
		r.forget(c)
		return nil
	}
	r.add(Step{What: "Stop and remove the service", apply: func(ctx context.Context) error {
		if err := service.Uninstall(ctx); err != nil {
			return err
		}
		return r.record.drop(c)
	}})
	return nil
}
