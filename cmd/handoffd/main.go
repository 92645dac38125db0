// Command handoffd tracks what AI agents hand off to ConnexAgents. This package
// is the command line and the wiring; the behaviour is in internal/action.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"handoffd/internal/errcode"
	"handoffd/internal/mask"
	"handoffd/internal/screen"
)

// version is set by the release build.
var version string

func main() { os.Exit(run()) }

// An exit ends the program with a status, and with a message if it has a cause.
type exit struct {
	status int
	cause  error
}

func (e exit) Error() string { return fmt.Sprint(e.cause) }

func usage(format string, args ...any) error { return exit{2, fmt.Errorf(format, args...)} }

func run() int {
	// The first signal ends things in order. A second one kills.
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop)
	if startedAsSender() {
		return runSender(ctx)
	}

	a := &app{masker: mask.New()}
	root := a.root()
	parsed := false // cobra's own errors are all about usage
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	cmd, err := root.ExecuteContextC(ctx)
	a.close()
	stop() // a signal must end a process whose last message nobody reads
	if err == nil {
		return 0
	}
	if !parsed {
		err = usage("%s\nSee `%s --help`.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	return a.report(err)
}

func (a *app) report(err error) (status int) {
	status = 1
	if e, ok := errors.AsType[exit](err); ok {
		if status, err = e.status, e.cause; err == nil {
			return status
		}
	}
	message := err.Error()
	if failure, ok := errors.AsType[*errcode.Error](err); ok {
		for _, need := range failure.Open {
			message += "\n  " + describeOpen(need)
		}
		message += "\n" + failure.Hint
		if a.json {
			fmt.Println(screen.JSON(failure.JSON()))
		}
	}
	prefix := "handoffd: "
	for line := range strings.Lines(a.masker.Text(message)) {
		fmt.Fprintln(os.Stderr, prefix+screen.Clean(strings.TrimRight(line, "\n")))
		prefix = ""
	}
	return status
}

func (a *app) root() *cobra.Command {
	serve := a.mcpCommand()
	root := &cobra.Command{
		Use:   "handoffd",
		Short: "Track what AI agents hand off to ConnexAgents",
		Long: "handoffd files needs with ConnexAgents, watches them, and logs every call in SQLite.\n" +
			"Try `handoffd demo`. With no command and no terminal, it serves MCP.",
		Version: buildVersion(), SilenceErrors: true, SilenceUsage: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if atTerminal() {
				return cmd.Help()
			}
			return serve.RunE(cmd, args)
		},
	}
	root.Flags().BoolVar(&a.readOnly, "read-only", false, "with no command: as for mcp")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON, as the tool returns it")
	root.PersistentFlags().StringVar(&a.agent, "agent", "", "the `NAME` of the identity file to act as")
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
			root.AddCommand(cmd)
		}
	}
	group("handoffs", "Handoffs:", a.handoffCommands()...)
	group("policy", "Approvals and accounts:", a.policyCommands()...)
	group("log", "The log:", append(a.logCommands(), a.restoreCommand())...)
	group("serve", "Serving and watching:", serve, a.daemonCommand(), a.pollCommand(), a.webCommand())
	group("setup", "Setting up and trying out:", a.setupCommands()...)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = needsSubcommand // or an unknown shell's script would be the help text
	}
	return root
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "dev"
}
