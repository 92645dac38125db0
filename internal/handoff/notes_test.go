package handoff_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/testkit/property"
)

func TestANoteIsStoredWhole(t *testing.T) {
	for _, c := range []struct {
		added []string
		want  string
	}{
		{[]string{"Still 401", "Works now", "Still 401"}, "Still 401\n\nWorks now\n\nStill 401"},
		{[]string{"make smoke", "Do NOT run this:\nmake smoke"}, "make smoke\n\nDo NOT run this:\nmake smoke"},
		{[]string{"Do NOT run this:\nmake smoke", "make smoke"}, "Do NOT run this:\nmake smoke\n\nmake smoke"},
		{[]string{"One\n\nTwo", "Two"}, "One\n\nTwo\n\nTwo"},
		{[]string{"One", "Two", "Two", "Two\n", " "}, "One\n\nTwo"},
		{[]string{"One", "Two", "One\n\nTwo\nThree"}, "One\n\nTwo\nThree"},
		{[]string{"Retry 1", "Retry 10"}, "Retry 1\n\nRetry 10"},
	} {
		var notes handoff.Notes
		for _, more := range c.added {
			notes, _ = notes.With(more)
		}
		if string(notes.Text) != c.want {
			t.Errorf("%q gave %q, want %q", c.added, notes.Text, c.want)
		}
	}
}

func TestAddingANoteLosesNoText(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var notes handoff.Notes
		for _, more := range rapid.SliceOf(rapid.StringMatching(`[aé \n]{0,5}`)).Draw(t, "additions") {
			before := notes
			notes, _ = notes.With(more)
			for _, text := range []string{string(before.Text), more} {
				if !strings.Contains(string(notes.Text), strings.TrimSpace(text)) {
					t.Fatalf("%q and %q gave %q", before.Text, more, notes.Text)
				}
			}
			if again, _ := notes.With(more); again.Text != notes.Text {
				t.Fatalf("sending %q twice gave %q", more, again.Text)
			}
		}
	})
}

func TestNotesThatDoNotFitChangeNothing(t *testing.T) {
	full := handoff.Notes{Text: null.Text(strings.Repeat("é", handoff.MaxNotes))}
	if notes, fits := full.With("more"); fits || notes != full {
		t.Fatalf("fits: %t, with %d bytes", fits, len(notes.Text))
	}
}
