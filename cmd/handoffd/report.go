package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/screen"
)

func (a *app) reportCommand() *cobra.Command {
	s := spec{
		capability: "report",
		example:    "  handoffd report --since 2027-01 --until 2027-01 --format csv > january.csv",
		prepare:    a.applyJSONFlag,
	}
	return a.customCommand(s, func(ctx context.Context, req action.Request, in input) error {
		report, err := action.Do[action.Report](ctx, a.engine, req, in)
		if err != nil {
			return err
		}
		if in.word("format") != "csv" {
			return nil
		}
		page := screen.New(os.Stderr) // so that the file is one clean table
		report.Totals.Show(page)
		return page.Flush()
	})
}

func (a *app) applyJSONFlag(_ *cobra.Command, in input) error {
	if !a.json {
		return nil
	}
	if format := in.word("format"); format != "" && format != "json" {
		return usage("--json means --format json; give only one of them")
	}
	in.setText("format", "json")
	return nil
}
