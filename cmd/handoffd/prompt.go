package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
)

// ask puts a question at the terminal. An interrupt is an empty answer.
func ask(ctx context.Context, question string) string {
	fmt.Fprint(os.Stderr, question+" ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.TrimSpace(line)
	}()
	select {
	case line := <-answer:
		return line
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return ""
	}
}

func confirm(ctx context.Context, question string) bool {
	answer := strings.ToLower(ask(ctx, question+" [y/N]"))
	return answer == "y" || answer == "yes"
}
