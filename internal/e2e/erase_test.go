package e2e

import (
	"strconv"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// Every text to be erased has this word, which the search index folds and stems to eraseStem.
const eraseWord, eraseStem = "Zorblaxqéngines", "orblaxq"

func erasableNeed() rig.Args {
	return rig.Args{
		"gap_summary": "The " + eraseWord + " endpoint answers 500 to every upload", "acceptance_criteria": []string{eraseWord + " answers 200"},
		"deadline": "2d", "domain_hint": eraseWord, "notes": strings.Repeat(eraseWord+" notes ", 600), "project": "/srv/" + eraseWord,
	}
}

func eraseAtTerminal(r *rig.Rig, args ...string) rig.Output {
	return r.Terminal(append([]string{"erase"}, args...)...).Answer("[y/N]", "y").Wait()
}

func checkErased(t *testing.T, r *rig.Rig) {
	t.Helper()
	if files := r.FilesWith(eraseStem); len(files) > 0 {
		t.Errorf("the text is still in %v; events: %v", files, r.Strings("SELECT seq, kind, action, ref FROM audit_events WHERE instr(detail, ?)", eraseStem))
	}
	r.Run("audit", "verify").OK()
}

func TestEraseLeavesNoByteOfTheText(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s, need := r.MCP(), erasableNeed()
	s.Call("find_specialist", need.With("dry_run", true)).OK()
	s.Call("find_specialist", need.With("deadline", "never")).Fails("invalid_input")
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 400, Body: `{"error":"cannot take ` + eraseWord + `"}`})
	s.Call("find_specialist", need).Fails("service_rejected")
	id, other := s.File(need), s.File(rig.Need(2))
	s.Call("find_specialist", need).Has("tracking.duplicate", true)
	s.Call("update_handoff", rig.Args{"handoff_id": id, "labels": []string{eraseWord}}).OK()
	s.Call("search_handoffs", rig.Args{"query": eraseWord}).Has("handoffs.#", 1)
	s.Call("archive_handoff", rig.Args{"handoff_id": id}).Fails("confirmation_required")
	r.API.Advance(id, fakeapi.Delivered)
	r.API.Edit(id, func(h *fakeapi.Handoff) { h.Verdict = "early " + eraseWord })
	s.Call("get_handoff_status", rig.Args{"handoff_id": id, "refresh": true}).OK()
	for range 300 { // more than one erased event can list
		s.Call("record_check", rig.Args{"handoff_id": id, "criterion": 1, "passed": true, "evidence": eraseWord}).OK()
	}

	r.Run("erase", "h1", "--json").Exits(1).Has("error.code", "policy_violation")
	r.Terminal("erase", "h1").Answer("[y/N]", "").Wait().Exits(1)
	if got := r.Text("SELECT outcome FROM audit_events WHERE action = 'erase'"); got != "policy_violation" || len(r.FilesWith(eraseStem)) == 0 {
		t.Fatalf("before any yes, the log has %q", got)
	}
	eraseAtTerminal(r, strings.ToUpper(id)).OK()
	checkErased(t, r)

	// It still guards against duplicates and is still watched, but takes no more text.
	s.Call("find_specialist", need).Has("tracking.duplicate", true)
	s.Call("update_handoff", rig.Args{"handoff_id": id, "notes": eraseWord}).Fails("invalid_input")
	s.Call("record_check", rig.Args{"handoff_id": id, "criterion": 1, "passed": true, "evidence": eraseWord}).Fails("invalid_input")
	r.API.Advance(id, fakeapi.Concluded)
	r.API.Edit(id, func(h *fakeapi.Handoff) { h.Verdict = "late " + eraseWord })
	r.Run("poll").OK()
	s.Call("get_handoff", rig.Args{"handoff_id": id}).Has("state", "concluded")
	s.Call("search_handoffs", rig.Args{"query": rig.Need(2)["gap_summary"]}).Has("handoffs.0.handoff_id", other)
	checkErased(t, r)
}

func TestEraseVoidsADraftsApprovalAndTakesOtherAttempts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config("[risk]\nfind_specialist = \"high\"\n")
	s := r.MCP()
	askToFile(s, erasableNeed())
	expireApprovals(t, r)
	approval := askToFile(s, erasableNeed().With("acceptance_criteria", []string{eraseWord + " answers 201"}))
	if out := eraseAtTerminal(r, "h1").OK(); !strings.Contains(out.Stdout, "Erased h1, h2.") {
		t.Errorf("it says %q", out.Stdout)
	}
	r.Terminal("approve", approval).Wait().Exits(1)
	if posts := r.API.Posts(); len(posts) > 0 {
		t.Errorf("sent %v", posts)
	}
	checkErased(t, r)
}

func TestEraseNamesAFiledTwin(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.MCP().File(erasableNeed())
	other := r.As(r.API.NewAgent())
	approveAtTerminal(other, draftAlone(other, erasableNeed())).OK()
	needsSent(t, r, 2)
	if out := eraseAtTerminal(r, "h1").OK(); !strings.Contains(out.Stdout, "still in h2") {
		t.Errorf("it says %q", out.Stdout)
	}
	eraseAtTerminal(r, "h2").OK()
	checkErased(t, r)
}

func TestEraseWhileSending(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_TIMEOUT=40s")
	release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Hold: true})
	filing := r.MCP().Go("find_specialist", erasableNeed())
	r.AwaitRequests(fakeapi.Needs, 1)
	eraseAtTerminal(r, "h1").OK()
	release()
	filing.Wait().OK().Has("tracking.state", "pending")
	checkErased(t, r)
}

func TestEraseFailsWhileAReaderKeepsTheText(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.MCP().File(erasableNeed())
	reader, err := r.DB().Begin()
	if err != nil {
		t.Fatal(err)
	}
	if err := reader.QueryRow("SELECT count(*) FROM handoffs").Scan(new(int)); err != nil {
		t.Fatal(err)
	}
	if out := eraseAtTerminal(r, "h1").Exits(1); !strings.Contains(out.Stdout, "is reading") {
		t.Errorf("it says %q", out.Stdout)
	}
	if err := reader.Rollback(); err != nil {
		t.Fatal(err)
	}
	eraseAtTerminal(r, "h1").OK()
	checkErased(t, r)
}

func TestEraseOneEvent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	s.Call("search_handoffs", rig.Args{"query": eraseWord, "limit": "many"}).Fails("invalid_input")
	if len(r.FilesWith(eraseStem)) == 0 {
		t.Fatal("the call's words were not logged, so there is nothing to erase")
	}
	seqOf := func(where string) string { return strconv.Itoa(r.Int("SELECT seq FROM audit_events WHERE " + where)) }
	for range 2 {
		eraseAtTerminal(r, "--seq", seqOf("action = 'search_handoffs'")).OK()
	}
	for _, seq := range []string{seqOf("kind = 'need_sending'"), seqOf("kind = 'erased'"), "999", "0"} {
		eraseAtTerminal(r, "--seq", seq).Exits(1)
	}
	r.Run("erase").Exits(2)
	checkErased(t, r)
}
