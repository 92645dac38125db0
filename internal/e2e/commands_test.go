package e2e

import (
	"strings"
	"testing"
	"unicode"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

func TestCommandsFollowANeedToItsEnd(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	says := func(command string, parts ...string) {
		t.Helper()
		wantWords(t, r.Run(strings.Fields(command)...).OK().Stdout, parts...)
	}
	silent := func() {
		t.Helper()
		if out := r.Run("next").OK(); out.Stdout+out.Stderr != "" {
			t.Errorf("with nothing open, next printed %q and %q", out.Stdout, out.Stderr)
		}
	}
	silent()
	id := r.Run("file", "--summary", "GET /orders returns 401 at night", "--criterion", "200, always", "--criterion", "fast",
		"--deadline", "48h", "--notes", "make smoke", "--json").OK().Get("handoff_id").Str
	says("list", "h1", "pending", "GET /orders")
	says("search NIGHT orders", "h1")
	r.API.Advance(id, fakeapi.Delivered)
	says("status H1 --refresh", id, "delivered")
	says("next", "h1", "make smoke")
	says("wait h1 --after-seq 1", "delivered")
	says("check h1 --criterion 2 --failed --evidence slow", "FAILED")
	says("show "+id, "200, always", "routed", "accepted", "delivered", "deadline", "slow")
	verdict := r.API.Advance(id, fakeapi.Concluded).Verdict
	says("poll")
	says("status h1", verdict)
	says("update h1 --ack --label auth,urgent", "h1")
	says("list --label urgent", "h1")
	says("next", "dispute")
	wantWords(t, r.Terminal("settle", "h1", "--charged", "0").Wait().OK().Stdout, "€0 charged")
	silent()
	says("related h1")
	says("proposals --json", "no_proposal")
	says("permissions", "find_specialist")
	says("capabilities", "record_check", "medium")
	says("archive h1", "h1")
	says("audit list h1 --limit 50", "need_filed", "check_recorded", "archive_handoff")
	says("--version", "handoffd")
	says("completion bash", "__complete")
	says("archive h1 --restore", "h1")
	says("__complete show h", "h1")
	r.Run("show", "h1", "--json").Has("@this|@ugly", r.MCP().Call("get_handoff", aboutHandoff("h1")).Text())
}

func TestExitStatuses(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for status, commands := range map[int][]string{
		1: {"show h1", "status nonsense", "list --limit 0", "check h1 --criterion 1 --passed"},
		2: {"lst", "approvals a b", "list --colour", "show", "show h1 h2", "file", "audit", "audit nothing", "check h1 --criterion 1", "mcp extra", "completion tcsh"},
	} {
		for _, command := range commands {
			if out := r.Run(strings.Fields(command)...); out.Exit != status || out.Stdout != "" || out.Stderr == "" {
				t.Errorf("%s: status %d, want %d; stdout %.80q, stderr %q", command, out.Exit, status, out.Stdout, out.Stderr)
			}
		}
	}
	r.Run("show", "h1", "--json").Exits(1).Has("error.code", "not_found")
}

func TestCheckRunsTheReplay(t *testing.T) {
	t.Parallel()
	sh, r := testenv.Program(t, "sh"), rig.New(t)
	r.API.Advance(r.MCP().File(rig.Need(1)), fakeapi.Delivered)
	r.Run("poll").OK()
	check := func(criterion string, replay ...string) rig.Output {
		return r.Run(append([]string{"check", "h1", "--json", "--criterion", criterion, "--"}, replay...)...)
	}
	failed := check("1", sh, "-c", `printf '%09000d\n\377' 0; echo the e""nd >&2; exit 3`).Exits(1).Has("check.passed", false).Has("failed", "[1]")
	wantWords(t, failed.Get("check.evidence").Str, "exit status 3", "the end")
	check("1", sh, "-c", "true").OK().Has("check.passed", true).Has("failed", "[]").Has("unchecked", "[]")
	check("1", r.UserHome+"/missing").Exits(1)
	check("2", sh, "-c", `echo ran-anyway > "$HANDOFFD_HOME/trace"`).Exits(1)
	wantRows(t, r, "SELECT count(*) FROM audit_events WHERE kind = 'check_recorded'", "2")
	if files := r.FilesWith("ran-anyway\n"); files != nil {
		t.Error("the replay ran for a criterion that does not exist")
	}
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	t.Parallel()
	const text = "x\x1b[2J\x1b]0;t\a\r\b\x7f\u009b\u202ey"
	r := rig.New(t)
	s, need := r.Connect(rig.Host{Name: text}), rig.Args{
		"gap_summary": text + " fails at night", "acceptance_criteria": []string{text}, "deadline": "2d", "domain_hint": text, "notes": text, "project": text,
	}
	r.API.Edit(s.File(need), func(h *fakeapi.Handoff) { h.Status, h.Verdict, h.RecordURL, h.Specialist = text, text, text, text })
	s.File(need.With("gap_summary", text+" fails at night with 500").With("distinct_from", []string{"h1"}))
	r.API.SetProposals(r.Agent, fakeapi.Proposal{ID: text, Angle: text, StatusA: text, Profile: &fakeapi.Profile{DisplayName: text, Tags: []string{text}}})
	s.Call("update_handoff", aboutHandoff("h1").With("labels", []string{text})).OK()
	s.Call("record_check", aboutHandoff("h1").With("criterion", 1).With("passed", true).With("evidence", text)).OK()
	s.Call(text, nil)
	for _, command := range []string{
		"status h1 --refresh", "next", "list", "search night", "show h1", "related h2", "proposals", "audit list", "wait --after-seq 1", "update h1 --ack",
		"__complete show h", text, "list --" + text, "file --dry-run --deadline 1d --criterion " + text + " --summary " + text + text,
	} {
		for _, flag := range []string{"--json=false", "--json"} {
			out := r.Run(append([]string{flag}, strings.Split(command, " ")...)...)
			shown := out.Stdout + out.Stderr
			if shown == "" || strings.ContainsFunc(shown, func(c rune) bool { return c != '\n' && c != '\t' && !unicode.IsGraphic(c) }) {
				t.Errorf("%q %s printed %q", command, flag, shown)
			}
		}
	}
}

func TestDemoNeedsNothingAndTouchesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	out := r.With("TMPDIR="+r.UserHome, "TMP="+r.UserHome).Run("demo").OK()
	wantWords(t, out.Stdout, "Bearer ***", "shown h1", "still has 1 need",
		wakeLine("h1", "is delivered"), "Every acceptance criterion passed.", "Branch fix-refresh", "€99", "sqlite3 ")
	if n := r.API.Count(fakeapi.Match{}); n != 0 || r.Exec("SELECT 1 FROM handoffs") == nil {
		t.Errorf("the demo used the user's home, or key (%d requests)", n)
	}
}
