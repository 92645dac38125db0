package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// readmeSection returns the README's text from a heading to the next.
func readmeSection(t *testing.T, heading string) string {
	t.Helper()
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, found := strings.Cut(string(readme), heading+"\n")
	if !found {
		t.Fatalf("the README has no %q", heading)
	}
	section, _, _ := strings.Cut(rest, "\n## ")
	return section
}

// codeIn joins the code blocks of one language.
func codeIn(text, language string) string {
	var code strings.Builder
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		code.WriteString(block[1])
	}
	return code.String()
}

func TestReadmeShowsWhatTheDemoPrints(t *testing.T) {
	t.Parallel()
	story := codeIn(readmeSection(t, "# handoffd"), "text")
	out := rig.New(t).With("TMPDIR=" + t.TempDir()).Run("demo").OK()
	if story == "" || !strings.HasPrefix(out.Stdout, story) {
		t.Errorf("the README shows:\n%s\nbut the demo prints:\n%s", story, out.Stdout)
	}
}

// The reader already has a key, a home and a service of their own, in every variable that can name one.
func TestReadmeRehearsalEndsSettledAndTouchesNothingReal(t *testing.T) {
	t.Parallel()
	shell := testenv.Program(t, "sh")
	user := rig.New(t)
	user = user.With(
		"TMPDIR="+t.TempDir(),
		"CLAUDE_PLUGIN_OPTION_API_URL="+user.API.URL(),
		"CLAUDE_PLUGIN_OPTION_TOKEN="+user.Agent.Key,
		"HANDOFFD_AGENT=mine",
	)
	section := readmeSection(t, "## Rehearse")
	steps, builds := strings.CutPrefix(codeIn(section, "sh"), "go build ./cmd/handoffd\n")
	const stop = "kill $fake_pid"
	if !builds || !strings.Contains(section, "`"+stop+"`") {
		t.Fatalf("the rehearsal must start with the build and end with %q:\n%s", stop, section)
	}
	clone := t.TempDir()
	if err := os.Symlink(rig.Binary(t), filepath.Join(clone, "handoffd")); err != nil { // in place of the build
		t.Fatal(err)
	}

	cmd := exec.Command(shell, "-ec", "trap '"+stop+"' EXIT\n"+steps)
	cmd.Dir = clone
	cmd.Env = user.Env()
	out := user.LaunchTerminal(cmd).Wait().OK()

	wanted := []string{
		"Filed as h1", "Delivered", "watching rehearsal", "Every acceptance criterion passed", "Evidence: ", "200 OK",
		"Charged, as settled: €99",
	}
	for _, want := range wanted {
		if !strings.Contains(out.Stdout, want) {
			t.Errorf("the output lacks %q:\n%s", want, out.Stdout)
		}
	}
	if left, err := os.ReadDir(user.UserHome); err != nil || len(left) > 0 {
		t.Errorf("the user's home folder has %v (%v)", left, err)
	}
	if n := user.API.Count(fakeapi.Match{}); n > 0 {
		t.Errorf("%d requests reached the user's own service", n)
	}
}
