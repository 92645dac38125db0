package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
