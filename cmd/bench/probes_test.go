package main

import (
	"testing"

	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestEveryProbeSucceedsOnTheSmallestHistory(t *testing.T) {
	testenv.Program(t, "sqlite3")
	t.Chdir("../..")
	all, err := groups()
	if err != nil {
		t.Fatal(err)
	}
	s, err := newSite(t.Context(), options{binary: rig.Binary(t), seed: 1}, sizes[0], t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.api.Close()
	defer s.stop()
	for _, g := range all {
		if len(g.probes) == 0 {
			t.Errorf("%s has no probe", g.label)
		}
		for _, p := range g.probes {
			if _, err := p.time(t.Context(), s); err != nil {
				t.Errorf("%s: %v", p.name, err)
			}
		}
	}
}
