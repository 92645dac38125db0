package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"handoffd/internal/action"
	"handoffd/internal/engine"
	"handoffd/internal/errcode"
)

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
