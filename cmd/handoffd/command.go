package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/engine"
	"handoffd/internal/errcode"
	"handoffd/internal/rawjson"
	"handoffd/internal/screen"
	"handoffd/internal/tracking"
)

// command makes the command for a capability whose result show prints.
func command[Out any](a *app, s spec, show func(*screen.Page, Out)) *cobra.Command {
	return a.customCommand(s, func(ctx context.Context, req action.Request, in input) error {
		return callAndShow(ctx, a, req, in, show)
	})
}

// A runner makes a command's call and prints the result.
type runner func(context.Context, action.Request, input) error

// customCommand makes the command for a capability, but leaves the call and the printing to run.
func (a *app) customCommand(s spec, run runner) *cobra.Command {
	c := engine.Catalogue.Lookup(s.capability)
	words := strings.Fields(c.Command)
	cmd := &cobra.Command{
		Use:               strings.TrimSpace(words[len(words)-1] + " " + s.args),
		Short:             c.Title,
		Long:              c.Purpose,
		Example:           s.example,
		Args:              s.checkArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := a.gatherInput(cmd, s, args)
			if err != nil {
				return err
			}
			for {
				err := run(cmd.Context(), a.request(s.capability), in)
				if !a.shouldRetry(cmd.Context(), s, err, in) {
					return err
				}
			}
		},
	}
	if slices.Contains(s.positions, "handoff_id") {
		cmd.ValidArgsFunction = a.completeRef
	}
	s.addFlags(cmd.Flags())
	return cmd
}

// gatherInput returns the arguments of the call, and opens the app for it.
func (a *app) gatherInput(cmd *cobra.Command, s spec, args []string) (input, error) {
	in := s.parse(cmd, args)
	if err := s.fillFromStdin(cmd.Context(), in); err != nil {
		return nil, err
	}
	if err := a.open(); err != nil {
		return nil, err
	}
	if s.prepare != nil {
		if err := s.prepare(cmd, in); err != nil {
			return nil, err
		}
	}
	for _, field := range s.schema().Required {
		if !in.has(field) {
			return nil, usageWithHelp(cmd, "--"+s.flag(field)+" is required")
		}
	}
	return in, nil
}

func (a *app) shouldRetry(ctx context.Context, s spec, err error, in input) bool {
	failure, failed := errors.AsType[*errcode.Error](err)
	if !failed || s.retry == nil || a.json {
		return false
	}
	return s.retry(ctx, failure, in)
}

// call runs a capability on behalf of the command, for its typed result.
func call[Out any](ctx context.Context, a *app, capability string, in any) (out Out, err error) {
	if err := a.open(); err != nil {
		return out, err
	}
	req := a.request(capability)
	req.Hidden = true
	return action.Do[Out](ctx, a.engine.Path, req, in)
}

func callAndShow[Out any](
	ctx context.Context, a *app, req action.Request, in input, show func(*screen.Page, Out),
) error {
	args, err := rawjson.Marshal(in)
	if err != nil {
		return err
	}
	req.Args = args
	req.AsJSON = a.json
	result, failure := a.engine.Run(ctx, req)
	if failure != nil {
		return failure
	}
	return printResult(a, result.Value.(Out), result.JSON, show)
}

func (a *app) completeRef(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	if len(args) > 0 {
		return nil, directive
	}
	page, _ := call[tracking.Page](cmd.Context(), a, "list_handoffs", action.Paging{Limit: 100})
	var refs []cobra.Completion
	for _, h := range page.Handoffs {
		refs = append(refs, cobra.CompletionWithDesc(h.Ref, screen.Fit(h.Summary, 60)))
	}
	return refs, directive
}
