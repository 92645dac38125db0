package e2e

import (
	"os"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestWhichNewKeysJoinAnAccount(t *testing.T) {
	t.Parallel()
	type agent = fakeapi.Agent
	rotated := func(r *rig.Rig, _ agent) string { return r.API.Rotate(r.Agent).Key }
	theSpecialist := func(_ *rig.Rig, specialist agent) string { return specialist.Key }
	stranger := func(r *rig.Rig, _ agent) string { return r.API.NewAgent().Key }
	for name, c := range map[string]struct {
		key                  func(r *rig.Rig, specialist agent) string
		oldID, newID, routed bool // the keys come with the requester's agent id; there is a specialist
		joins                bool
	}{
		"rotated":                      {rotated, true, true, false, true},
		"rotated, routed":              {rotated, true, true, true, true},
		"rotated, no new id":           {rotated, true, false, true, true},
		"rotated, never an id":         {rotated, false, false, false, true},
		"rotated, no old id, routed":   {rotated, false, true, true, false}, // nothing tells it from the specialist
		"specialist":                   {theSpecialist, true, false, true, false},
		"specialist, copied id":        {theSpecialist, true, true, true, false},
		"specialist, no ids":           {theSpecialist, false, false, true, false},
		"stranger, copied id":          {stranger, true, true, false, false},
		"specialist, copied id, no id": {theSpecialist, false, true, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			ids := map[bool]string{true: r.Agent.ID}
			s, specialist := r.As(agent{ID: ids[c.oldID], Key: r.Agent.Key}).MCP(), r.API.NewAgent()
			id := s.File(rig.Need(1))
			if s.Close(); c.routed {
				r.API.Route(id, specialist)
			}
			s = r.As(agent{ID: ids[c.newID], Key: c.key(r, specialist)}).MCP()
			if !c.joins {
				s.Call("get_handoff", rig.Args{"handoff_id": "h1"}).Fails("not_found")
				return
			}
			s.Call("find_specialist", rig.Need(1)).OK().Has("tracking.duplicate", true).Has("handoff_id", id)
			needsSent(t, r, 1)
		})
	}
}

func TestANewKeyFilesNothingUntilTheServiceCanPlaceIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	id := s.File(rig.Need(1))
	s.Close()
	mend := r.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, Status: 503, Body: `{"error":"cannot read ` + id + `"}`})
	s = r.As(r.API.Rotate(r.Agent)).MCP()
	if refusal := s.Call("find_specialist", rig.Need(1)).Fails("service_unavailable"); strings.Contains(refusal.Text(), id) {
		t.Errorf("an unplaced key learns of a handoff: %s", refusal)
	}
	mend()
	s.Call("find_specialist", rig.Need(1)).OK().Has("tracking.duplicate", true)
	needsSent(t, r, 1)
}

func TestWhichKeyAProcessActsAs(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	a, b := r.API.NewAgent(), r.API.NewAgent()
	files := r.Keyless()
	n := 0
	filesAs := func(r *rig.Rig, want fakeapi.Agent, flags ...string) {
		t.Helper()
		n++
		s := r.Connect(rig.Host{Args: append([]string{"mcp"}, flags...)})
		defer s.Close()
		if want.ID == "" {
			s.Call("find_specialist", rig.Need(n)).Fails("not_configured")
		} else if got := r.API.Advance(s.File(rig.Need(n)), fakeapi.Concluded).Requester; got != want.ID {
			t.Errorf("need %d was filed by %s, want %s", n, got, want.ID)
		}
	}
	var nobody fakeapi.Agent
	r.Identity("alpha", a)
	filesAs(files, a)
	path := r.Identity("beta", b)
	filesAs(files, nobody)
	filesAs(files, nobody, "--agent", "gamma")
	filesAs(files.With("HANDOFFD_AGENT=beta"), b)
	filesAs(files.With("HANDOFFD_AGENT=beta"), a, "--agent", "ALPHA")
	filesAs(r, r.Agent, "--agent", "beta")
	filesAs(r, nobody, "--agent", "gamma")
	filesAs(r.With("CONNEXAGENTS_TOKEN=${UNSET}"), nobody, "--agent", "beta")

	elsewhere := rig.New(t)
	text, _ := os.ReadFile(path)
	r.WriteFile(path, strings.Replace(string(text), r.API.URL(), elsewhere.API.URL(), 1))
	filesAs(files, nobody, "--agent", "beta")
	if n := elsewhere.API.Count(fakeapi.Match{}); n > 0 {
		t.Errorf("%d requests went to the file's URL, against the environment's", n)
	}
}

func TestMergeJoinsHistoriesAndRewritesNoEvent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	from, into := r.MCP(), r.As(r.API.NewAgent()).MCP()
	from.File(rig.Need(1).With("notes", "findable"))
	into.File(rig.Need(2))
	ids := r.Strings("SELECT account FROM handoffs ORDER BY id")
	const events = "SELECT account, hash FROM audit_events WHERE seq <= 6"
	before := r.Strings(events)

	r.RunInput("y\n", "accounts", "merge", ids[0], ids[1], "--json").Exits(1).Has("error.code", "policy_violation")
	r.Terminal("accounts", "merge", ids[0], ids[1]).Answer("[y/N]", "n").Wait().Exits(1)
	r.Run("accounts", "--json").OK().Has("accounts.#", 2)
	r.Terminal("accounts", "merge", ids[0], ids[1]).Answer("[y/N]", "y").Wait().OK()
	r.Run("accounts", "--json").OK().Has("accounts.#.account", `["`+ids[1]+`"]`)
	for _, s := range []*rig.Session{from, into} {
		s.Call("list_handoffs", nil).Has("handoffs.#", 2)
		s.Call("search_handoffs", rig.Args{"query": "findable"}).Has("handoffs.#", 1)
		s.Call("get_audit_log", rig.Args{"kind": "need_filed"}).Has("events.#", 2)
		s.Call("find_specialist", rig.Need(1)).OK().Has("tracking.duplicate", true)
	}
	rowsAre(t, r, events, before...)
}

func TestOneDaemonWatchesEachAccountWithItsOwnKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Keyless().With("HANDOFFD_SCHEDULE=@every 1s")
	var agents []fakeapi.Agent
	var ids []string
	for i, name := range []string{"revoked", "alpha", "beta"} {
		agents = append(agents, r.API.NewAgent())
		r.Identity(name, agents[i])
		s := r.With("HANDOFFD_AGENT=" + name).MCP()
		ids = append(ids, s.File(rig.Need(i)))
		s.Close()
	}
	r.API.Revoke(agents[0])
	for _, id := range ids {
		r.API.Advance(id, fakeapi.Delivered)
	}
	r.Start("daemon")
	rig.Eventually(t, "two deliveries and a refusal", func() bool {
		return r.Text("SELECT kind, ref FROM audit_events WHERE kind IN ('delivered', 'key_refused') ORDER BY ref") == "key_refused|h1\ndelivered|h2\ndelivered|h3"
	})
	for i, id := range ids {
		if own, all := r.API.Count(fakeapi.Match{ID: id, Key: agents[i].Key}), r.API.Count(fakeapi.Match{ID: id}); own != all {
			t.Errorf("h%d: %d of %d requests had its own key", i+1, own, all)
		}
		keyIsOnlyIn(t, r, agents[i].Key)
	}
}
