package rig_test

import (
	"testing"

	"handoffd/internal/similar"
	"handoffd/internal/testkit/rig"
)

func TestSampleNeedsShareNoWord(t *testing.T) {
	var earlier []similar.Text
	for n := range 1000 {
		text := similar.Analyse(rig.Need(n)["gap_summary"].(string))
		for m, other := range earlier {
			if !text.Unrelated(other) {
				t.Fatalf("needs %d and %d share a word", m, n)
			}
		}
		earlier = append(earlier, text)
	}
}
