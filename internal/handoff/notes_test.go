package handoff_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"handoffd/internal/handoff"
	"handoffd/internal/testkit/property"
)

func TestAddNotes(t *testing.T) {
	for _, c := range [][3]string{ // the notes, what is added, the result
		{"", " first\n", " first\n"},
		{"first", " \n", "first"},
		{"first\n", "second\n", "first\n\nsecond"},
		{"the token broke", "ok", "the token broke\n\nok"},
		{"not ok", "ok", "not ok\n\nok"},
		{"a\nok\nb", " ok ", "a\nok\nb"},
		{"mine\ntheirs", "mine\nnew", "mine\ntheirs\n\nnew"},
		{"mine\n\ntheirs", "mine\n\nnew", "mine\n\ntheirs\n\nnew"},
		{"- a\n- b", "- b\n- c", "- a\n- b\n\n- c"},
		{"- a\n- b\n\n- c", "- a\n- b\n- c\n- d", "- a\n- b\n\n- c\n\n- d"},
		{"old", "new\nold", "old\n\nnew"},
		{"passed", "second try:\npassed", "passed\n\nsecond try:\npassed"},
		{"Steps:\n1. a", "Steps:\n1. b", "Steps:\n1. a\n\nSteps:\n1. b"},
		{"```\na\n```", "```\nb\n```", "```\na\n```\n\n```\nb\n```"},
		{"FAIL\n  got 1", "FAIL\n  got 2", "FAIL\n  got 1\n\nFAIL\n  got 2"},
	} {
		if got := handoff.AddNotes(c[0], c[1]); got != c[2] {
			t.Errorf("%q plus %q is %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestAddingNotesLosesNoLineAndIsIdempotent(t *testing.T) {
	text := rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "b", " a", "ab", "c:", "```"}), 0, 6)
	property.Check(t, func(t *rapid.T) {
		notes := strings.Join(text.Draw(t, "notes"), "\n")
		more := strings.Join(text.Draw(t, "more"), "\n")
		sum := handoff.AddNotes(notes, more)
		if !strings.HasPrefix(strings.TrimSpace(sum), strings.TrimSpace(notes)) {
			t.Fatalf("%q does not start with the old notes", sum)
		}
		for line := range strings.FieldsSeq(more) {
			if !strings.Contains(" "+strings.Join(strings.Fields(sum), " ")+" ", " "+line+" ") {
				t.Fatalf("%q lacks %q", sum, line)
			}
		}
		if again := handoff.AddNotes(sum, more); again != sum {
			t.Fatalf("%q became %q", sum, again)
		}
	})
}
