package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

func TestReadmeLeadsToAHook(t *testing.T) {
	testenv.Program(t, "sh")
	r := rig.New(t)
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(readme), "## From nothing to a hook")
	steps := strings.Split(strings.TrimSpace(strings.TrimPrefix(strings.Split(section, "```")[1], "sh")), "\n")
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/quickstart.txtar"},
		Setup: func(env *testscript.Env) error {
			key := filepath.Join(env.WorkDir, "key")
			env.Vars = append(env.Vars, "HOME="+env.WorkDir, "HANDOFFD_HOME="+filepath.Join(env.WorkDir, ".handoffd"), "KEY_FILE="+key,
				"CONNEXAGENTS_API_URL="+r.API.URL(), "HANDOFFD_SCHEDULE=@every 1s", "PATH="+env.WorkDir+":"+os.Getenv("PATH"))
			if err := os.Symlink(rig.Binary(t), filepath.Join(env.WorkDir, "handoffd")); err != nil {
				return err
			}
			return os.WriteFile(key, []byte(r.Agent.Key+"\n"), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"quickstart": func(ts *testscript.TestScript, _ bool, args []string) {
				if len(steps) != 5 || steps[0] != args[0] {
					ts.Fatalf("the README's steps are %q", steps)
				}
				for i, step := range steps {
					ts.Setenv(fmt.Sprint("STEP", i+1), step)
				}
			},
			"deliver": func(*testscript.TestScript, bool, []string) { r.API.Advance(r.API.Handoffs()[0].ID, fakeapi.Delivered) },
			"await": func(_ *testscript.TestScript, _ bool, args []string) {
				rig.Eventually(t, args[1], func() bool {
					text, _ := os.ReadFile(args[0])
					return strings.Contains(string(text), args[1])
				})
			},
		},
	})
}
