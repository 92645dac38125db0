package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"handoffd/fakeapi"
	"handoffd/internal/config"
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
			if err := printRehearsal(server.URL(), agent); err != nil {
				return err
			}
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().StringVar(&o.Addr, "addr", "127.0.0.1:0", "the loopback address to listen on")
	cmd.Flags().DurationVar(&o.Step, "step", 10*time.Second, "how often a need moves on a stage; 0 is only on command")
	cmd.Flags().BoolVar(&o.Deliver, "deliver", false, "deliver each need at once, and leave it so")
	cmd.Flags().DurationVar(&o.Latency, "latency", 0, "added to every reply")
	return cmd
}

// printRehearsal prints the lines that point a shell at the fake, and away from the user's own keys and database.
func printRehearsal(url string, agent fakeapi.Agent) error {
	home := strings.TrimSpace(os.Getenv("HANDOFFD_HOME"))
	needsHome := home == "" || config.IsRehearsalHome(home)
	if needsHome {
		var err error
		home, err = config.NewRehearsal(config.Identity{URL: url, Key: agent.Key, AgentID: agent.ID})
		if err != nil {
			return fmt.Errorf("making a scratch home: %w", err)
		}
	}
	lines := []string{
		exportLine("CONNEXAGENTS_API_URL", url),
		exportLine("CONNEXAGENTS_TOKEN", agent.Key),
		exportLine("CONNEXAGENTS_AGENT_ID", agent.ID),
		exportLine("CONNEXAGENTS_HOME", filepath.Join(home, "no-registrations")),
	}
	if needsHome {
		lines = append(lines, exportLine("HANDOFFD_HOME", home))
	} else {
		lines = append(lines, exportLine(config.RehearsalVariable, "1"))
		fmt.Fprintln(os.Stderr, "HANDOFFD_HOME is set, so a rehearsal writes there. Unset it to get a scratch home.")
	}
	for _, name := range config.OverridingVariables {
		if os.Getenv(name) != "" {
			lines = append(lines, exportLine(name, ""))
		}
	}
	_, err := os.Stdout.WriteString(strings.Join(lines, ""))
	return err
}

// exportLine sets a variable in a POSIX shell. It quotes only where it must, since scripts cut these lines up.
func exportLine(name, value string) string {
	if !regexp.MustCompile(`^[\w./:-]*$`).MatchString(value) {
		value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return "export " + name + "=" + value + "\n"
}
