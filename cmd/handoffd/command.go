package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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
			refs := strings.Fields(strings.ReplaceAll(in.text("handoff_id"), ",", " "))
			if s.args != severalRefs || len(refs) < 2 {
				return a.runWithRetries(cmd.Context(), s, run, in)
			}
			var failed error
			for _, ref := range refs {
				in.setText("handoff_id", ref)
				if err := a.runWithRetries(cmd.Context(), s, run, in); err != nil {
					a.printError(ref+": ", err)
					failed = errAlreadyShown
				}
			}
			return failed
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

func (a *app) runWithRetries(ctx context.Context, s spec, run runner, in input) error {
	for {
		err := run(ctx, a.request(s.capability), in)
		failure, failed := errors.AsType[*errcode.Error](err)
		if !failed || s.retry == nil || a.json || !s.retry(ctx, failure, in) {
			return err
		}
	}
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

// noFlag, in a spec's flags, keeps a field off the command line.
const noFlag = "-"

// A spec says how a capability appears on the command line. Its flags come from
// the input schema and their values go to the action as text, to be decoded and
// judged there like any other caller's.
type spec struct {
	capability string
	args       string            // the positional arguments in the usage line: "REF", "[REF]" or "WORDS..."
	positions  []string          // the input fields that they fill
	flags      map[string]string // shorter names, by input field
	example    string
	// prepare may change the arguments, or ask the person something, before the call.
	prepare func(*cobra.Command, input) error
	// retry may change the arguments after a failure, and reports whether to call again.
	retry func(context.Context, *errcode.Error, input) bool
}

// severalRefs, as a spec's args, makes a call for each.
const severalRefs = "REF..."

var positionID = []string{"handoff_id"}

func (s spec) schema() *action.Schema { return engine.Catalogue.Lookup(s.capability).Input() }

// flag returns the name of a field's flag.
func (s spec) flag(field string) string {
	return cmp.Or(s.flags[field], strings.ReplaceAll(field, "_", "-"))
}

// flagFields returns the fields that have flags, in the schema's order.
func (s spec) flagFields() []string {
	return slices.DeleteFunc(slices.Clone(s.schema().Order), func(field string) bool {
		return s.flag(field) == noFlag || slices.Contains(s.positions, field)
	})
}

func (s spec) addFlags(flags *pflag.FlagSet) {
	// The tool's own name for an argument works as a flag too.
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(s.flag(strings.ReplaceAll(name, "-", "_")))
	})
	flags.SortFlags = false
	properties := s.schema().Properties
	for _, field := range s.flagFields() {
		property := properties[field]
		help := strings.TrimSpace(property.Description + " " + strings.Join(property.Enum, ", "))
		switch property.Type {
		case "boolean":
			flags.Bool(s.flag(field), false, help)
		case "array":
			flags.StringArray(s.flag(field), nil, help+" (repeat the flag for each; - reads one a line from stdin)")
		default:
			flags.Var(&singleValue{}, s.flag(field), help)
		}
	}
}

// A singleValue is a string flag that refuses a second value, which would silently replace the first.
type singleValue struct {
	value string
	given bool
}

func (v *singleValue) String() string { return v.value }
func (v *singleValue) Type() string   { return "string" }

func (v *singleValue) Set(value string) error {
	if v.given {
		return errors.New("it takes one value, and was given twice")
	}
	*v = singleValue{value: value, given: true}
	return nil
}

// ownArgs returns the arguments that are the command's, not those of a program that it is to run.
func (s spec) ownArgs(cmd *cobra.Command, args []string) []string {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 && strings.Contains(s.args, "-- ") {
		return args[:dash]
	}
	return args
}

func (s spec) checkArgs(cmd *cobra.Command, args []string) error {
	given := len(s.ownArgs(cmd, args))
	tooMany := given > len(s.positions) && !strings.Contains(s.args, "...")
	tooFew := given < len(s.positions) && !strings.HasPrefix(s.args, "[")
	if tooMany || tooFew {
		return fmt.Errorf("usage: %s", cmd.UseLine())
	}
	return nil
}

// parse returns the arguments and flags that were given.
func (s spec) parse(cmd *cobra.Command, args []string) input {
	args = s.ownArgs(cmd, args)
	if len(args) > len(s.positions) { // WORDS...
		args = []string{strings.Join(args, " ")}
	}
	in := input{}
	for i, arg := range args {
		in.setText(s.positions[i], arg)
	}
	for _, field := range s.flagFields() {
		flag := cmd.Flags().Lookup(s.flag(field))
		if !flag.Changed {
			continue
		}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			in.setList(field, list.GetSlice())
		} else {
			in.setText(field, flag.Value.String())
		}
	}
	return in
}

// An input is a call's arguments, by field, as they were typed. The action decodes and judges them.
type input map[string]argument

// An argument is a text, or a list of texts.
type argument struct {
	text   string
	items  []string
	isList bool
}

func (arg argument) MarshalJSON() ([]byte, error) {
	if !arg.isList {
		return rawjson.Marshal(arg.text)
	}
	if arg.items == nil {
		return []byte("[]"), nil // null would mean that it was not given
	}
	return rawjson.Marshal(arg.items)
}

func (in input) has(field string) bool {
	_, given := in[field]
	return given
}

func (in input) text(field string) string { return in[field].text }

// word returns a text in the form in which it is compared with a fixed set of words.
func (in input) word(field string) string { return strings.ToLower(strings.TrimSpace(in.text(field))) }

func (in input) isTrue(field string) bool { return in.text(field) == "true" }

func (in input) list(field string) []string { return in[field].items }

func (in input) setText(field, text string) { in[field] = argument{text: text} }

func (in input) setBool(field string, value bool) { in.setText(field, strconv.FormatBool(value)) }

func (in input) setList(field string, items []string) {
	in[field] = argument{items: items, isList: true}
}
