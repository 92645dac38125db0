// Command handoffd tracks what AI agents hand off to ConnexAgents. This package
// is the command line and the wiring; the behaviour is in internal/action.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"handoffd/internal/mask"
)

// version is set by the release build.
var version = "0.3.0-dev"

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	if startedAsSender() { // which no number of signals may stop in mid-POST
		return runSender(ctx)
	}
	context.AfterFunc(ctx, stop) // the first signal ends things in order, and a second one kills

	a := &app{masker: mask.New()}
	root := a.rootCommand()
	parsed := false // cobra's own errors are all about usage
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		parsed = true
		a.agentFlagGiven = a.agent != ""
		if err := a.refuseAgentFlag(cmd); err != nil {
			return err
		}
		return a.resolveAgent(cmd)
	}
	cmd, err := root.ExecuteContextC(ctx)
	a.close()
	stop() // a signal must end a process whose last message nobody reads
	if err == nil {
		return 0
	}
	if !parsed {
		err = usageWithHelp(cmd, strings.TrimSpace(err.Error()))
	}
	return a.exitStatus(err)
}

func stopSignals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// buildVersion names the commit too, if the program was built from a clone.
func buildVersion() string {
	info, _ := debug.ReadBuildInfo() // every module build has one
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return fmt.Sprintf("%s+%.7s", version, setting.Value)
		}
	}
	return version
}

// rootCommand returns the tree of all commands.
func (a *app) rootCommand() *cobra.Command {
	serve := a.mcpCommand()
	root := &cobra.Command{
		Use:   "handoffd",
		Short: "Track what AI agents hand off to ConnexAgents",
		Long: "handoffd files needs with ConnexAgents, watches them, and logs every call in SQLite.\n" +
			"Try `handoffd demo`. With no command and no terminal, it serves MCP.",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if atTerminal() {
				return cmd.Help()
			}
			return serve.RunE(cmd, args)
		},
	}
	root.Flags().BoolVar(&a.readOnly, "read-only", false, "with no command: as for mcp")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON, as the tool returns it")
	root.PersistentFlags().StringVar(&a.agent, "agent", "",
		"the `NAME` of the identity file to act as, or to show alone")
	addEnvFlag(root)

	addGroup(root, "Handoffs:", a.handoffCommands()...)
	addGroup(root, "Approvals and accounts:",
		a.approvalsCommand(), a.approveCommand(), a.denyCommand(), a.accountsCommand(),
		command(a, spec{capability: "get_permissions"}, showPermissions),
		command(a, spec{capability: "list_capabilities", args: "[NAME]", positions: []string{"name"}}, showCapabilities))
	addGroup(root, "The log:",
		a.auditCommand(), a.reportCommand(), a.eraseCommand(), a.backupCommand(), a.restoreCommand())
	addGroup(root, "Serving and watching:", serve, a.daemonCommand(), a.pollCommand(), a.webCommand())
	addGroup(root, "Telling the agent:", a.briefCommand(), a.wakeCommand())
	addGroup(root, "Setting up and trying out:",
		a.loginCommand(), a.logoutCommand(),
		a.setupCommand(), a.serviceCommand(), a.doctorCommand(), demoCommand(), fakeAPICommand())

	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = needsSubcommand // or an unknown shell's script would be the help text
	}
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// parent makes a command that only has subcommands.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: needsSubcommand}
	cmd.AddCommand(children...)
	return cmd
}

func needsSubcommand(cmd *cobra.Command, _ []string) error {
	return usageWithHelp(cmd, cmd.Name()+" needs a subcommand")
}

const (
	servingGCPercent   = 400
	servingMemoryLimit = 48 << 20
)

// tuneGCForServing makes the collector run less often, up to a limit, because the MCP SDK allocates far more than
// it keeps. The two settings act together, so if the user has chosen either, both are left alone.
func tuneGCForServing() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(servingGCPercent)
	debug.SetMemoryLimit(servingMemoryLimit)
}
