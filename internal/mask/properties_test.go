package mask

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"handoffd/internal/testkit/property"
)

func TestSecretsGoInAnyCompany(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		template := rapid.SampledFrom(leaks).Draw(t, "leak")
		in, want := fill(rng, template)
		before := strings.Join(rapid.SliceOfN(rapid.SampledFrom(talk), 0, 3).Draw(t, "talk"), "\n") + "\n\n"
		want = withoutCopies(before, template) + want
		if got := new(Masker).Text(before + in); got != want {
			t.Fatalf("got %q\nwant %q", got, want)
		}
	})
}

// withoutCopies masks in text each distinctive secret that template spells out, since a copy of a secret goes with it.
func withoutCopies(text, template string) string {
	for _, part := range secretPart.FindAllString(template, -1) {
		secret := strings.Trim(part, "⟦⟧")
		if distinctive(secret) {
			text = strings.ReplaceAll(text, secret, hidden)
		}
	}
	return text
}

func TestEveryCopyOfManySecretsGoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var in, want strings.Builder
	for length := 12; length < 600; length++ {
		text, masked := fill(rng, fmt.Sprintf("saw ⟦{a%d}⟧, DB_PASSWORD=⟦{same}⟧ and (⟦{same}⟧)\n", length))
		in.WriteString(text)
		want.WriteString(masked)
	}
	if got := new(Masker).Text(in.String()); got != want.String() {
		t.Errorf("got %q", got)
	}
}

func TestAGroupSharesSecretsAmongItsFieldsOnly(t *testing.T) {
	secret, _ := fill(rand.New(rand.NewPCG(1, 2)), "{a16}")
	for name, value := range map[string]string{"notes": "DB_PASSWORD=" + secret, "password": secret} {
		masker := New()
		group := masker.Group()
		group.Learn(name, value)
		text := "login app/" + secret + " refused"
		if got := group.Field("summary", text); got != "login app/*** refused" {
			t.Errorf("after %s, the group gave %q", name, got)
		}
		if got := masker.Text(text); got != text {
			t.Errorf("after %s, the masker gave %q", name, got)
		}
	}
}

func wantStable(t *testing.T, s string) {
	t.Helper()
	masker := New()
	once := masker.Text(s)
	if twice := masker.Text(once); twice != once {
		t.Fatalf("%q gives %q, then %q", s, once, twice)
	}
	if utf8.ValidString(s) && !utf8.ValidString(once) {
		t.Fatalf("%q gives the invalid %q", s, once)
	}
	field := masker.Field(s, s)
	if masker.Field(s, field) != field {
		t.Fatalf("Field is not idempotent on %q", s)
	}
}

func TestMaskingTwiceChangesNothingInSplicedTexts(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	templates := slices.Concat(leaks, talk, translatedLeaks, translatedTalk, reports(t))
	for range 3000 {
		var spliced []rune
		for range 4 {
			text, _ := fill(rng, templates[rng.IntN(len(templates))])
			runes := []rune(text)
			from := rng.IntN(len(runes))
			to := from + rng.IntN(len(runes)-from+1)
			spliced = append(spliced, runes[from:to]...)
		}
		wantStable(t, string(spliced))
	}
}

func FuzzText(f *testing.F) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, template := range slices.Concat(leaks, talk, translatedLeaks, translatedTalk, reports(f)) {
		in, _ := fill(rng, template)
		f.Add(in)
	}
	f.Fuzz(wantStable)
}
