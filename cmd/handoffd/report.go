package main

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/screen"
)

func (a *app) reportCommand() *cobra.Command {
	s := spec{capability: "report", example: "  handoffd report --since 2027-01 --until 2027-01 --format csv > january.csv"}
	return a.ownRun(s, func(ctx context.Context, req action.Request, in input) error {
		format, _ := in["format"].(string)
		if format = strings.ToLower(strings.TrimSpace(format)); a.json {
			if in["format"] = "json"; format != "" && format != "json" {
				return usage("--json means --format json; give only one of them")
			}
		}
		report, err := action.Do[action.Report](ctx, a.engine, req, in)
		if err != nil || format != "csv" {
			return err
		}
		page := screen.New(os.Stderr) // so that the file is one clean table
		report.Totals.Show(page)
		return page.Flush()
	})
}
