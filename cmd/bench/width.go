package main

import (
	"context"
	"errors"
	"fmt"
	"io"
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

// width prints how the milliseconds of each group grow with the database.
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
	all, err := groups()
	if err != nil {
		return err
	}
	fmt.Fprintln(table, "| Work | 100 handoffs | 10,000 | 100,000 |\n|---|---:|---:|---:|")
	var failures []error // one row's failure does not stop the rest
	for _, g := range all {
		if !strings.Contains(g.label, o.only) {
			continue
		}
		ms, err := g.slowest(ctx, sites, progress)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		fmt.Fprintf(table, "| %s | %.0f | %.0f | %.0f |\n", g.label, ms[0], ms[1], ms[2])
	}
	if o.only == "" || o.only == "watcher" {
		failures = append(failures, measureWatcher(ctx, sites[len(sites)-1], table))
	}
	return errors.Join(failures...)
}

// slowest returns, for each site, the median of the probe that is slowest there.
func (g group) slowest(ctx context.Context, sites []*site, progress io.Writer) ([]float64, error) {
	slowest := make([]float64, len(sites))
	for _, p := range g.probes {
		ms, err := p.medians(ctx, sites)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		fmt.Fprintf(progress, "%.2f ms: %s\n", ms, p.name)
		for i := range slowest {
			slowest[i] = max(slowest[i], ms[i])
		}
	}
	return slowest, nil
}

// medians times the sites in turn, so that the machine's drift touches all alike.
func (p probe) medians(ctx context.Context, sites []*site) ([]float64, error) {
	samples := make([][]float64, len(sites))
	rounds := maxProbeRounds
	if p.files {
		rounds = seed.Room
	}
	began := time.Now()
	for round := range rounds {
		if round >= minProbeRounds && time.Since(began) > time.Second {
			break
		}
		for i, s := range sites {
			ms, err := p.time(ctx, s)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], ms)
		}
	}
	return medianOfEach(samples), nil
}
