package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/handoff"
	"handoffd/internal/screen"
)

func (a *app) messageCommand() *cobra.Command {
	return command(a, spec{capability: "get_message", args: "REF", positions: positionID}, showMessage)
}

// showMessage keeps all but the text off stdout, which may be on its way into a mail.
func showMessage(p *screen.Page, m handoff.Message) {
	if m.Purpose == handoff.NothingToSend {
		fmt.Fprintln(os.Stderr, screen.Clean(m.Reason))
		return
	}
	for line := range strings.SplitSeq(string(m.Text), "\n") {
		p.Line("%s", line)
	}
}
