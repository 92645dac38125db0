package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/report"
	"handoffd/internal/screen"
)

func (a *app) reportCommand() *cobra.Command {
	s := spec{capability: "report", example: "  handoffd report --since 2027-01 --until 2027-01 --format csv > january.csv"}
	return a.customCommand(s, func(ctx context.Context, req action.Request, in input) error {
		format := in.word("format")
		if a.json && format != "" && format != "json" {
			return usage("--json means --format json; give only one of them")
		}
		a.json = a.json || format == "json"
		r, err := action.Do[report.Report](ctx, a.engine.Path, req, in)
		if err != nil {
			return err
		}
		if format != "csv" {
			return printValue(a, r, report.Show)
		}
		page := screen.New(os.Stderr) // so that the file is one clean table
		report.ShowTotals(page, r)
		return errors.Join(r.WriteCSV(os.Stdout), page.Flush())
	})
}
