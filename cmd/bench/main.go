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
	"strings"
	"time"

	"handoffd/internal/testkit/rig"
)

type options struct {
	binary string
	other  []string // the other server's command
	only   string
	rounds int
	calls  int
	budget time.Duration
	width  bool
	seed   uint64
}

func main() {
	var o options
	flag.StringVar(&o.binary, "binary", "", "a handoffd binary to measure (default: build one)")
	flag.StringVar(&o.only, "only", "", "rows to measure, with commas: "+strings.Join(rowNames(), ", "))
	flag.IntVar(&o.rounds, "rounds", 3, "turns that each server gets at each row")
	flag.IntVar(&o.calls, "calls", 5000, "most calls in a turn, after as many to warm up")
	flag.DurationVar(&o.budget, "time", 4*time.Second, "longest turn, after as long to warm up")
	flag.BoolVar(&o.width, "width", false,
		"instead, time tools, resources, commands and queries at three sizes; -only then matches part of a row")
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
		o.binary, err = rig.Build(dir, false)
		if err != nil {
			return err
		}
	}
	if o.width {
		return width(ctx, o, dir, table, progress)
	}
	return race(ctx, o, dir, table, progress)
}
