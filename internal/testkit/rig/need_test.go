package rig_test

import (
	"testing"

	"handoffd/internal/handoff"
	"handoffd/internal/testkit/rig"
)

func TestSampleNeedsShareNoWord(t *testing.T) {
	var earlier []handoff.Words
	for n := range 1000 {
		text := handoff.Analyse(rig.Need(n)["gap_summary"].(string))
		for m, other := range earlier {
			if !text.Unrelated(other) {
				t.Fatalf("needs %d and %d share a word", m, n)
			}
		}
		earlier = append(earlier, text)
	}
}
