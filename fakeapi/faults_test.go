package fakeapi_test

import (
	"testing"

	"handoffd/fakeapi"
)

func TestACutComesBeforeOrAfterTheNeedIsCreated(t *testing.T) {
	c := start(t, fakeapi.Options{})
	body := need()
	for created, after := range []bool{false, true} {
		c.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Cut: true, After: after})
		equal(t, c.do(t.Context(), "POST", "/needs", body).err != nil, true)
		equal(t, len(c.Handoffs()), created)
		equal(t, c.Posts()[created], body)
	}
	c.file()
}

func TestAHeldRequestGoesOnWhenReleased(t *testing.T) {
	c := start(t, fakeapi.Options{})
	release := c.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Hold: true})
	answered := make(chan answer)
	go func() { answered <- c.do(t.Context(), "POST", "/needs", need()) }()
	equal(t, c.Wait(t.Context(), fakeapi.Match{Route: fakeapi.Needs}, 1), nil)
	c.file()
	equal(t, len(c.Handoffs()), 1)
	release()
	release()
	equal(t, (<-answered).status, 201)
	equal(t, len(c.Handoffs()), 2)
}

func TestFaultsAndCountsSelectRequests(t *testing.T) {
	c := start(t, fakeapi.Options{})
	a, b := c.file(), c.file()
	c.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, ID: a, Status: 429, Header: map[string]string{"Retry-After": "7"}})
	for range 2 {
		equal(t, c.get(429, "/handoffs/"+a).header.Get("Retry-After"), "7")
	}
	c.get(200, "/handoffs/"+b)
	c.ClearFaults()
	c.as(c.NewAgent()).get(404, "/handoffs/"+a)
	equal(t, c.Count(fakeapi.Match{}), 6)
	equal(t, c.Count(fakeapi.Match{ID: a}), 3)
	equal(t, c.Count(fakeapi.Match{Route: fakeapi.Handoffs, Key: c.agent.Key}), 3)
}

func TestOddAndEndlessBodies(t *testing.T) {
	c := start(t, fakeapi.Options{})
	c.Inject(fakeapi.Fault{Times: 1, After: true, Body: `{"handoff_id":"{id}","status":7}`})
	id := c.want(200, "POST", "/needs", need()).Get("handoff_id").Str
	equal(t, id, c.Handoffs()[0].ID)
	c.Inject(fakeapi.Fault{Body: "{", Endless: true})
	equal(t, len(c.get(200, "/handoffs/"+id).Raw), readLimit)
}

func TestItComesBackOnTheSamePort(t *testing.T) {
	c := start(t, fakeapi.Options{})
	id := c.file()
	c.Close()
	equal(t, c.do(t.Context(), "GET", "/handoffs/"+id, "").err != nil, true)
	equal(t, c.Reopen(), nil)
	c.get(200, "/handoffs/"+id)
}

func TestControlRoutes(t *testing.T) {
	c := start(t, fakeapi.Options{})
	id := c.file()
	c.want(200, "POST", "/control/handoffs/"+id+"/advance", "")
	equal(t, c.Handoffs()[0].Stage(), fakeapi.Routed)
	equal(t, c.get(200, "/control/handoffs").Get("0.handoff_id").Str, id)
	c.want(404, "POST", "/control/handoffs/h1/advance", "")
	c.want(200, "POST", "/control/agents/"+c.agent.ID+"/propose", "")
	equal(t, c.get(200, "/agents/"+c.agent.ID+"/matches").Get("matches.#").Int(), 1)

	for _, bad := range []string{`{"staus":503}`, `{"status":5}`, `{"route":"need"}`, `{"delay":"soon"}`, ``} {
		c.want(400, "POST", "/control/faults", bad)
	}
	c.want(200, "POST", "/control/faults", `{"route":"handoffs","status":503,"delay":"1ms"}`)
	c.get(503, "/handoffs/"+id)
	c.want(200, "DELETE", "/control/faults", "")
	c.get(200, "/handoffs/"+id)
}
