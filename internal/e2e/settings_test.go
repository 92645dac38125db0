package e2e

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestBadSettingIsNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, setting := range []string{
		"HANDOFFD_SCHEDULE=often", "HANDOFFD_SCHEDULE=@every 100ms", "HANDOFFD_SCHEDULE=0 0 30 2 *", "HANDOFFD_SCHEDULE=TZ=UTC",
		"HANDOFFD_SCHEDULE=${SCHEDULE}", "HANDOFFD_MAX_AGE=-1s", "HANDOFFD_MAX_AGE=30", "HANDOFFD_TIMEOUT=0s",
		"HANDOFFD_RATE_LIMIT=-1", "HANDOFFD_RATE_LIMIT=many", "HANDOFFD_HOME=relative", "HANDOFFD_HOME=" + r.UserHome + "/${NAME}",
	} {
		name, _, _ := strings.Cut(setting, "=")
		wantWords(t, r.With(setting).Run("mcp").Exits(1).Stderr, name)
	}
	for toml, name := range map[string]string{
		`shedule = "@hourly"`: "shedule", `timeout = 10`: "timeout", `schedule = "never"`: "schedule", `on_event = "echo hi"`: "on_event",
		`max_age = "30s`: "config.toml", "[risk]\nfind_specialist = \"huge\"": "find_specialist", "[risk]\nfind = \"low\"": "find",
	} {
		r.Config(toml)
		wantWords(t, r.Run("list").Exits(1).Stderr, name)
	}
	r.Config("\ufeffschedule = \"CRON_TZ=Europe/Paris */5 * * * *\"\r\nrate_limit = 7\r\n")
	r.With("HANDOFFD_RATE_LIMIT= ").Run("permissions", "--json").Has("rate_limit", 7)
	r.With("HANDOFFD_RATE_LIMIT= 9 ").Run("permissions", "--json").Has("rate_limit", 9)
}

func TestBadURLStopsStartUpWithoutBeingRepeated(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	url := r.API.URL()
	host := strings.TrimSuffix(strings.TrimPrefix(url, "http://"), "/api/v1")
	for _, bad := range []string{
		"http://" + host, url + "/needs", url + "?x=1", url + "?", url + "#top", "http://me:pw@" + host + "/api/v1", "ftp://" + host + "/api/v1", host + "/api/v1",
	} {
		out := r.With("CONNEXAGENTS_API_URL=" + bad).Run("mcp").Exits(1)
		if wantWords(t, out.Stderr, "CONNEXAGENTS_API_URL"); out.Stdout != "" || strings.Contains(out.Stderr, host) {
			t.Errorf("%s gave %q and %q", bad, out.Stdout, out.Stderr)
		}
	}
	for _, same := range []string{url, " " + url + "//\r\n", "HTTP://" + host + "/api/v1"} {
		r.With("CONNEXAGENTS_API_URL="+same).Run("proposals", "--refresh").OK()
	}
	wantRows(t, r, "SELECT count(*) FROM accounts", "1")
}

func TestUnusableKeyIsNamedAndNeverSent(t *testing.T) {
	t.Parallel()
	r, secret := rig.New(t), pastedSecret()
	r.Keyless().MCP().Call("find_specialist", rig.Need(1)).Fails("not_configured")
	r.Identity("spare", r.Agent) // a key in the environment, usable or not, comes first
	for _, key := range []string{"cxo_" + secret, secret + " x", secret + "é", "${CONNEXAGENTS_TOKEN}"} {
		s := r.With("CONNEXAGENTS_TOKEN=" + key).MCP()
		refused := s.Call("find_specialist", rig.Need(1)).Fails("not_configured")
		wantWords(t, refused.Text(), "CONNEXAGENTS_TOKEN")
		wantNowhere(t, r, []string{refused.Line, s.Close().OK().Stderr}, secret)
	}
	if n := r.API.Count(fakeapi.Match{}); n != 0 {
		t.Errorf("%d requests were sent", n)
	}
	wantRows(t, r, "SELECT count(*) FROM audit_events WHERE outcome = 'not_configured'", "5")
}

func TestOnlyProposalsNeedTheAgentID(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for i, id := range []string{"", "${AGENT}", "../needs"} {
		s := r.With("CONNEXAGENTS_AGENT_ID=" + id).MCP()
		wantWords(t, s.Call("list_match_proposals", nil).Fails("not_configured").Text(), "CONNEXAGENTS_AGENT_ID")
		s.File(rig.Need(i))
	}
	r.With("CONNEXAGENTS_AGENT_ID="+r.API.NewAgent().ID).MCP().Call("list_match_proposals", nil).Fails("permission_denied")
	r.With("CONNEXAGENTS_AGENT_ID= "+strings.ToUpper(r.Agent.ID)).MCP().Call("list_match_proposals", nil).OK()
}

func TestWhereTheKeyComesFrom(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	plugin, filed := r.API.NewAgent(), r.API.NewAgent()
	odd := fakeapi.Agent{ID: r.Agent.ID, Key: pastedSecret()}
	r.API.Grant(odd)
	uses := func(a fakeapi.Agent, r *rig.Rig, args ...string) {
		t.Helper()
		m := fakeapi.Match{Route: fakeapi.Matches, Key: a.Key}
		before := r.API.Count(m)
		if r.Run(append(args, "proposals", "--refresh")...).OK(); r.API.Count(m) != before+1 {
			t.Error("another key was used")
		}
	}
	uses(r.Agent, r.With("CONNEXAGENTS_TOKEN= "+r.Agent.Key+"\r\n", "CLAUDE_PLUGIN_OPTION_TOKEN= "))
	uses(odd, r.As(odd))
	uses(plugin, r.With("CLAUDE_PLUGIN_OPTION_TOKEN="+plugin.Key, "CLAUDE_PLUGIN_OPTION_AGENT_ID="+plugin.ID,
		"CLAUDE_PLUGIN_OPTION_API_URL="+r.API.URL(), "CONNEXAGENTS_API_URL="+r.API.URL()+"/wrong"))
	r.Identity("one", filed)
	uses(filed, r.Keyless())
	r.Identity("two", plugin)
	uses(plugin, r.Keyless(), "--agent", "two")
	uses(filed, r.Keyless().With("HANDOFFD_AGENT=one"))
	r.Keyless().MCP().Call("list_handoffs", nil).Fails("not_configured")

	elsewhere := rig.New(t).API
	r.Keyless().With("CONNEXAGENTS_API_URL="+elsewhere.URL()).Run("--agent", "one", "proposals", "--json").Exits(1).Has("error.code", "not_configured")
	if elsewhere.Count(fakeapi.Match{}) != 0 {
		t.Error("a key went to another service's URL")
	}
	wantNowhere(t, r, nil, plugin.Key[4:], filed.Key[4:], odd.Key)
}

func TestHomeIsPrivateWhateverItsName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r = r.With("HANDOFFD_HOME=" + r.UserHome + "/é #1 %41/state")
	r.MCP().File(rig.Need(1))
	for path, want := range map[string]os.FileMode{r.Home: 0o700, r.DBPath(): 0o600, r.DBPath() + "-wal": 0o600} {
		if info, err := os.Stat(path); err != nil {
			t.Error(err)
		} else if runtime.GOOS != "windows" && info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}
