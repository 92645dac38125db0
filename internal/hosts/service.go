package hosts

import (
	"context"
	"errors"
	"os"

	"handoffd/internal/config"
)

// planService installs the daemon. A service that cannot be installed is a note: the hosts work without it.
func (p *planner) planService() {
	service, err := NewService(p.Settings)
	if err == nil {
		err = service.CheckRehearsal()
	}
	if err != nil {
		p.note("The service is left as it is: %s.", err)
		return
	}
	if service.UpToDate(p.Executable) {
		p.note("The service is already installed.")
		return
	}
	what := "Install the service that watches while no host is open, in " + service.File
	p.add(Step{What: what, optional: true, apply: func(ctx context.Context) error {
		return p.installService(ctx, service)
	}})
}

// installService records only a service that the user did not have, so that theirs outlasts a removal.
func (s *Setup) installService(ctx context.Context, service *Service) error {
	unit, err := os.ReadFile(service.File)
	if err != nil || config.StartsRehearsal(string(unit)) {
		if err := s.record.add(change{Kind: serviceChange, File: service.File}); err != nil {
			return err
		}
	}
	failure := service.Install(ctx, s.Executable)
	if exists(service.File) { // also if it did not start
		return failure
	}
	return errors.Join(failure, s.record.drop(change{Kind: serviceChange, File: service.File}))
}

func (r *remover) undoService(c change) error {
	service, err := NewService(r.Settings)
	if err != nil {
		return err
	}
	isReal := service.CheckRehearsal() != nil
	if isReal || !exists(service.File) {
		return r.record.drop(c)
	}
	r.add(Step{What: "Stop and remove the service", apply: func(ctx context.Context) error {
		if err := service.Uninstall(ctx); err != nil {
			return err
		}
		return r.record.drop(c)
	}})
	return nil
}
