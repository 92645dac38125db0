package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/screen"
)

func (a *app) reportCommands() []*cobra.Command {
	s := spec{capability: "report", example: "  handoffd report --since 2027-01 --until 2027-01 --format csv > january.csv"}
	cmd := command[action.Report](a, s, nil)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { // the capability writes the output itself
		in := s.input(cmd, action.Lookup(s.capability).Input(), args)
		format, _ := in["format"].(string)
		if format = strings.ToLower(strings.TrimSpace(format)); a.json {
			if in["format"] = "json"; format != "" && format != "json" {
				return usage("--json means --format json; give only one of them")
			}
		}
		report, err := call[action.Report](cmd.Context(), a, s.capability, in)
		if err != nil || format != "csv" {
			return err
		}
		page := screen.New(os.Stderr) // so that the file is one clean table
		report.Totals.Show(page)
		return page.Flush()
	}
	return []*cobra.Command{cmd}
}
