package hosts

import (
	"context"
	"os"

	"handoffd/internal/autostart"
)

// planService installs the daemon. A service that cannot be installed is a note: the hosts work without it.
func (p *planner) planService() {
	service, err := autostart.New(p.Settings.Home)
	var unit string
	if err == nil {
		unit, err = service.Unit(p.Executable)
	}
	if err != nil {
		p.note("The service cannot be installed: %s", err)
		return
	}
	c := change{Kind: serviceChange, File: service.File, Written: digest(unit)}
	installed, _ := os.ReadFile(service.File) // if it is there and cannot be read, installing says so
	isOurs := p.record.wrote(c, digest(string(installed)))
	switch {
	case string(installed) == unit:
		p.note("The service is already installed.")
		return
	case p.rehearsing() && exists(service.File) && !isOurs:
		p.note("The service that is installed stays, since this is a rehearsal. Run `handoffd daemon` to watch.")
		return
	}
	isNew := !exists(service.File)
	what := "Install the service that watches while no host is open, in " + service.File
	p.add(Step{What: what, optional: true, apply: func(ctx context.Context) error {
		err := service.Install(ctx, p.Executable)
		if exists(service.File) && (isNew || isOurs) { // also if it did not start
			if err := p.record.add(c); err != nil {
				return err
			}
		}
		return err
	}})
}

func (r *remover) undoService(c change) error {
	service, err := autostart.New(r.Settings.Home)
	if err != nil {
		return err
	}
	installed, _ := os.ReadFile(service.File) // as in planService
	if !exists(service.File) || r.rehearsing() && digest(string(installed)) != c.Written {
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
