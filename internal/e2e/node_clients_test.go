package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// startNode runs a script under testdata/node in the rig's environment.
func startNode(t *testing.T, r *rig.Rig, script string, args ...string) *rig.Process {
	t.Helper()
	node := testenv.Node(t)
	dir, _ := filepath.Abs("testdata/node")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		testenv.Missing(t, "the npm packages (npm install --prefix internal/e2e/testdata/node)")
	}
	cmd := exec.CommandContext(t.Context(), node, append([]string{filepath.Join(dir, script)}, args...)...)
	cmd.Env, cmd.Dir = r.Env(), r.UserHome
	return r.Launch(cmd)
}

func TestTypeScriptClientFollowsANeedToItsEnd(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.SetProposals(r.Agent, fakeapi.SampleProposal(), fakeapi.Proposal{})
	need, _ := json.Marshal(rig.Need(1))
	client := startNode(t, r, "client.js", rig.Binary(t), string(need))
	r.AwaitRequests(fakeapi.Handoffs, 1)
	end := r.API.Advance(r.API.Handoffs()[0].ID, fakeapi.Concluded)
	client.Wait().OK().Has("status.handoff_id", end.ID).Has("status.verdict", end.Verdict).
		Has("status.record_url", end.RecordURL).Has("refused.error.code", "invalid_input")
}

func TestInspectorFindsNothingInTheSchemas(t *testing.T) {
	t.Parallel()
	for _, era := range []string{"legacy", "modern"} {
		r := rig.New(t)
		args := []string{"--cli", rig.Binary(t), "mcp", "--method", "tools/list", "--strict", "--protocol-era", era}
		for _, setting := range r.Env() { // it hands a server little of its own environment
			args = append(args, "-e", setting)
		}
		out := startNode(t, r, "node_modules/@modelcontextprotocol/inspector/clients/launcher/build/index.js", args...).Wait()
		out.OK().Has("tools.#", 14)
		if strings.TrimSpace(out.Stderr) != "" { // mere warnings leave the exit status 0
			t.Errorf("%s era:\n%s", era, out.Stderr)
		}
	}
}
