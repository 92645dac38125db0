package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/engine"
	"handoffd/internal/rawjson"
)

// hookInputWait bounds the wait for a host that leaves the hook's input open.
const hookInputWait = time.Second

func (a *app) briefCommand() *cobra.Command {
	var format, server string
	cmd := &cobra.Command{
		Use:   "brief",
		Short: "Tell a new conversation what needs attention in this project",
		Long: "Print what needs attention in this project, for a host's start-of-conversation hook.\n" +
			"With nothing open, or if anything is amiss, it prints nothing and succeeds; `handoffd doctor` says why.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			encode, known := briefFormats[strings.ToLower(strings.TrimSpace(format))]
			if !known {
				return usageWithHelp(cmd, "--format must be text, json or copilot")
			}
			if a.json && !cmd.Flags().Changed("format") {
				return a.printBrief(cmd.Context(), briefAsJSON, server)
			}
			_ = a.printBrief(cmd.Context(), encode, server) // a hook that fails would trouble every conversation
			return nil
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "the `FORM` that the host reads: text, json (or gemini) or copilot")
	addServerFlag(cmd, &server)
	return cmd
}

func addServerFlag(cmd *cobra.Command, server *string) {
	cmd.Flags().StringVar(server, "server", "", "in a host with several agents, the `NAME` of this one's MCP server")
}

// onServer tells the agent whose tools to call, if there is a choice.
func onServer(text, server string) string {
	if server == "" {
		return text
	}
	return fmt.Sprintf("On the MCP server %q: %s", server, text) // Codex takes a leading bracket for JSON
}

func briefAsJSON(text string) ([]byte, error) {
	return rawjson.Marshal(map[string]string{"text": text})
}

// A briefFormat wraps the text as one host wants it.
type briefFormat func(text string) ([]byte, error)

var briefFormats = map[string]briefFormat{
	"text": func(text string) ([]byte, error) { return []byte(text), nil },
	"copilot": func(text string) ([]byte, error) {
		return rawjson.Marshal(map[string]string{"additionalContext": text})
	},
	"json":   asHookOutput,
	"gemini": asHookOutput,
}

// asHookOutput is the form that Claude Code, Codex and Gemini CLI all take.
func asHookOutput(text string) ([]byte, error) {
	output := map[string]string{"hookEventName": "SessionStart", "additionalContext": text}
	return rawjson.Marshal(map[string]map[string]string{"hookSpecificOutput": output})
}

// agentHere is the agent that works in the current directory. It is never a person, who would see every account.
func agentHere() action.Caller {
	return action.Caller{Actor: username(), Via: audit.ViaCLI, Place: config.PlaceOf(".")}
}

func (a *app) printBrief(ctx context.Context, encode briefFormat, server string) error {
	thread := codexThread(ctx) // first, since a host that cannot write the hook's input fails it
	if err := a.open(); err != nil {
		return err
	}
	caller := agentHere()
	text, agentsTurn, err := a.engine.Brief(ctx, caller)
	if err != nil {
		return err
	}
	if text == "" {
		return a.printEmptyBrief(encode)
	}
	output, err := encode(onServer(text, server))
	if err != nil {
		return err
	}
	if _, err := fmt.Printf("%s\n", output); err != nil {
		return err
	}
	if isTerminal(os.Stdout) {
		return nil // a person has had a look, and no agent was told
	}
	a.engine.MarkTold(caller, agentsTurn)
	if thread == "" {
		return nil
	}
	return a.engine.OfferThread(caller, thread)
}

// printEmptyBrief is silent for a hook, but a program that asks for JSON always gets a value.
func (a *app) printEmptyBrief(encode briefFormat) error {
	if !a.json {
		return nil
	}
	return printJSON(func() ([]byte, error) { return encode("") })
}

// codexThread returns the conversation that the hook's input names, if that comes from Codex.
func codexThread(ctx context.Context) engine.Thread {
	if atTerminal() {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, hookInputWait)
	defer cancel()
	input, err := readStdin(ctx)
	if err != nil {
		return ""
	}
	return engine.HookThread(input)
}

func (a *app) wakeCommand() *cobra.Command {
	var onlyIn, server string
	cmd := &cobra.Command{
		Use:   "wake",
		Short: "Print a line whenever it becomes the agent's turn in this project",
		Long: "Print a line whenever it becomes the agent's turn on a need of this project, for a host to pass on.\n" +
			"Each piece of news goes to one conversation. It ends when the program that started it does.\n" +
			"It polls nothing itself: a daemon or an MCP server must be watching.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.wake(cmd.Context(), onlyIn, server) },
	}
	cmd.Flags().StringVar(&onlyIn, "only-in", "", "print nothing unless started in the project of `FOLDER`")
	addServerFlag(cmd, &server)
	return cmd
}

func (a *app) wake(ctx context.Context, onlyIn, server string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // a line that nobody reads must be given back
	hostGone := watchHost()
	go func() {
		<-hostGone
		stop()
	}()
	err := a.printNews(ctx, onlyIn, server)
	if ctx.Err() != nil {
		return nil
	}
	if isTerminal(os.Stdout) {
		return err
	}
	// Claude Code starts a turn when a monitor ends, which every conversation would pay for.
	a.printError("", err)
	<-ctx.Done()
	return errAlreadyShown
}

// printNews returns only with the reason why it cannot go on.
func (a *app) printNews(ctx context.Context, onlyIn, server string) error {
	if err := a.open(); err != nil {
		return err
	}
	caller := agentHere()
	if onlyIn != "" {
		folder, err := filepath.Abs(onlyIn)
		if err != nil {
			return err
		}
		if config.PlaceOf(folder).Project != caller.Project {
			return fmt.Errorf("waking is only for the project of %s", folder)
		}
	}
	if !a.engine.Wakes(caller) {
		return errors.New("waking is off, by `wake = false` or by the risk of get_next_actions under [risk]")
	}
	return a.engine.Wake(ctx, caller, func(ctx context.Context, line string) error {
		return printLine(ctx, onServer(line, server))
	})
}

func printLine(ctx context.Context, line string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := fmt.Println(line)
	return err
}
