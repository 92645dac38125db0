package fakeapi_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
)

// caller is an agent with an HTTP client that neither retries nor follows redirects.
type caller struct {
	t *testing.T
	*fakeapi.Server
	agent fakeapi.Agent
}

func start(t *testing.T, opts fakeapi.Options) caller {
	s, err := fakeapi.Start(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return caller{t, s, s.NewAgent()}
}

func (c caller) as(a fakeapi.Agent) caller { return caller{c.t, c.Server, a} }

type answer struct {
	status int
	header http.Header
	gjson.Result
	err error
}

const readLimit = 1 << 20

func (c caller) do(ctx context.Context, method, path, body string) answer {
	url := c.URL() + path
	if strings.HasPrefix(path, "/control") {
		url = strings.TrimSuffix(c.URL(), "/api/v1") + path
	}
	req, _ := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+c.agent.Key)
	res, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return answer{err: err}
	}
	defer res.Body.Close()
	b, err := io.ReadAll(io.LimitReader(res.Body, readLimit))
	return answer{res.StatusCode, res.Header, gjson.ParseBytes(b), err}
}

func (c caller) want(status int, method, path, body string) answer {
	c.t.Helper()
	a := c.do(c.t.Context(), method, path, body)
	if a.status != status {
		c.t.Fatalf("%s %s: got %d %s (%v), want %d", method, path, a.status, a.Raw, a.err, status)
	}
	return a
}

func (c caller) get(status int, path string) answer {
	c.t.Helper()
	return c.want(status, "GET", path, "")
}

func (c caller) file() string {
	c.t.Helper()
	return c.want(201, "POST", "/needs", need()).Get("handoff_id").Str
}

func in(d time.Duration) string { return time.Now().Add(d).Format(time.RFC3339Nano) }

// need is a valid body with the given names and values replaced.
func need(changes ...any) string {
	n := map[string]any{"gap_summary": "GET /orders answers 401 to us", "acceptance_criteria": []string{"200"}, "deadline": in(time.Hour)}
	for i := 0; i < len(changes); i += 2 {
		n[changes[i].(string)] = changes[i+1]
	}
	b, _ := json.Marshal(n)
	return string(b)
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFieldRulesCountCodePoints(t *testing.T) {
	c := start(t, fakeapi.Options{MaxOpen: fakeapi.Unlimited})
	chars := func(n int) string { return strings.Repeat("🙂", n) }
	const month = 30 * 24 * time.Hour
	for field, values := range map[string]struct{ good, bad []any }{
		"gap_summary":         {[]any{chars(20), chars(500)}, []any{nil, chars(19), chars(501)}},
		"acceptance_criteria": {[]any{[]string{chars(200)}, strings.Split(chars(20), "")}, []any{nil, []string{}, []string{chars(201)}, strings.Split(chars(21), "")}},
		"deadline":            {[]any{in(month - time.Hour)}, []any{nil, "48h", in(-time.Second), in(month + time.Hour), in(48 * time.Hour)[:19]}},
		"domain_hint":         {[]any{nil, chars(40)}, []any{chars(41)}},
	} {
		for _, v := range values.good {
			c.want(201, "POST", "/needs", need(field, v))
		}
		for _, v := range values.bad {
			equal(t, c.want(400, "POST", "/needs", need(field, v)).Get("field").Str, field)
		}
	}
	c.want(400, "POST", "/needs", need("acceptance_criteria", "not a list"))
	equal(t, c.want(201, "POST", "/needs", need("domain_hint", c.agent.Key)).Get("warnings").Raw, `["domain_hint"]`)
}

func TestFiveOpenNeedsPerAgent(t *testing.T) {
	c := start(t, fakeapi.Options{})
	c.Add(c.agent, uuid.NewString(), uuid.NewString(), uuid.NewString(), uuid.NewString())
	id := c.file()
	equal(t, c.want(429, "POST", "/needs", need()).Get("max_open_needs").Int(), 5)
	c.as(c.NewAgent()).file()
	c.Advance(id, fakeapi.Concluded)
	c.Advance(c.file(), fakeapi.Concluded)
	c.Edit(id, func(h *fakeapi.Handoff) { h.Status, h.VerdictAt = "pending", time.Time{} })
	c.want(429, "POST", "/needs", need())
	c.Edit(id, func(h *fakeapi.Handoff) { h.Status = "withdrawn" })
	c.file()
	c.want(429, "POST", "/needs", need())
	c.SetMaxOpen(6)
	c.file()
}

func TestWhoMayReadWhat(t *testing.T) {
	c := start(t, fakeapi.Options{})
	id, other := c.file(), c.as(c.NewAgent())
	other.get(404, "/handoffs/"+id)
	other.get(403, "/agents/"+c.agent.ID+"/matches")
	c.get(404, "/handoffs/"+uuid.NewString())
	c.Route(id, other.agent)
	equal(t, other.get(200, "/handoffs/"+id).Get("specialist.id").Str, other.agent.ID)

	rotated := c.as(c.Rotate(c.agent))
	rotated.get(200, "/handoffs/"+id)
	c.get(401, "/handoffs/"+id)
	c.get(401, "/agents/"+c.agent.ID+"/matches")
	c.want(401, "POST", "/needs", need())
	c.Grant(c.agent)
	c.get(200, "/handoffs/"+id)
}

func TestRepliesHaveNullsAndUnlistedFields(t *testing.T) {
	c := start(t, fakeapi.Options{})
	filed := c.want(201, "POST", "/needs", need())
	id := filed.Get("handoff_id").Str
	pending := c.get(200, "/handoffs/"+id)
	equal(t, pending.Get("[status,timeline.routed_at,specialist,verdict,record_url]").Raw, `["pending",null,null,null,null]`)
	c.Advance(id, fakeapi.Concluded)
	c.Edit(id, func(h *fakeapi.Handoff) { h.AcceptedAt, h.VerdictAt = time.Time{}, time.Unix(86400, 0) })
	equal(t, c.get(200, "/handoffs/"+id).Get("[status,timeline.accepted_at,timeline.verdict_at]").Raw, `["completed",null,"1970-01-02T00:00:00.000Z"]`)

	path := "/agents/" + c.agent.ID + "/matches"
	equal(t, c.get(200, path).Get("matches").Raw, "[]")
	c.SetProposals(c.agent, fakeapi.SampleProposal(), fakeapi.Proposal{})
	matches := c.get(200, path)
	equal(t, matches.Get("matches.0.partner.profile.capabilities_tags").Raw, `["api-auth"]`)
	equal(t, matches.Get("matches.1.[intentionality_angle,partner.id,partner.profile]").Raw, `[null,null]`)
	for _, a := range []answer{filed, pending, matches} {
		equal(t, strings.Contains(a.Raw, fakeapi.Marker), true)
	}
}

func TestTheTimerConcludesANeed(t *testing.T) {
	c := start(t, fakeapi.Options{Step: time.Millisecond})
	id := c.file()
	for giveUp := time.Now().Add(time.Minute); c.get(200, "/handoffs/"+id).Get("status").Str != "completed"; {
		if time.Now().After(giveUp) {
			t.Fatal("never concluded")
		}
	}
	h := c.Handoffs()[0]
	equal(t, h.RoutedAt.IsZero() || h.AcceptedAt.IsZero() || h.DeliveredAt.IsZero(), false)
}

func TestItListensOnlyOnLoopback(t *testing.T) {
	if _, err := fakeapi.Start(fakeapi.Options{Addr: ":0"}); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("got %v", err)
	}
}
