package handoff_test

import (
	"slices"
	"strings"
	"testing"

	"handoffd/internal/handoff"
)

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
