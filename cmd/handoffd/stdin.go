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
func (s spec) fillFromStdin(ctx context.Context, in input, fields []string) error {
	var wanting []string
	for _, field := range fields {
		values, isList := in[field].([]string)
		if !isList {
			values = []string{fmt.Sprint(in[field])}
		}
		for _, value := range values {
			if value == fromStdin && !slices.Contains(s.positions, field) {
				wanting = append(wanting, field)
			}
		}
	}
	if len(wanting) == 0 {
		return nil
	}
	field := wanting[0]
	if len(wanting) > 1 {
		return usage("--%s and --%s are both -, but only one can read standard input", s.flag(field), s.flag(wanting[1]))
	}
	text, err := readStdin(ctx)
	if err != nil {
		return usage("--%s is -, but %w", s.flag(field), err)
	}
	list, isList := in[field].([]string)
	if !isList {
		in[field] = text
		return nil
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	at := slices.Index(list, fromStdin)
	in[field] = slices.Replace(list, at, at+1, lines...)
	return nil
}

// readStdin returns standard input as an editor shows it: decoded as its byte order
// mark says, with plain line ends and none at the end. An interrupt ends the wait.
func readStdin(ctx context.Context) (string, error) {
	if atTerminal() {
		fmt.Fprintln(os.Stderr, "Type the text, then Ctrl-D on a line of its own (on Windows, Ctrl-Z and Enter).")
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		decoded := transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop))
		data, err = io.ReadAll(io.LimitReader(decoded, maxStdin+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", errors.New("reading standard input was interrupted")
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("standard input cannot be read: %w", err)
		}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	switch {
	case len(data) > maxStdin:
		return "", errors.New("standard input has more than 1 MB")
	case !utf8.ValidString(text):
		return "", errors.New("standard input is not UTF-8 text")
	case strings.TrimSpace(text) == "":
		return "", errors.New("standard input is empty")
	}
	return strings.TrimRight(text, "\n"), nil
}
