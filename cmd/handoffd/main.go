// Command handoffd tracks what AI agents hand off to ConnexAgents. This package
// is the command line and the wiring; the behaviour is in internal/action.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"handoffd/internal/mask"
)

// version is set by the release build.
var version string

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	context.AfterFunc(ctx, stop) // the first signal ends things in order, and a second one kills
	if startedAsSender() {
		return runSender(ctx)
	}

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

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "dev"
}
