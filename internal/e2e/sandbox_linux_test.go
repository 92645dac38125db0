package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// sandboxed runs commands with the user's home mounted read-only, as Codex's sandbox does.
func sandboxed(t *testing.T, r *rig.Rig) *rig.Rig {
	t.Helper()
	testenv.Program(t, "mount")
	const script = `mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"`
	wrapper := []string{testenv.Program(t, "unshare"), "--map-root-user", "--mount", "sh", "-c", script, r.UserHome}
	if out, err := exec.CommandContext(t.Context(), wrapper[0], append(wrapper[1:], "true")...).CombinedOutput(); err != nil {
		testenv.Missing(t, "the right to make a mount namespace: "+string(out))
	}
	return r.Under(wrapper...)
}

func TestAHomeThatMayNotBeWrittenIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	for state, prepare := range map[string]func(*rig.Rig){
		"no home":           func(*rig.Rig) {},
		"no database":       func(r *rig.Rig) { r.Config("") },
		"a closed database": func(r *rig.Rig) { r.Run("next").OK() },
		"a running server":  func(r *rig.Rig) { r.MCP().Call("list_handoffs", nil).OK() },
	} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			prepare(r)
			for _, args := range [][]string{fileCommand(), {"next"}} {
				said := sandboxed(t, r).Run(args...).Exits(1).Stderr
				wantWords(t, said, "may not write to handoffd's home", "sandbox", "MCP tools")
				if strings.Contains(said, "has room") {
					t.Errorf("%s blames the disk: %s", args[0], said)
				}
			}
			wantPosts(t, r, 0)
		})
	}
}

func TestAnInterruptedFilingPromisesAScriptNoOutcome(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	defer r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Hold: true})()
	caller := r.Start(fileCommand()...)
	r.AwaitRequests(fakeapi.Needs, 1)
	said := caller.Signal(os.Interrupt).Wait().Exits(1).Stderr
	wantWords(t, said, "h1 is still being sent", "sandbox", "unconfirmed", "MCP tools")
	if strings.Contains(said, "will be recorded") {
		t.Errorf("it promises an outcome: %s", said)
	}
}
