package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/engine"
	"handoffd/internal/handoff"
	"handoffd/internal/rawjson"
	"handoffd/internal/screen"
	"handoffd/internal/tracking"
	"handoffd/poller"
)

func (a *app) handoffCommands() []*cobra.Command {
	return []*cobra.Command{
		command(a, spec{capability: "get_next_actions"}, showNext),
		a.fileCommand(),
		command(a, spec{capability: "get_handoff_status", args: "REF", positions: positionID}, showStatus),
		command(a, spec{capability: "list_handoffs", args: "[WORDS...]", positions: []string{"query"}}, showPage),
		command(a, spec{capability: "search_handoffs", args: "WORDS...", positions: []string{"query"}}, showPage),
		command(a, spec{capability: "get_handoff", args: "REF", positions: positionID}, showDetails),
		a.updateCommand(),
		a.checkCommand(),
		a.messageCommand(),
		command(a, spec{capability: "settle", args: "REF", positions: positionID}, showUpdated),
		command(a, spec{capability: "archive_handoff", args: severalRefs, positions: positionID}, showUpdated),
		command(a, spec{capability: "get_related", args: "REF", positions: positionID}, showRelated),
		a.waitCommand(),
		command(a, spec{capability: "list_match_proposals"}, showProposals),
	}
}

func (a *app) updateCommand() *cobra.Command {
	return command(a, spec{
		capability: "update_handoff",
		args:       severalRefs,
		positions:  positionID,
		flags:      map[string]string{"labels": "label", "acknowledged": "ack", "link_handoff_id": "link"},
		example: "  handoffd update h12 --ack --label auth,urgent\n" +
			"  handoffd update h12 --notes - <findings.txt   # - reads stdin\n" +
			"  handoffd update h12 --label ''   # removes all labels",
		prepare: splitLabels,
	}, showUpdated)
}

func splitLabels(_ *cobra.Command, in input) error {
	if in.has("labels") {
		joined := strings.Join(in.list("labels"), ",")
		in.setList("labels", strings.FieldsFunc(joined, func(r rune) bool { return r == ',' }))
	}
	return nil
}

func (a *app) waitCommand() *cobra.Command {
	return command(a, spec{
		capability: "wait_for_handoff",
		args:       "[REF]",
		positions:  positionID,
		flags:      map[string]string{"timeout_seconds": "timeout"},
		example:    "  handoffd wait h12 --timeout 2h   # only MCP is limited to 50 s",
		prepare:    timeoutAsSeconds,
	}, showWaited)
}

// timeoutAsSeconds converts a span such as 2h. Anything else is left for the action to judge.
func timeoutAsSeconds(_ *cobra.Command, in input) error {
	span, err := handoff.ParseSpan(in.text("timeout_seconds"))
	if errors.Is(err, handoff.ErrAmbiguousSpan) {
		return usage("--timeout %w", err)
	}
	if err == nil {
		in.setText("timeout_seconds", strconv.Itoa(int(math.Ceil(span.Seconds()))))
	}
	return nil
}

// getHandoff returns the handoff that a command's arguments name.
func (a *app) getHandoff(ctx context.Context, in input) (tracking.Details, error) {
	return call[tracking.Details](ctx, a, "get_handoff", input{"handoff_id": in["handoff_id"]})
}

func (a *app) messageCommand() *cobra.Command {
	var sent bool
	s := spec{capability: "record_message", args: "REF", positions: positionID}
	cmd := a.customCommand(s, func(ctx context.Context, req action.Request, in input) error {
		switch {
		case sent:
			return callAndShow(ctx, a, req, in, showUpdated)
		case in.has("text"):
			return usage("--text goes with --sent")
		}
		return callAndShow(ctx, a, a.request("get_message"), in, showMessage)
	})
	cmd.Use = "message REF"
	cmd.Short = tracking.GetMessage.Title
	cmd.Long = tracking.GetMessage.Purpose
	cmd.Flags().BoolVar(&sent, "sent", false, "Record that you have sent it")
	return cmd
}

// showMessage keeps all but the text off stdout, which may be on its way into a mail.
func showMessage(p *screen.Page, m handoff.Message) {
	if m.Purpose == handoff.NothingToSend {
		fmt.Fprintln(os.Stderr, screen.Clean(m.Reason))
		return
	}
	fmt.Fprintf(os.Stderr, "Send this to %s, then run `handoffd message %s --sent`.\n\n",
		cmp.Or(m.Contact, "ConnexAgents"), m.Ref)
	for line := range strings.SplitSeq(string(m.Text), "\n") {
		p.Line("%s", line)
	}
}

const (
	// maxEvidenceIntro bounds each of the person's own words and the command line, to leave room for the output.
	maxEvidenceIntro = 1000
	// maskingRoom is kept free because the action masks once more, and "***" can be longer than what it hides.
	maskingRoom = 200
)

func (a *app) checkCommand() *cobra.Command {
	var failedFlag, replayFailed bool
	prepare := func(cmd *cobra.Command, in input) error {
		program := afterDash(cmd)
		if countTrue(in.has("passed"), failedFlag, len(program) > 0) != 1 {
			return usage("give one of --passed, --failed and -- COMMAND")
		}
		if failedFlag {
			in.setBool("passed", false)
		}
		if len(program) == 0 || !in.has("criterion") { // a missing one is reported next
			return nil
		}
		if err := a.replay(cmd.Context(), program, in); err != nil {
			return err
		}
		replayFailed = !in.isTrue("passed")
		return nil
	}
	cmd := command(a, spec{
		capability: "record_check",
		args:       "REF [-- COMMAND]",
		positions:  positionID,
		example: "  handoffd check h12 --criterion 1 -- curl -fsS https://shop.example/orders\n" +
			"  handoffd check h12 --criterion 2 --failed --evidence 'still 401'",
		prepare: prepare,
	}, showChecked)
	cmd.Long = "Record whether one acceptance criterion passed. With a command, run it: exit status 0 is a pass,\n" +
		"and the masked end of its output is the evidence. If the command fails, so does check."
	cmd.Flags().BoolVar(&failedFlag, "failed", false, "The criterion did not hold")
	cmd.PostRunE = func(*cobra.Command, []string) error {
		if replayFailed {
			return errAlreadyShown
		}
		return nil
	}
	return cmd
}

func afterDash(cmd *cobra.Command) []string {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		return nil
	}
	return cmd.Flags().Args()[dash:]
}

func countTrue(conditions ...bool) int {
	count := 0
	for _, holds := range conditions {
		if holds {
			count++
		}
	}
	return count
}

// replay runs the program and puts its outcome into in. It first makes sure that
// the check can be recorded, since the program may have effects of its own.
func (a *app) replay(ctx context.Context, program []string, in input) error {
	h, err := a.getHandoff(ctx, in)
	if err != nil {
		return err
	}
	criterion, _ := strconv.Atoi(strings.TrimSpace(in.text("criterion"))) // Checkable refuses 0
	if err := tracking.Checkable(h.Handoff, criterion); err != nil {
		return err
	}
	child := exec.CommandContext(ctx, program[0], program[1:]...)
	child.Stdin = os.Stdin
	output, err := poller.Capture(child)
	if child.ProcessState == nil || ctx.Err() != nil {
		return fmt.Errorf("the replay did not run to its end, so nothing was recorded: %w", errors.Join(err, ctx.Err()))
	}
	commandLine := rawjson.Cut(a.masker.Text(quoteWords(program)), maxEvidenceIntro)
	intro := "$ " + commandLine + "\n" + child.ProcessState.String() + "\n"
	if in.has("evidence") {
		intro = rawjson.Cut(a.masker.Text(in.text("evidence")), maxEvidenceIntro) + "\n" + intro
	}
	room := tracking.MaxEvidence - maskingRoom - utf8.RuneCountInString(intro)
	in.setText("evidence", intro+output.End(room, a.masker.Text))
	in.setBool("passed", child.ProcessState.Success())
	return nil
}

// quoteWords shows where each word of a command begins and ends. It is for reading, not for a shell.
func quoteWords(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"$&;|<>*?") {
			quoted[i] = "'" + word + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func showChecked(p *screen.Page, c tracking.Checked) {
	p.Line("%s criterion %s: %s", c.Ref, c.Check.Criterion, checkOutcome(c.Check))
	p.Field("", c.Check.Evidence)
	p.Field("note", engine.InCommands(c.Note))
	p.Line("%s. %s", c.Standing.Headline, nextStep(c.Standing))
}

func passedOrFailed(ok bool) string {
	if ok {
		return "passed"
	}
	return "FAILED"
}
