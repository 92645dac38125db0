// Bench measures handoffd over stdio, in turn with any other MCP server that has
// the same three tools, against a fake service on loopback.
//
//	go run ./cmd/bench [flags] [-- OTHER SERVER COMMAND...]
//	go run ./cmd/bench -width
//
// Every measurement gets a new process, home and fake. The other server must
// take the service's address from CONNEXAGENTS_API_URL.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"time"

	"handoffd/internal/testkit/rig"
)

type options struct {
	binary, only  string
	other         []string
	rounds, calls int
	budget        time.Duration
	width         bool
	seed          uint64
}

func main() {
	var o options
	flag.StringVar(&o.binary, "binary", "", "a handoffd binary to measure (default: build one)")
	flag.StringVar(&o.only, "only", "", "rows to measure, with commas: "+strings.Join(names(), ", "))
	flag.IntVar(&o.rounds, "rounds", 3, "turns that each server gets at each row")
	flag.IntVar(&o.calls, "calls", 5000, "most calls in a turn, after as many to warm up")
	flag.DurationVar(&o.budget, "time", 4*time.Second, "longest turn, after as long to warm up")
	flag.BoolVar(&o.width, "width", false, "instead, time every tool, resource, command and query at three sizes; -only then matches part of a name")
	flag.Uint64Var(&o.seed, "seed", uint64(time.Now().Unix()), "of the data for -width (default: new data each run)")
	flag.Parse()
	o.other = flag.Args()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, table, progress io.Writer) error {
	if o.rounds < 1 || o.calls < 1 || o.budget <= 0 {
		return errors.New("-rounds, -calls and -time must be above zero")
	}
	dir, err := os.MkdirTemp("", "handoffd-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if o.binary == "" {
		if o.binary, err = rig.Build(dir, false); err != nil {
			return err
		}
	}
	if o.width {
		return width(ctx, o, dir, table, progress)
	}
	picked, err := pick(o.only)
	if err != nil {
		return err
	}
	commands := [][]string{{o.binary, "mcp"}}
	if len(o.other) > 0 {
		commands = append(commands, o.other)
	}
	medians := make([][]float64, len(picked))
	for i, r := range picked {
		fmt.Fprintln(progress, "measuring", r.name)
		if medians[i], err = compare(ctx, o, r, commands, dir); err != nil {
			return err
		}
	}
	report(table, o, picked, medians)
	return nil
}

func pick(only string) (picked []row, err error) {
	wanted := strings.Fields(strings.ToLower(strings.ReplaceAll(only, ",", " ")))
	for _, name := range wanted {
		if !slices.Contains(names(), name) {
			return nil, fmt.Errorf("-only: no row %q here; choose from %s", name, strings.Join(names(), ", "))
		}
	}
	return slices.DeleteFunc(rows(), func(r row) bool { return len(wanted) > 0 && !slices.Contains(wanted, r.name) }), nil
}

// compare returns each command's median. They take turns, and turns at going
// first, so that a machine's drift touches both alike.
func compare(ctx context.Context, o options, r row, commands [][]string, dir string) (medians []float64, err error) {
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
	for _, s := range samples {
		medians = append(medians, median(s))
	}
	return medians, nil
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func report(w io.Writer, o options, picked []row, medians [][]float64) {
	header, note := "| Work | handoffd |\n|---|---:|", ""
	if len(o.other) > 0 {
		header, note = "| Work | handoffd | Other | Ratio |\n|---|---:|---:|---:|", " A ratio above 1 favours handoffd."
	}
	fmt.Fprintln(w, header)
	for i, r := range picked {
		m := medians[i]
		fmt.Fprintf(w, "| %s | %s |", r.label, r.unit.format(m[0]))
		if len(m) > 1 {
			fmt.Fprintf(w, " %s | %.2fx |", r.unit.format(m[1]), r.unit.ratio(m[0], m[1]))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "\nMedians of %d rounds on %s/%s with %d CPUs, `rate_limit` off.%s\n",
		o.rounds, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), note)
}
