//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// hooked returns a rig that polls each second and runs a script, in HOME, for each piece of news.
func hooked(t *testing.T, script string) *rig.Rig {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1s")
	r.Config(hookConfig(t, script))
	return r
}

func hookConfig(t *testing.T, script string) string {
	testenv.Program(t, "sh")
	return "on_event = ['sh', '-c', '''" + script + "''']"
}

// hookLines waits for at least n whole lines in a file in HOME.
func hookLines(t *testing.T, r *rig.Rig, file string, n int) (lines []string) {
	t.Helper()
	rig.Eventually(t, fmt.Sprint(n, " lines in ", file), func() bool {
		text, _ := os.ReadFile(filepath.Join(r.UserHome, file))
		lines = strings.Split(string(text), "\n")
		lines = lines[:len(lines)-1]
		return len(lines) >= n
	})
	return lines
}

// hookHeard waits until the hook has appended all the log's stages to the file "heard", and nothing else.
func hookHeard(t *testing.T, r *rig.Rig, n int, where string) {
	t.Helper()
	var got []string
	for _, line := range hookLines(t, r, "heard", n) {
		got = append(got, gjson.Get(line, "seq").Raw+"|"+gjson.Get(line, "kind").Str)
	}
	want := r.Strings("SELECT seq, kind FROM audit_events WHERE kind IN ('routed', 'accepted', 'delivered', 'concluded') AND " + where + " ORDER BY seq")
	if !slices.Equal(got, want) {
		t.Errorf("the hook heard %v, want %v", got, want)
	}
}

func hookDoc(t *testing.T, language string, n int) string {
	doc, err := os.ReadFile("../../docs/hooks.md")
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(doc), -1)[n][1]
}

func TestHookRunsOncePerNewsInOrderAmongManyProcesses(t *testing.T) {
	r := hooked(t, `mkdir running || echo overlap >>heard; env >env; cat >>heard; rmdir running`)
	r = r.With("COPIED=Bearer "+r.Agent.Key, "KEPT=yes")
	r.Start("daemon")
	for i := range 3 {
		s := r.MCP()
		r.API.Advance(s.File(rig.Need(i).With("project", "/src/shop")), fakeapi.Concluded)
	}
	hookHeard(t, r, 12, "true")

	news := hookLines(t, r, "heard", 12)[0]
	for _, keys := range []string{"@keys", "timeline.@keys"} {
		if got, want := gjson.Get(news, keys).Raw, gjson.Get(hookDoc(t, "json", 0), keys).Raw; got != want {
			t.Errorf("the hook gets %s, but the doc shows %s", got, want)
		}
	}
	const fields = "SELECT json_array(handoff_id, account, project, state, gap_summary, deadline) FROM handoffs WHERE ref = ?"
	if got, want := gjson.Get(news, "[handoff_id,account,project,state,gap_summary,deadline]").Raw, r.Text(fields, gjson.Get(news, "ref").Str); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if env := strings.Join(hookLines(t, r, "env", 1), "\n"); strings.Contains(env, r.Agent.Key) || !strings.Contains(env, "KEPT=yes") {
		t.Errorf("the hook's environment:\n%s", env)
	}
}

func TestStuckHookHoldsUpNoPollAndIsRepeatedAfterAKill(t *testing.T) {
	r := hooked(t, `[ -e stuck ] || { echo $$ >stuck; exec sleep 60; }; cat >>heard`)
	s := r.MCP()
	id := s.File(rig.Need(1))
	r.API.Advance(id, fakeapi.Routed)
	var pid int
	if _, err := fmt.Sscan(hookLines(t, r, "stuck", 1)[0], &pid); err != nil {
		t.Fatal(err)
	}
	defer syscall.Kill(pid, syscall.SIGKILL) //nolint:errcheck // it is only tidying up
	r.API.Advance(id, fakeapi.Delivered)
	rig.Eventually(t, "the next poll", func() bool { return r.Text("SELECT state FROM handoffs") == "delivered" })
	if err := syscall.Kill(pid, 0); err != nil {
		t.Errorf("the poll came only after the hook had ended: %v", err)
	}
	s.Kill()
	if _, err := r.DB().Exec("DELETE FROM leases"); err != nil { // as if its lease had lapsed
		t.Fatal(err)
	}
	r.Start("daemon")
	hookHeard(t, r, 3, "true")
}

func TestFailingHookShowsInDoctorAndLosesNothing(t *testing.T) {
	r := hooked(t, `[ -e mended ] || { echo no route to host; exit 7; }; cat >>heard`)
	s := r.MCP()
	r.API.Advance(s.File(rig.Need(1)), fakeapi.Delivered)
	rig.Eventually(t, "a failure", func() bool { return r.Int("SELECT failures FROM cursors") > 0 })
	if r.Int("SELECT unixepoch(retry_at) - unixepoch() FROM cursors") > 10 {
		t.Error("the first retry is more than 10 s off")
	}
	doctorFinds(t, r, 1, "on_event", "fault", "exit status 7")

	config, _ := os.ReadFile(filepath.Join(r.Home, "config.toml"))
	r.Config("schedule = oops") // which must not pass for turning the hook off
	doctorFinds(t, r, 1, "on_event", "fault", "exit status 7")
	r.Config(string(config))

	r.WriteFile(filepath.Join(r.UserHome, "mended"), "")
	hookHeard(t, r, 3, "true")
	doctorFinds(t, r, 0, "on_event", "ok", "")
	if !strings.Contains(s.Stderr(), "no route to host") {
		t.Errorf("the hook's output is not in the log:\n%s", s.Stderr())
	}
}

func TestHookReplaysNoHistoryButGetsWhatCameWhileNothingRan(t *testing.T) {
	r := hooked(t, "cat >>heard")
	s := r.MCP()
	id := s.File(rig.Need(1))
	s.Close()
	for _, step := range []struct {
		config string
		stage  fakeapi.Stage
	}{{"", fakeapi.Accepted}, {hookConfig(t, "cat >>heard"), fakeapi.Concluded}} {
		r.Config(step.config)
		r.API.Advance(id, step.stage)
		r.Run("status", id, "--refresh").OK()
	}
	r.Start("daemon")
	hookHeard(t, r, 2, "kind IN ('delivered', 'concluded')")
}

func TestWebhookRecipe(t *testing.T) {
	testenv.Program(t, "curl")
	r := hooked(t, "")
	var calls atomic.Int32
	var body atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if text, _ := io.ReadAll(req.Body); calls.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		} else if req.Method == http.MethodPost && req.Header.Get("Content-Type") == "application/json" {
			body.Store(string(text))
		}
	}))
	defer server.Close()
	r.Config(regexp.MustCompile(`https?://[^"]+`).ReplaceAllString(hookDoc(t, "toml", 0), server.URL))
	id := r.MCP().File(rig.Need(1))
	r.API.Advance(id, fakeapi.Routed)
	rig.Eventually(t, "the retried webhook", func() bool { return body.Load() != nil })
	if got := gjson.Get(body.Load().(string), "[kind,handoff_id]").Raw; got != `["routed","`+id+`"]` {
		t.Errorf("got %s", got)
	}
}

func TestResumeRecipeTreatsAgentsTextAsText(t *testing.T) {
	testenv.Program(t, "jq")
	r := hooked(t, "")
	r.Config(hookDoc(t, "toml", 1))
	const shell = "$(touch $HOME/ran) `touch $HOME/ran` \"; touch ran; '* \\n"
	bin, project := t.TempDir(), filepath.Join(t.TempDir(), shell)
	r.WriteFile(filepath.Join(project, "README"), "")
	r.WriteFile(filepath.Join(bin, "claude"), "#!/bin/sh\nprintf '%s\\n' \"$PWD\" \"$*\"\n")
	if err := os.Chmod(filepath.Join(bin, "claude"), 0o700); err != nil {
		t.Fatal(err)
	}
	s := r.With("PATH=" + bin + ":" + os.Getenv("PATH")).MCP()
	for i, dir := range []string{"", "/gone", project} { // only the last can be resumed
		need := rig.Need(i)
		id := s.File(need.With("project", dir).With("gap_summary", fmt.Sprint(need["gap_summary"], strings.Repeat(shell, i/2))).Distinct())
		r.API.Advance(id, fakeapi.Delivered)
		s.Call("get_handoff_status", rig.Args{"handoff_id": id, "refresh": true}).OK()
	}
	got := hookLines(t, r, "handoffd-resume.log", 2)
	if len(got) != 2 || got[0] != project || !strings.Contains(got[1], "Handoff h3 is delivered") {
		t.Errorf("the agent was started with %q", got)
	}
	if _, err := os.Stat(filepath.Join(r.UserHome, "ran")); err == nil {
		t.Error("a shell ran the agent's text")
	}
}
