package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/config"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/seed"
)

const (
	minProbeRounds = 3
	maxProbeRounds = 101
)

var sizes = []int{100, 10_000, 100_000}

// A site is a home filled with a history of one size, and a server on it.
type site struct {
	*trial
	size     int
	env      []string
	database string
}

func newSite(ctx context.Context, o options, size int, dir string) (*site, error) {
	api, err := fakeapi.Start(fakeapi.Options{MaxOpen: fakeapi.Unlimited})
	if err != nil {
		return nil, err
	}
	agent := api.NewAgent()
	other := api.NewAgent()
	home := filepath.Join(dir, fmt.Sprint(size))
	s := &site{trial: &trial{options: o, api: api, agent: agent, stop: func() {}}, size: size}
	s.env = append(rig.Environ(home, api, agent),
		"HANDOFFD_RATE_LIMIT=0", "HANDOFFD_SCHEDULE=@every 1h", "HANDOFFD_MAX_AGE=24h")
	s.command = func() *exec.Cmd { return s.program(ctx, o.binary, "mcp") }
	for _, variable := range s.env {
		if home, ok := strings.CutPrefix(variable, "HANDOFFD_HOME="); ok {
			s.database = filepath.Join(home, "handoffd.db")
		}
	}
	history, err := seed.Fill(filepath.Dir(s.database), seed.Options{
		Seed:     o.seed,
		Handoffs: size,
		Open:     seed.OpenAmong(size),
		Events:   10 * size,
		Busy:     size,
		Identities: []config.Identity{
			{URL: api.URL(), Key: agent.Key, AgentID: agent.ID},
			{URL: api.URL(), Key: other.Key, AgentID: other.ID},
		},
	})
	if err != nil {
		return nil, err
	}
	api.Add(agent, history.OpenIDs...)
	api.SetProposals(agent, fakeapi.SampleProposal(), fakeapi.SampleProposal())
	return s, s.start()
}

func (s *site) program(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = s.env
	return cmd
}

// width prints how the time of each probe grows with the database.
func width(ctx context.Context, o options, dir string, table, progress io.Writer) error {
	var sites []*site
	for _, size := range sizes {
		fmt.Fprintln(progress, "filling a database with", size, "handoffs")
		s, err := newSite(ctx, o, size, dir)
		if err != nil {
			return err
		}
		defer s.api.Close()
		defer func() { s.stop() }()
		sites = append(sites, s)
	}
	all, err := probes()
	if err != nil {
		return err
	}
	fmt.Fprintln(table, "| Work (median ms) | 100 handoffs | 10,000 | 100,000 | Growth |\n|---|---:|---:|---:|---:|")
	var failures []error // one probe's failure does not stop the rest
	for _, p := range all {
		if !strings.Contains(p.name, o.only) {
			continue
		}
		ms, err := p.medians(ctx, sites)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", p.name, err))
			continue
		}
		fmt.Fprintf(table, "| %s | %.2f | %.2f | %.2f | %.1fx |\n", p.name, ms[0], ms[1], ms[2], ms[2]/ms[1])
	}
	if o.only == "" || o.only == "watcher" {
		failures = append(failures, measureWatcher(ctx, sites[len(sites)-1], table))
	}
	return errors.Join(failures...)
}

// medians times the sites in turn, so that the machine's drift touches all alike.
func (p probe) medians(ctx context.Context, sites []*site) ([]float64, error) {
	samples := make([][]float64, len(sites))
	began := time.Now()
	for round := range maxProbeRounds {
		if round >= minProbeRounds && time.Since(began) > time.Second {
			break
		}
		for i, s := range sites {
			start := time.Now()
			if err := p.run(ctx, s); err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], millisSince(start))
		}
	}
	return medianOfEach(samples), nil
}

// cookbook returns the queries in docs/sql.md.
func cookbook() ([]string, error) {
	doc, err := os.ReadFile(filepath.Join("docs", "sql.md"))
	if err != nil {
		return nil, fmt.Errorf("run this from the repository's root: %w", err)
	}
	_, recipes, _ := strings.Cut(string(doc), "## Cookbook")
	queries := strings.Split(recipes, "```sql")[1:]
	for i := range queries {
		queries[i], _, _ = strings.Cut(queries[i], "```")
	}
	return queries, nil
}
