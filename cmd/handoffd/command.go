package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/rawjson"
	"handoffd/internal/schema"
	"handoffd/internal/screen"
)

// A spec says how a capability appears on the command line. Its flags come from
// the input schema and their values go to the action as text, to be decoded and
// judged there like any other caller's.
type spec struct {
	capability string
	args       string            // the positional arguments in the usage line: "REF", "[REF]" or "WORDS..."
	positions  []string          // the input fields that they fill
	flags      map[string]string // shorter names, by input field; "-" for no flag
	example    string
	// prepare may change the arguments, or ask the person something, before the call.
	prepare func(*cobra.Command, input) error
	// retry may change the arguments after a failure, and reports whether to call again.
	retry func(context.Context, *errcode.Error, input) bool
}

// An input is a call's arguments: for each field a string, or a list of them.
type input map[string]any

var positionID = []string{"handoff_id"}

// command makes the command for a capability whose result show prints.
func command[Out any](a *app, s spec, show func(*screen.Page, Out)) *cobra.Command {
	c := action.Lookup(s.capability)
	words := strings.Fields(c.Command)
	cmd := &cobra.Command{
		Use: strings.TrimSpace(words[len(words)-1] + " " + s.args), Short: c.Title, Long: c.Purpose, Example: s.example,
		Args: s.checkArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	if slices.Contains(s.positions, "handoff_id") {
		cmd.ValidArgsFunction = a.completeRef
	}
	s.addFlags(cmd.Flags(), c.Input())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in, err := s.input(cmd, c.Input(), args)
		if err != nil {
			return err
		}
		if err := a.open(); err != nil {
			return err
		}
		if s.prepare != nil {
			if err := s.prepare(cmd, in); err != nil {
				return err
			}
		}
		for _, field := range c.Input().Required {
			if in[field] == nil {
				return usage("--%s is required\nSee `%s --help`.", s.flag(field), cmd.CommandPath())
			}
		}
		for {
			err := respond(cmd.Context(), a, c.Name, in, show)
			failure, failed := errors.AsType[*errcode.Error](err)
			if !failed || s.retry == nil || a.json || !s.retry(cmd.Context(), failure, in) {
				return err
			}
		}
	}
	return cmd
}

// ownRun makes the command for s, but leaves the call and the printing to run.
func (a *app) ownRun(s spec, run func(context.Context, action.Request, input) error) *cobra.Command {
	cmd := command[struct{}](a, s, nil)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.open(); err != nil {
			return err
		}
		in, err := s.input(cmd, action.Lookup(s.capability).Input(), args)
		if err != nil {
			return err
		}
		return run(cmd.Context(), a.request(s.capability), in)
	}
	return cmd
}

// A failer is a result that is printed, and yet makes the command fail.
type failer interface{ Failed() bool }

func respond[Out any](ctx context.Context, a *app, capability string, in input, show func(*screen.Page, Out)) (err error) {
	req := a.request(capability)
	if req.Args, err = rawjson.Marshal(in); err != nil {
		return err
	}
	result, failure := a.engine.Run(ctx, req)
	if failure != nil {
		return failure
	}
	if err := printResult(a, result.Value.(Out), result.JSON, show); err != nil {
		return err
	}
	if f, ok := result.Value.(failer); ok && f.Failed() {
		return exit{status: 1}
	}
	return nil
}

func printResult[Out any](a *app, out Out, encode func() ([]byte, error), show func(*screen.Page, Out)) error {
	if a.json {
		text, err := encode()
		if err == nil {
			_, err = fmt.Println(screen.JSON(text))
		}
		return err
	}
	page := screen.New(os.Stdout)
	show(page, out)
	return page.Flush()
}

// printValue is printResult for what no capability returned.
func printValue[Out any](a *app, out Out, show func(*screen.Page, Out)) error {
	return printResult(a, out, func() ([]byte, error) { return rawjson.Marshal(out) }, show)
}

func (s spec) flag(field string) string {
	return cmp.Or(s.flags[field], strings.ReplaceAll(field, "_", "-"))
}

func (s spec) addFlags(flags *pflag.FlagSet, schema *schema.Schema) {
	// The tool's own name for an argument works as a flag too.
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(s.flag(strings.ReplaceAll(name, "-", "_")))
	})
	flags.SortFlags = false
	for _, field := range schema.Order {
		property, name := schema.Properties[field], s.flag(field)
		help := strings.TrimSpace(property.Description + " " + strings.Join(property.Enum, ", "))
		switch {
		case name == "-" || slices.Contains(s.positions, field):
		case property.Type == "boolean":
			flags.Bool(name, false, help)
		case property.Type == "array":
			flags.StringArray(name, nil, help+" (repeat the flag for each; - reads one a line from stdin)")
		default:
			flags.Var(&once{}, name, help)
		}
	}
}

// once is a string flag that refuses a second value, which would silently replace the first.
type once struct {
	value string
	given bool
}

func (o *once) String() string { return o.value }
func (o *once) Type() string   { return "string" }

func (o *once) Set(value string) error {
	if o.given {
		return errors.New("it takes one value, and was given twice")
	}
	*o = once{value, true}
	return nil
}

// own returns the arguments that are the command's, not those of a program that it is to run.
func (s spec) own(cmd *cobra.Command, args []string) []string {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 && strings.Contains(s.args, "-- ") {
		return args[:dash]
	}
	return args
}

func (s spec) checkArgs(cmd *cobra.Command, args []string) error {
	n := len(s.own(cmd, args))
	if n > len(s.positions) && !strings.HasSuffix(s.args, "...") || n < len(s.positions) && !strings.HasPrefix(s.args, "[") {
		return fmt.Errorf("usage: %s", cmd.UseLine())
	}
	return nil
}

func (s spec) input(cmd *cobra.Command, schema *schema.Schema, args []string) (input, error) {
	in := input{}
	if args = s.own(cmd, args); len(args) > len(s.positions) {
		args = []string{strings.Join(args, " ")}
	}
	for i, arg := range args {
		in[s.positions[i]] = arg
	}
	for _, field := range schema.Order {
		if flag := cmd.Flags().Lookup(s.flag(field)); flag == nil || !flag.Changed {
			continue
		} else if list, ok := flag.Value.(pflag.SliceValue); ok {
			in[field] = list.GetSlice()
		} else {
			in[field] = flag.Value.String()
		}
	}
	return in, s.fillFromStdin(cmd.Context(), in, schema.Order)
}

func (a *app) completeRef(cmd *cobra.Command, args []string, _ string) (refs []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		page, _ := call[action.Page](cmd.Context(), a, "list_handoffs", action.Paging{Limit: 100})
		for _, h := range page.Handoffs {
			refs = append(refs, cobra.CompletionWithDesc(h.Ref, screen.Fit(string(h.Summary), 60)))
		}
	}
	return refs, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// parent makes a command that only has subcommands.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: needsSubcommand}
	cmd.AddCommand(children...)
	return cmd
}

func needsSubcommand(cmd *cobra.Command, _ []string) error {
	return usage("%s needs a subcommand\nSee `%s --help`.", cmd.Name(), cmd.CommandPath())
}
