package e2e

import (
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// doctorFinds runs doctor, which must make this finding and give a fix for all that is wrong.
func doctorFinds(t *testing.T, r *rig.Rig, exit int, check, level, says string) {
	t.Helper()
	out := r.Run("doctor", "--json").Exits(exit)
	findings := out.Get("findings").Array()
	found := slices.ContainsFunc(findings, func(f gjson.Result) bool {
		return f.Get("check").Str == check && f.Get("level").Str == level && strings.Contains(f.Get("message").Str, says)
	})
	unfixed := slices.ContainsFunc(findings, func(f gjson.Result) bool { return f.Get("level").Str != "ok" && f.Get("fix").Str == "" })
	if !found || unfixed || strings.Contains(out.Stdout+out.Stderr, r.Agent.Key) {
		t.Errorf("want %s %s %q, each fix and no key in:\n%s", level, check, says, out.Stdout)
	}
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	skewed := fakeapi.Fault{Status: 404, Header: map[string]string{"Date": time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}}
	for name, c := range map[string]struct {
		spoil              func(r *rig.Rig)
		exit               int
		check, level, says string
	}{
		"all is well":     {func(*rig.Rig) {}, 0, "clock", "ok", ""},
		"no key":          {func(r *rig.Rig) { *r = *r.Keyless() }, 1, "key", "fault", "there is no key"},
		"unexpanded key":  {func(r *rig.Rig) { *r = *r.With("CONNEXAGENTS_TOKEN=${KEY}") }, 1, "key", "fault", "CONNEXAGENTS_TOKEN"},
		"revoked key":     {func(r *rig.Rig) { r.API.Revoke(r.Agent) }, 1, "key", "fault", "401"},
		"service is down": {func(r *rig.Rig) { r.API.Close() }, 1, "key", "fault", "could not be checked"},
		"clock is off":    {func(r *rig.Rig) { r.API.Inject(skewed) }, 0, "clock", "warning", "differ by"},
		"bad URL":         {func(r *rig.Rig) { *r = *r.With("CONNEXAGENTS_API_URL=" + r.API.URL() + "?x") }, 1, "settings", "fault", "CONNEXAGENTS_API_URL"},
		"bad config":      {func(r *rig.Rig) { r.Config("\nshedule = '@hourly'") }, 1, "settings", "fault", "config.toml: shedule: unknown setting"},
		"keys despite it": {func(r *rig.Rig) { r.Config("[") }, 1, "key", "ok", "accepted"},
		"no hook program": {func(r *rig.Rig) { r.Config("on_event = ['no-such-program -x']") }, 1, "on_event", "fault", "no-such-program"},
		"not a database":  {func(r *rig.Rig) { r.WriteFile(r.DBPath(), strings.Repeat("text", 999)) }, 1, "database", "fault", "not a database"},
		"keys without it": {func(r *rig.Rig) { r.WriteFile(r.DBPath(), strings.Repeat("text", 999)) }, 1, "key", "ok", "accepted"},
		"no key for an account": {func(r *rig.Rig) {
			r.As(r.API.NewAgent()).Run("list").OK()
		}, 0, "account", "warning", "no key for"},
		"no agent is picked": {func(r *rig.Rig) {
			r.Identity("a", r.Agent)
			r.Identity("b", r.API.NewAgent())
			*r = *r.Keyless()
		}, 0, "key", "warning", "several identity files"},
		"key is not recognised yet": {func(r *rig.Rig) {
			s := r.MCP()
			r.API.Advance(s.File(rig.Need(1)), fakeapi.Routed)
			s.Close()
			*r = *r.As(r.API.Rotate(r.Agent))
		}, 0, "account", "warning", "no key for"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			c.spoil(r)
			posts := len(r.API.Posts())
			doctorFinds(t, r, c.exit, c.check, c.level, c.says)
			if len(r.API.Posts()) > posts || r.API.Count(fakeapi.Match{Route: fakeapi.Matches}) > 0 {
				t.Error("doctor used a route that has side effects")
			}
		})
	}
}

func TestDoctorShowsSourcesAndLooseModes(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_TIMEOUT=9s")
	r.Config("timeout = '3s'\nmax_age = '1m'")
	text := strings.Join(strings.Fields(r.Run("doctor").OK().Stdout), " ")
	for _, want := range []string{"timeout 9s HANDOFFD_TIMEOUT", "max_age 1m config.toml", "rate_limit 1200 default", "ok database"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %s", want, text)
		}
	}
	if path := r.Identity("scout", r.Agent); runtime.GOOS != "windows" && os.Chmod(path, 0o644) == nil {
		doctorFinds(t, r, 0, "files", "warning", "scout.json")
	}
}
