package main

import (
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"handoffd/internal/config"
	"handoffd/internal/engine"
	"handoffd/internal/keys"
	"handoffd/internal/screen"
)

func (a *app) doctorCommand() *cobra.Command {
	c := engine.Catalogue.Lookup("doctor")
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
func (a *app) checkup(ctx context.Context) (checkup keys.Checkup, err error) {
	settingsErr := a.open()
	if settingsErr == nil {
		return call[keys.Checkup](ctx, a, "doctor", nil)
	}
	if defaults, unusable := config.Defaults(os.Getenv); unusable == nil {
		a.wire(defaults)
		checkup, err = call[keys.Checkup](ctx, a, "doctor", nil)
	}
	checkup.Settings = []keys.Setting{} // the defaults are not what the user set
	checkup.Findings = slices.Insert(checkup.Findings, 0, keys.Finding{
		Check:   "settings",
		Level:   keys.Fault,
		Message: a.masker.Text(settingsErr.Error()),
		Fix:     "Correct that setting. No other command runs until then.",
	})
	return checkup, err
}

func showCheckup(p *screen.Page, checkup keys.Checkup) {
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
