package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
)

// race prints a table of handoffd against the other server, if there is one.
func race(ctx context.Context, o options, dir string, table, progress io.Writer) error {
	picked, err := pick(o.only)
	if err != nil {
		return err
	}
	commands := [][]string{{o.binary, "mcp"}}
	if len(o.other) > 0 {
		commands = append(commands, o.other)
	}
	var medians [][]float64
	for _, r := range picked {
		fmt.Fprintln(progress, "measuring", r.name)
		figures, err := compare(ctx, o, r, commands, dir)
		if err != nil {
			return err
		}
		medians = append(medians, figures)
	}
	report(table, o, picked, medians)
	return nil
}

// pick returns the rows that only names, or all if it names none.
func pick(only string) ([]row, error) {
	wanted := strings.Fields(strings.ToLower(strings.ReplaceAll(only, ",", " ")))
	if len(wanted) == 0 {
		return rows(), nil
	}
	for _, name := range wanted {
		if !slices.Contains(rowNames(), name) {
			return nil, fmt.Errorf("-only: no row %q here; choose from %s", name, strings.Join(rowNames(), ", "))
		}
	}
	return slices.DeleteFunc(rows(), func(r row) bool { return !slices.Contains(wanted, r.name) }), nil
}

// compare returns each command's median. They take turns, and turns at going
// first, so that a machine's drift touches both alike.
func compare(ctx context.Context, o options, r row, commands [][]string, dir string) ([]float64, error) {
	samples := make([][]float64, len(commands))
	for round := range o.rounds {
		for turn := range commands {
			i := (round + turn) % len(commands)
			value, err := measure(ctx, o, r, commands[i], dir)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", r.name, strings.Join(commands[i], " "), err)
			}
			samples[i] = append(samples[i], value)
		}
	}
	return medianOfEach(samples), nil
}

func report(w io.Writer, o options, picked []row, medians [][]float64) {
	compared := len(o.other) > 0
	if compared {
		fmt.Fprintln(w, "| Work | handoffd | Other | Ratio |\n|---|---:|---:|---:|")
	} else {
		fmt.Fprintln(w, "| Work | handoffd |\n|---|---:|")
	}
	for i, r := range picked {
		ours := medians[i][0]
		fmt.Fprintf(w, "| %s | %s |", r.label, r.unit.format(ours))
		if compared {
			other := medians[i][1]
			fmt.Fprintf(w, " %s | %.2fx |", r.unit.format(other), r.unit.ratio(ours, other))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "\nMedians of %d rounds on %s/%s with %d CPUs, `rate_limit` off.\n",
		o.rounds, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if compared {
		fmt.Fprintln(w, "A ratio above 1 favours handoffd.")
	}
}
