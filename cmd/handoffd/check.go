package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/hook"
	"handoffd/internal/rawjson"
	"handoffd/internal/screen"
)

func (a *app) checkCommand() *cobra.Command {
	var failed, replayFailed bool
	cmd := command(a, spec{
		capability: "record_check", args: "REF [-- COMMAND]", positions: positionID,
		example: "  handoffd check h12 --criterion 1 -- curl -fsS https://shop.example/orders\n" +
			"  handoffd check h12 --criterion 2 --failed --evidence 'still 401'",
		prepare: func(cmd *cobra.Command, in input) (err error) {
			var replay []string
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				replay = cmd.Flags().Args()[dash:]
			}
			switch given := in["passed"] != nil; {
			case given && failed, (given || failed) == (len(replay) > 0):
				return usage("give one of --passed, --failed and -- COMMAND")
			case failed:
				in["passed"] = "false"
			case !given && in["criterion"] != nil:
				err = a.replay(cmd, replay, in)
				replayFailed = in["passed"] == "false"
			}
			return err
		},
	}, showChecked)
	cmd.Long = "Record whether one acceptance criterion passed. With a command, run it: exit status 0 is a pass,\n" +
		"and the masked end of its output is the evidence. If the command fails, so does check."
	cmd.Flags().BoolVar(&failed, "failed", false, "The criterion did not hold")
	cmd.PostRunE = func(*cobra.Command, []string) error {
		if replayFailed {
			return exit{status: 1}
		}
		return nil
	}
	return cmd
}

// replay runs the command and puts its outcome into in. It first makes sure that
// the check can be recorded, since the command may have effects of its own.
func (a *app) replay(cmd *cobra.Command, command []string, in input) error {
	h, err := call[action.Details](cmd.Context(), a, "get_handoff", input{"handoff_id": in["handoff_id"]})
	if err != nil {
		return err
	}
	criterion, _ := strconv.Atoi(strings.TrimSpace(fmt.Sprint(in["criterion"])))
	if err := action.Checkable(h.Ref, h.Criteria, criterion); err != nil {
		return err
	}
	child := exec.CommandContext(cmd.Context(), command[0], command[1:]...)
	child.Stdin = os.Stdin
	output, err := hook.Capture(child)
	interrupted := cmd.Context().Err()
	if child.ProcessState == nil || interrupted != nil {
		return fmt.Errorf("the replay did not run to its end, so nothing was recorded: %w", errors.Join(err, interrupted))
	}
	words := make([]string, len(command))
	for i, word := range command {
		if words[i] = word; word == "" || strings.ContainsAny(word, " \t\n\"$&;|<>*?") {
			words[i] = "'" + word + "'"
		}
	}
	evidence := "$ " + rawjson.Cut(a.masker.Text(strings.Join(words, " ")), 1000) + "\n" + child.ProcessState.String() + "\n"
	if own, ok := in["evidence"].(string); ok {
		evidence = rawjson.Cut(a.masker.Text(own), 1000) + "\n" + evidence
	}
	const slack = 200 // the action masks once more, and "***" can be longer than what it hides
	in["evidence"] = evidence + output.End(action.MaxEvidence-slack-utf8.RuneCountInString(evidence), a.masker.Text)
	in["passed"] = strconv.FormatBool(child.ProcessState.Success())
	return nil
}

func showChecked(p *screen.Page, c action.Checked) {
	p.Line("%s criterion %s: %s", c.Ref, c.Check.Criterion, passed(c.Check.Passed))
	p.Field("", c.Check.Evidence)
	p.Field("note", c.Note)
	p.Line("%s", c.NextStep)
}

func passed(ok bool) string {
	if ok {
		return "passed"
	}
	return "FAILED"
}
