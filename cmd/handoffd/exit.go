package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/errcode"
	"handoffd/internal/screen"
)

const (
	statusFailed = 1
	statusUsage  = 2
)

// errAlreadyShown fails a command whose printed result says why.
var errAlreadyShown = errors.New("the command failed")

// A usageError is a fault in the command line or the settings, which running the command again will not cure.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{error: fmt.Errorf(format, args...)} }

func usageWithHelp(cmd *cobra.Command, message string) error {
	return usage("%s\nSee `%s --help`.", message, cmd.CommandPath())
}

// exitStatus prints the error that ended a command, and returns the status to exit with.
func (a *app) exitStatus(err error) int {
	if errors.Is(err, errAlreadyShown) {
		return statusFailed
	}
	if misuse, ok := errors.AsType[usageError](err); ok {
		a.printError(misuse.error)
		return statusUsage
	}
	a.printError(err)
	return statusFailed
}

func (a *app) printError(err error) {
	lines := []string{err.Error()}
	if failure, ok := errors.AsType[*errcode.Error](err); ok {
		for _, need := range failure.Open {
			lines = append(lines, "  "+describeOpen(need))
		}
		lines = append(lines, failure.Hint)
		if a.json {
			fmt.Println(screen.JSON(failure.JSON()))
		}
	}
	message := "handoffd: " + a.masker.Text(strings.Join(lines, "\n"))
	for line := range strings.Lines(message) {
		fmt.Fprintln(os.Stderr, screen.Clean(strings.TrimRight(line, "\n")))
	}
}
