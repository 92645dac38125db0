package mask

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

// reports returns model-labelled bug reports, as templates for fill.
// Each is a line of the file, in which ⏎ stands for a line break.
func reports(tb testing.TB) []string {
	tb.Helper()
	content, err := os.ReadFile("testdata/reports.txt")
	if err != nil {
		tb.Fatal(err)
	}
	var templates []string
	for line := range strings.Lines(string(content)) {
		templates = append(templates, strings.ReplaceAll(strings.TrimSpace(line), "⏎", "\n"))
	}
	return templates
}

func TestBugReportsLoseTheirSecretsAndNothingElse(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, template := range reports(t) {
		wantMasked(t, rng, template)
	}
}
