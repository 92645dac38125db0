package main

import (
	"os"

	"github.com/spf13/cobra"
)

func demoCommand() *cobra.Command {
	var withPage bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Play a handoff's story against a stand-in service, with no key or network",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d, err := newDemo(os.Stdout)
			if err != nil {
				return err
			}
			defer d.Close()
			if err := d.Play(cmd.Context()); err != nil {
				return err
			}
			if withPage {
				return d.Serve(cmd.Context())
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&withPage, "web", false, "then serve the local page on the demo's data, until stopped")
	return cmd
}
