package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"handoffd/fakeapi"
)

func fakeAPICommand() *cobra.Command {
	var o fakeapi.Options
	cmd := &cobra.Command{
		Use:   "fakeapi",
		Short: "Run a stand-in for the service on loopback, and print the settings for it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			server, err := fakeapi.Start(o)
			if err != nil {
				return err
			}
			defer server.Close()
			agent := server.NewAgent()
			server.SetProposals(agent, fakeapi.SampleProposal())
			fmt.Printf("export CONNEXAGENTS_API_URL=%s\n", server.URL())
			fmt.Printf("export CONNEXAGENTS_TOKEN=%s\n", agent.Key)
			fmt.Printf("export CONNEXAGENTS_AGENT_ID=%s\n", agent.ID)
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().StringVar(&o.Addr, "addr", "127.0.0.1:0", "the loopback address to listen on")
	cmd.Flags().DurationVar(&o.Step, "step", 10*time.Second, "how often a need moves on a stage; 0 is only on command")
	cmd.Flags().DurationVar(&o.Latency, "latency", 0, "added to every reply")
	return cmd
}
