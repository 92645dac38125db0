package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestNotesAreAddedUnlessReplaced(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	h1 := aboutHandoff("h1")
	s.File(rig.Need(1).With("notes", "the token broke"))
	r.Run("update", "h1", "--notes", "a person's line").OK()
	s.Call("update_handoff", h1.With("notes", "the token broke\nok")).Has("changed", `["notes"]`)
	for _, nothingNew := range []string{"the token broke\nok", "", "the token broke\r\nok\r\n"} {
		s.Call("update_handoff", h1.With("notes", nothingNew)).Has("changed", "[]")
	}
	tooMuch := h1.With("notes", strings.Repeat("n", 15_990)).With("labels", []string{"lost"})
	wantWords(t, s.Call("update_handoff", tooMuch).Fails("invalid_input").Text(), "do not fit", "replace_notes")
	s.Call("update_handoff", h1.With("notes", "a").With("replace_notes", "b")).Fails("invalid_input")
	s.Call("get_handoff", h1).Has("notes", "the token broke\n\na person's line\n\nthe token broke\nok").Has("labels", "[]")

	r.Run("update", "h1", "--replace-notes", "afresh").OK()
	s.File(rig.Need(1).With("notes", "fresh")) // a repeated filing adds in the same way
	s.Call("get_handoff", h1).Has("notes", "afresh\n\nfresh")
	r.Run("update", "h1", "--replace-notes", "").OK()
	s.Call("get_handoff", h1).Has("notes", nil)
}

func TestSearchFindsWordsHoweverCommonOrJoined(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	r.API.SetMaxOpen(fakeapi.Unlimited)
	s := r.MCP()
	file := func(n int, notes string) string {
		return s.File(rig.Need(n).With("notes", notes).With("allow_duplicate", true))
	}
	id := file(1, "authentication of the zebra deployment retries; 401로 인증오류가 API를 HTTP503 ב404")
	file(2, "follows "+id)
	for n := range 51 {
		file(3+n, "auth deploy")
	}
	for _, query := range []string{
		"auth zebra", "authenti", "deploy zebras", "retry", "401", "401로", "오류", "인증", "api", "503", "http503", "404", "h1",
	} {
		if got := s.Call("search_handoffs", rig.Args{"query": query}).Get("handoffs.#.ref").Raw; got != `["h1"]` {
			t.Errorf("%q found %s", query, got)
		}
	}
	s.Call("search_handoffs", rig.Args{"query": "zebra 40"}).Has("handoffs", "[]")
	byID := rig.Args{"query": strings.ToUpper(id), "limit": 1}
	s.Call("search_handoffs", byID).Has("handoffs.#.ref", `["h2"]`).Has("next_cursor", "h2")
	s.Call("search_handoffs", byID.With("cursor", "h2")).Has("handoffs.#.ref", `["h1"]`).Has("next_cursor", nil)
}

func TestSearchFindsWhatTheFirstReleaseIndexed(t *testing.T) {
	t.Parallel()
	r := format1.home(t)
	for query, want := range map[string]string{"401": `["h3","h1"]`, "authorizat": `["h4"]`, "h5 posting": `["h5"]`} {
		r.Terminal("search", query, "--json").Wait().OK().Has("handoffs.#.ref", want)
	}
}

func TestCrowdedLogPagesKeepEveryEventAndHash(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	s := r.MCP()
	wide := rig.Args{}
	for n := range 30 {
		wide[fmt.Sprint("argument_", n)] = strings.Repeat("long text ", 10)
	}
	unwieldy := rig.Args{}
	for n := range 15 {
		unwieldy[fmt.Sprint("part_", n)] = wide
	}
	for _, args := range append(slices.Repeat([]rig.Args{wide}, 25), unwieldy, wide) {
		s.Call("list_handoffs", args).Fails("invalid_input")
	}
	var hashes []string
	pages := 0
	for cursor := ""; pages == 0 || cursor != ""; pages++ {
		page := s.Call("get_audit_log", rig.Args{"action": "list_handoffs", "cursor": cursor}).OK()
		if size := utf8.RuneCountInString(page.Text()); size > 20_000 {
			t.Errorf("a page has %d characters", size)
		}
		for _, hash := range page.Get("events.#.hash").Array() {
			hashes = append(hashes, hash.Str)
		}
		cursor = page.Get("next_cursor").Str
	}
	want := r.Strings("SELECT hash FROM audit_events WHERE action = 'list_handoffs' ORDER BY seq DESC")
	if !slices.Equal(hashes, want) {
		t.Errorf("the pages have %q, want %q", hashes, want)
	}
	if logged := r.Int("SELECT count(*) FROM audit_events WHERE action = 'get_audit_log'"); logged != pages {
		t.Errorf("%d calls were logged %d times", pages, logged)
	}
}

func TestADashReadsStandardInput(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	file := []string{"file", "--summary", "GET /orders returns 401 after a refresh", "--deadline", "2d"}
	both := r.RunInput("text", append(file, "--criterion", "-", "--notes", "-")...).Exits(2)
	wantWords(t, both.Stderr, "--criterion", "--notes", "only one")
	r.RunInput("\ufeffsecond one\r\n\r\nthird one\r\n", append(file, "--criterion", "first one", "--criterion", "-")...).OK()
	r.RunInput("\ufeffa line\r\n  another\r\n", "update", "h1", "--notes", "-").OK()
	r.RunInput("\xff\xfe\xe9\x00\r\x00\n\x00", "update", "h1", "--notes", "-").OK() // as Windows PowerShell saves it
	for input, cause := range map[string]string{"\n": "empty", "caf\xe9": "UTF-8", strings.Repeat("x", 1<<20+1): "1 MB"} {
		wantWords(t, r.RunInput(input, "update", "h1", "--replace-notes", "-").Exits(2).Stderr, cause)
	}
	r.Run("show", "h1", "--json").Has("notes", "a line\n  another\n\né").
		Has("acceptance_criteria", `["first one","second one","third one"]`)
}

func TestCapitalMIsRefusedWhereverASpanIsRead(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for place, out := range map[string]rig.Output{
		"deadline": r.Run("file", "--summary", "GET /orders returns 401 at night", "--criterion", "it works", "--deadline", "2M"),
		"since":    r.Run("audit", "list", "--since", "2M"),
		"until":    r.Run("report", "--until", "2M ago"),
		"wait":     r.Run("wait", "--timeout", "2M"),
		"setting":  r.With("HANDOFFD_TIMEOUT=2M").Run("list"),
		"schedule": r.With("HANDOFFD_SCHEDULE=@EVERY 2M").Run("list"),
	} {
		if out.Exit == 0 || !strings.Contains(out.Stderr, "months or minutes") {
			t.Errorf("%s: exit status %d, %s", place, out.Exit, out.Stderr)
		}
	}
}
