package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"handoffd/fakeapi"
	"handoffd/internal/demo"
)

func demoCommand() *cobra.Command {
	var withPage bool
	cmd := &cobra.Command{
		Use: "demo", Short: "Play a few handoffs against a stand-in service, with no key or network", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d, err := demo.New(os.Stdout)
			if err != nil {
				return err
			}
			defer d.Close()
			if err := d.Play(cmd.Context()); err != nil || !withPage {
				return err
			}
			return d.Serve(cmd.Context())
		},
	}
	cmd.Flags().BoolVar(&withPage, "web", false, "then serve the local page on the demo's data, until stopped")
	return cmd
}

func fakeCommand() *cobra.Command {
	var o fakeapi.Options
	cmd := &cobra.Command{
		Use: "fakeapi", Short: "Run a stand-in for the service on loopback, and print the settings for it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			server, err := fakeapi.Start(o)
			if err != nil {
				return err
			}
			defer server.Close()
			agent := server.NewAgent()
			server.SetProposals(agent, fakeapi.SampleProposal())
			fmt.Printf("export CONNEXAGENTS_API_URL=%s\nexport CONNEXAGENTS_TOKEN=%s\nexport CONNEXAGENTS_AGENT_ID=%s\n", server.URL(), agent.Key, agent.ID)
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().StringVar(&o.Addr, "addr", "127.0.0.1:0", "the loopback address to listen on")
	cmd.Flags().DurationVar(&o.Step, "step", 10*time.Second, "how often a need moves on a stage; 0 is only on command")
	cmd.Flags().DurationVar(&o.Latency, "latency", 0, "added to every reply")
	return cmd
}
