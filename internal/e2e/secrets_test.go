package e2e

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

func pastedSecret() string { return strings.ToLower(rand.Text()) + "7Qx2" + rand.Text()[:6] }

// wantNowhere fails the test if the start of any of the secrets was shown, sent or stored.
func wantNowhere(t *testing.T, r *rig.Rig, shown []string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		part := secret[:12]
		if files := r.FilesWith(part); files != nil {
			t.Errorf("%s is in %v: %.1000s", part, files, r.Text("SELECT kind, action, actor, detail FROM audit_events WHERE instr(ifnull(action, '') || ifnull(actor, '') || detail, ?)", part))
		}
		for _, text := range append(r.API.Posts(), shown...) {
			if strings.Contains(strings.ToLower(text), strings.ToLower(part)) {
				t.Errorf("%s is in %.1000s", part, text)
			}
		}
	}
}

func TestNoSecretFromACallerLeavesOrLands(t *testing.T) {
	t.Parallel()
	rig.BothEras(t, func(t *testing.T, protocol string) {
		r, secret := rig.New(t), pastedSecret()
		token := "ghp_" + secret
		text := "it fails with Authorization: Bearer " + secret + " and " + r.Agent.Key
		s := r.Connect(rig.Host{Protocol: protocol, Name: "host " + token})
		filed := s.Call("find_specialist", rig.Args{
			"gap_summary": text, "acceptance_criteria": []string{"fine", text}, "domain_hint": token, "deadline": "2d",
			"notes": text, "project": token, "dropped": text,
		}).OK()
		wantWords(t, filed.Get("warnings").Raw, "gap_summary", "acceptance_criteria", "domain_hint", "notes")
		wantWords(t, r.API.Posts()[0], "it fails with Authorization: Bearer *** and ***")
		shown, h1 := []string{filed.Line}, aboutHandoff("h1")
		for _, reply := range []rig.Result{
			s.Call("update_handoff", h1.With("notes", "again "+text).With("labels", []string{token})).OK(),
			s.Call("record_check", h1.With("criterion", 1).With("passed", true).With("evidence", text)).OK(),
			s.Call("search_handoffs", rig.Args{"query": text}).OK(),
			s.Call("find_specialist", rig.Args{"gap_summary": strings.Repeat("x ", 240) + text, "deadline": token, "dry_run": text}),
			s.Call("list_handoffs", rig.Args{token: 1, "state": token, "cursor": token, "limit": token, "label": token}),
			s.Call("list_handoffs", rig.Args{"headers": rig.Args{"Authorization": "Bearer " + secret}, "password": secret, "list": []any{[]string{text}}}),
			s.Call("list_handoffs", `{"x":"\u0067hp_`+secret+`"}`),
			s.Call("list_handoffs", fmt.Sprintf("%q", text)),
			s.Call("get_handoff_status", aboutHandoff(r.Agent.Key)),
			s.Call("get_audit_log", rig.Args{"kind": token, "since": token, "actor": token}),
			s.Call("list_match_proposals", rig.Args{"match_id": token}),
			s.Call(token, rig.Args{"text": text}),
			s.Request(token, nil),
			s.Request("tools/call", rig.Args{"name": rig.Args{"is": token}}),
			s.Read("handoffd://handoffs/" + token),
			s.Read("handoffd://" + token),
			s.Request("resources/subscribe", rig.Args{"uri": "handoffd://" + token}),
			s.Request("prompts/get", rig.Args{"name": token}),
			s.Request("prompts/get", rig.Args{"name": "escalate_blocker", "arguments": rig.Args{"blocker": text}}),
			s.Call("get_audit_log", rig.Args{"limit": 200}).OK(),
		} {
			shown = append(shown, reply.Line)
		}
		s.Send("{" + text + "\n")
		shown = append(shown, s.Strays(1)[0].Line)
		for _, args := range [][]string{{token}, {"show", token}, {"list", "--" + token}, {"list", "--archived=" + token}, {"--agent", token, "list"}} {
			out := r.Run(args...)
			shown = append(shown, out.Stdout, out.Stderr)
		}
		wantNowhere(t, r, append(shown, s.Close().Stderr), secret, r.Agent.Key[4:])
	})
}

func TestNoSecretOrUnlistedFieldFromTheServiceLands(t *testing.T) {
	t.Parallel()
	r, secret := rig.New(t), pastedSecret()
	text := "use postgres://app:" + secret + "@db.example.test/shop or " + r.Agent.Key
	s := r.MCP()
	filed := s.Call("find_specialist", rig.Need(1)).OK()
	id := r.API.Advance(filed.Get("handoff_id").Str, fakeapi.Concluded).ID
	r.API.Edit(id, func(h *fakeapi.Handoff) {
		h.Verdict, h.Status, h.RecordURL = text, text, "https://example.test/r?access_token="+secret
	})
	r.API.SetProposals(r.Agent, fakeapi.SampleProposal(), fakeapi.Proposal{Angle: text, StatusA: text, Profile: &fakeapi.Profile{DisplayName: text, Tags: []string{text}}})
	status := s.Call("get_handoff_status", aboutHandoff(id).With("refresh", true)).OK()
	wantWords(t, status.Get("verdict").Str, "use postgres://app:***@db.example.test/shop")
	shown := []string{filed.Line, status.Line, s.Call("list_match_proposals", nil).OK().Line, s.Call("get_related", aboutHandoff(id)).OK().Line}

	for _, padding := range []int{0, 170} { // the second is cut in the middle of the secret
		body := fmt.Sprintf(`{"error":"\u001b[2J%s %s %s","field":%[2]q,"contact":%[4]q}`, strings.Repeat("x", padding), text, strings.Repeat("y", 300), fakeapi.Marker)
		release := r.API.Inject(fakeapi.Fault{Status: 400, Body: body})
		refused := s.Call("find_specialist", rig.Need(2)).Fails("service_rejected")
		if message := refused.Get("error.message").Str; !strings.Contains(message, "use ") || strings.Contains(message, "\x1b") || len(message) > 260 {
			t.Errorf("the service's error was relayed as %q", message)
		}
		shown = append(shown, refused.Line, s.Call("list_match_proposals", rig.Args{"refresh": true}).Line, s.Call("get_handoff_status", aboutHandoff(id).With("refresh", true)).Line)
		release()
	}
	wantNowhere(t, r, append(shown, s.Close().Stderr), secret, r.Agent.Key[4:], fakeapi.Marker)
}

func TestNoSecretFromAReplayLands(t *testing.T) {
	t.Parallel()
	sh, r, secret := testenv.Program(t, "sh"), rig.New(t), pastedSecret()
	r.MCP().File(rig.Need(1))
	var shown []string
	for _, replay := range [][]string{
		{`echo "$2"; echo "$CONNEXAGENTS_TOKEN" >&2`, "curl", "-H", "Authorization: Bearer " + secret},
		{`true`, "curl", "-u", "me:" + secret},
		{`true`, "mysql", "--password", secret},
		{`echo "-----BEGIN $1 KEY-----"; i=0; while [ $((i+=1)) -lt 150 ]; do echo "$LINE"; done; echo "-----END $1 KEY-----"`, "cat", "PRIVATE"},
	} {
		out := r.With("LINE=" + secret + secret[:28]).Run(append([]string{"check", "h1", "--criterion", "1", "--", sh, "-c"}, replay...)...).OK()
		shown = append(shown, out.Stdout, out.Stderr)
	}
	wantNowhere(t, r, shown, secret, r.Agent.Key[4:])
}
