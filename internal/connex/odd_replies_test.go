package connex_test

import (
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/mask"
	"handoffd/internal/rawjson"
	"handoffd/internal/testkit/rig"
)

// fileWith files a need that the service creates, and answers with the fault.
func fileWith(t *testing.T, fault fakeapi.Fault) (created, returned string, failure *connex.Error) {
	r := rig.New(t)
	fault.After = true
	r.API.Inject(fault)
	body, _ := rawjson.Marshal(rig.Need(1))
	client := connex.New(rig.Patience, "test", mask.New())
	receipt, failure := client.File(t.Context(), config.Identity{URL: r.API.URL(), Key: r.Agent.Key}, body)
	if posts := len(r.API.Posts()); posts != 1 {
		t.Fatalf("%d POSTs, want 1", posts)
	}
	return r.API.Handoffs()[0].ID, string(receipt.Record.ID), failure
}

func TestAnIDIsKeptHoweverOddTheReply(t *testing.T) {
	const id = `{"handoff_id":"{id}"`
	for name, fault := range map[string]fakeapi.Fault{
		"nothing else":      {Body: id + "}"},
		"wrong types":       {Body: id + `,"status":{},"detected_at":"soon","warnings":7,"next_step":[]}`},
		"cut short":         {Body: id + `,"sta`},
		"endless":           {Body: id, Endless: true},
		"deeply nested":     {Body: `{"x":` + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + "," + id[1:] + "}"},
		"a byte order mark": {Body: "\ufeff" + id + "}"},
		"a warning first":   {Body: "Warning: deprecated in line 3\n" + id + "}"},
		"a 5xx":             {Status: 500, Body: id + `,"error":"the mail was not sent"}`},
	} {
		t.Run(name, func(t *testing.T) {
			if created, returned, failure := fileWith(t, fault); returned != created || failure != nil {
				t.Errorf("got %q and %v, want %s", returned, failure, created)
			}
		})
	}
}

func TestAFilingWithoutAnIDIsNeitherRepeatedNorCalledUnsent(t *testing.T) {
	for name, fault := range map[string]fakeapi.Fault{
		"cut":        {Cut: true},
		"empty":      {Status: 204},
		"HTML":       {Body: "<html>"},
		"a null id":  {Body: `{"handoff_id":null}`},
		"half an id": {Body: `{"handoff_id":"3f2a`},
		"endless":    {Endless: true},
		"a redirect": {Status: 307, Header: map[string]string{"Location": "/api/v1/needs"}},
		"a 503":      {Status: 503, Header: map[string]string{"Retry-After": "0"}},
	} {
		t.Run(name, func(t *testing.T) {
			if _, returned, failure := fileWith(t, fault); returned != "" || failure == nil || failure.NeverSent {
				t.Errorf("got %q and %#v", returned, failure)
			}
		})
	}
}
