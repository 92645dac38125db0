package e2e

import (
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestFilingPointsToAProblemThatWasConcluded(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	first := rig.Need(1).With("gap_summary", "GET /orders returns 401 after the OAuth token is refreshed")
	end := r.API.Advance(s.File(first.With("notes", "the scope was missing")), fakeapi.Concluded)
	r.Run("poll").OK()

	again := first.With("gap_summary", "Listing orders gives 401 with a refreshed OAuth token")
	for _, need := range []rig.Args{again.With("dry_run", true), again} {
		s.Call("find_specialist", need).OK().Has("concluded_before.#.ref", `["h1"]`).
			Has("concluded_before.0.verdict", end.Verdict).Has("concluded_before.0.notes", "the scope was missing")
	}
	unrelated := first.With("gap_summary", "The nightly export of orders times out while uploading to the bucket")
	s.Call("find_specialist", unrelated.With("dry_run", true)).OK().Has("[concluded_before]", "[]")
	r.As(r.API.NewAgent()).MCP().Call("find_specialist", first.With("dry_run", true)).OK().Has("[concluded_before]", "[]")
}

func TestFilingAdvisesOnTheTagAndOnALongSummary(t *testing.T) {
	t.Parallel()
	s := rig.New(t).MCP()
	for _, need := range []rig.Args{rig.Need(1).With("dry_run", true), rig.Need(1)} {
		wantWords(t, s.Call("find_specialist", need).OK().Get("note").Str, "domain_hint", "routes only")
	}
	s.Call("find_specialist", rig.Need(2).With("domain_hint", "api-auth")).OK().Has("[note]", "[]")
	long := rig.Need(3).With("gap_summary", strings.Repeat("at frame ", 80))
	wantWords(t, s.Call("find_specialist", long).Fails("invalid_input").Text(), "trace to notes")
}
