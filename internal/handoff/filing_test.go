package handoff_test

import (
	"slices"
	"strings"
	"testing"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

func TestMaskedDigestDependsOnTheKeyAndTheSecretsOnly(t *testing.T) {
	first := handoff.MaskedDigest("key", []string{"aa", "bb"})
	for _, test := range []struct {
		key    string
		hashes []string
		same   bool
	}{
		{"key", []string{"bb", "aa"}, true},
		{"key", []string{"aa", "cc"}, false},
		{"key", []string{"aa"}, false},
		{"other", []string{"aa", "bb"}, false},
	} {
		if got := handoff.MaskedDigest(test.key, test.hashes); (got == first) != test.same {
			t.Errorf("%v: got %s beside %s", test, got, first)
		}
	}
	if got := handoff.MaskedDigest("key", nil); got != "" {
		t.Errorf("with nothing masked: got %s", got)
	}
}

func TestIDsAreSplitAsPeopleTypeThem(t *testing.T) {
	const id = "0b6f3c1e-7a52-4c1d-9e0a-5d2f8b7c4a13"
	for _, test := range []struct {
		items, want []string
		ok          bool
	}{
		{nil, nil, true},
		{[]string{" H1, h02\n", "h3 h4,"}, []string{"h1", "h2", "h3", "h4"}, true},
		{[]string{strings.ToUpper(id)}, []string{id}, true},
		{[]string{"h1", "all"}, nil, false},
		{[]string{"h0"}, nil, false},
	} {
		got, ok := handoff.SplitIDs(test.items)
		if ok != test.ok || !slices.Equal(got, test.want) {
			t.Errorf("%q: got %q, %v", test.items, got, ok)
		}
	}
}

func TestNotesThatDoNotFitChangeNothing(t *testing.T) {
	nearlyFull := null.Text(strings.Repeat("é", handoff.MaxNotes-3))
	overfull := nearlyFull + "\n\nmasked"
	for _, test := range []struct {
		name        string
		notes, want null.Text
		more        string
		fits        bool
	}{
		{name: "to the last character", notes: nearlyFull, more: "x", want: nearlyFull + "\n\nx", fits: true},
		{name: "one too many", notes: nearlyFull, more: "xy", want: nearlyFull},
		{name: "nothing new", notes: overfull, more: "masked", want: overfull, fits: true},
	} {
		got, fits := handoff.FitNotes(test.notes, test.more)
		if got != test.want || fits != test.fits {
			t.Errorf("%s: got %d bytes, %v", test.name, len(got), fits)
		}
	}
}
