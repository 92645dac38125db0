package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/config"
	"handoffd/internal/doctor"
	"handoffd/internal/screen"
)

func (a *app) doctorCommand() *cobra.Command {
	c := action.Lookup("doctor")
	return &cobra.Command{
		Use:   c.Command,
		Short: c.Title,
		Long:  c.Purpose,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			checkup, err := a.checkup(cmd.Context())
			if err != nil {
				return err
			}
			return printValue(a, checkup, showCheckup)
		},
	}
}

// checkup goes on with default settings if it must, as long as it is clear where the home and the service are.
func (a *app) checkup(ctx context.Context) (doctor.Checkup, error) {
	settingsErr := a.open()
	if settingsErr != nil {
		defaults, err := config.Defaults(os.Getenv)
		if err != nil {
			return doctor.BadSettings(a.masker.Text(err.Error())), nil
		}
		a.wire(defaults)
	}
	return a.engine.Doctor(ctx, a.request("doctor"), settingsErr)
}

func showCheckup(p *screen.Page, checkup doctor.Checkup) {
	if len(checkup.Settings) > 0 {
		p.Row("SETTING", "VALUE", "FROM")
		for _, s := range checkup.Settings {
			p.Row(s.Name, s.Value, s.From)
		}
		p.Line("")
	}
	for _, f := range checkup.Findings {
		p.Line("%s\t%s\t%s", f.Level, f.Check, f.Message)
		if f.Fix != "" {
			p.Line("\t\tFix: %s", f.Fix)
		}
	}
}
