package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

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
