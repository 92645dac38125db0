package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"handoffd/internal/engine"
	"handoffd/internal/errcode"
	"handoffd/internal/rawjson"
	"handoffd/internal/screen"
)

const (
	fromStdin = "-"     // as a flag's value
	maxStdin  = 1 << 20 // bytes; far more than any argument may have
)

// fillFromStdin puts standard input in place of the flag value "-". A list gets an item for each line.
func (s spec) fillFromStdin(ctx context.Context, in input) error {
	fields := s.stdinFields(in)
	if len(fields) == 0 {
		return nil
	}
	field := fields[0]
	if len(fields) > 1 {
		return usage("--%s and --%s are both -, but only one can read standard input", s.flag(field), s.flag(fields[1]))
	}
	text, err := readStdin(ctx)
	if err != nil {
		return usage("--%s is -, but %w", s.flag(field), err)
	}
	if !in[field].isList {
		in.setText(field, text)
		return nil
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), isBlank)
	at := slices.Index(in.list(field), fromStdin)
	in.setList(field, slices.Replace(in.list(field), at, at+1, lines...))
	return nil
}

// stdinFields names a field once for each "-" among its values.
func (s spec) stdinFields(in input) []string {
	var fields []string
	for _, field := range s.flagFields() {
		if in.text(field) == fromStdin {
			fields = append(fields, field)
		}
		for _, item := range in.list(field) {
			if item == fromStdin {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// readStdin returns standard input as an editor shows it: decoded as its byte order
// mark says, with plain line ends and none at the end. An interrupt ends the wait.
func readStdin(ctx context.Context) (string, error) {
	if atTerminal() {
		fmt.Fprintln(os.Stderr, "Type the text, then Ctrl-D on a line of its own (on Windows, Ctrl-Z and Enter).")
	}
	data, err := interruptibly(ctx, func() ([]byte, error) {
		decoded := transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop))
		return io.ReadAll(io.LimitReader(decoded, maxStdin+1))
	})
	if errors.Is(err, errInterrupted) {
		return "", errors.New("reading standard input was interrupted")
	}
	if err != nil {
		return "", fmt.Errorf("standard input cannot be read: %w", err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	switch {
	case len(data) > maxStdin:
		return "", errors.New("standard input has more than 1 MB")
	case !utf8.ValidString(text):
		return "", errors.New("standard input is not UTF-8 text")
	case isBlank(text):
		return "", errors.New("standard input is empty")
	}
	return strings.TrimRight(text, "\n"), nil
}

var errInterrupted = errors.New("interrupted")

// interruptibly waits for a read of standard input, which cannot itself be cancelled, until ctx ends.
func interruptibly[T any](ctx context.Context, read func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := read()
		done <- outcome{value: value, err: err}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, errInterrupted
	}
}

// ask puts a question at the terminal. An interrupt is an empty answer.
func ask(ctx context.Context, question string) string {
	fmt.Fprint(os.Stderr, question+" ")
	line, err := interruptibly(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if errors.Is(err, errInterrupted) {
		fmt.Fprintln(os.Stderr)
	}
	return strings.TrimSpace(line)
}

func confirm(ctx context.Context, question string) bool {
	answer := strings.ToLower(ask(ctx, question+" [y/N]"))
	return answer == "y" || answer == "yes"
}

// A failer is a result that is printed, and yet may make the command fail.
type failer interface{ Failed() bool }

// printResult prints what encode returns under --json, and otherwise what show writes.
func printResult[Out any](a *app, out Out, encode func() ([]byte, error), show func(*screen.Page, Out)) error {
	var err error
	if a.json {
		err = printJSON(encode)
	} else {
		page := screen.New(os.Stdout)
		show(page, out)
		err = page.Flush()
	}
	if err != nil {
		return err
	}
	if f, ok := any(out).(failer); ok && f.Failed() {
		return errAlreadyShown
	}
	return nil
}

// printValue is printResult for a value that has no limit on its size.
func printValue[Out any](a *app, out Out, show func(*screen.Page, Out)) error {
	return printResult(a, out, func() ([]byte, error) { return rawjson.Marshal(out) }, show)
}

func printJSON(encode func() ([]byte, error)) error {
	text, err := encode()
	if err != nil {
		return err
	}
	_, err = fmt.Println(screen.JSON(text))
	return err
}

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
		a.printError("", misuse.error)
		return statusUsage
	}
	a.printError("", err)
	return statusFailed
}

func (a *app) printError(about string, err error) {
	lines := []string{about + err.Error()}
	if failure, ok := errors.AsType[*errcode.Error](err); ok {
		for _, need := range failure.Open {
			lines = append(lines, "  "+describeOpen(need))
		}
		lines = append(lines, engine.InCommands(failure.Hint))
		if a.json {
			fmt.Println(screen.JSON(failure.JSON()))
		}
	}
	message := "handoffd: " + a.masker.Text(strings.Join(lines, "\n"))
	for line := range strings.Lines(message) {
		fmt.Fprintln(os.Stderr, screen.Clean(strings.TrimRight(line, "\n")))
	}
}
