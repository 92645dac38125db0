package e2e

import (
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/internal/testkit/rig"
)

func TestAFilingLosesEveryCopyOfASecretAndKeepsItsCode(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	password := pastedSecret()
	urlKey := pastedSecret()
	const frame = "no error at org.shop.Sso.fetchToken(OAuth2SsoClient.java:87)"
	const code = "token = reply.json()['jwt'] works with secret regcred-5d8f7b9c6d"

	// Only the notes, which come last and are never sent, say that the value is a password.
	filed := r.MCP().Call("find_specialist", rig.Need(1).
		With("gap_summary", "login app/"+password+" is refused by https://rpc.example.test/v2/"+urlKey).
		With("acceptance_criteria", []string{frame, code, password + " is accepted"}).
		With("notes", "DB_PASSWORD="+password)).OK()

	sent := gjson.Parse(r.API.Posts()[0])
	const wantSummary = "login app/*** is refused by https://rpc.example.test/v2/***"
	if got := sent.Get("gap_summary").Str; got != wantSummary {
		t.Errorf("the summary went out as %q", got)
	}
	var criteria []string
	for _, criterion := range sent.Get("acceptance_criteria").Array() {
		criteria = append(criteria, criterion.Str)
	}
	if !slices.Equal(criteria, []string{frame, code, "*** is accepted"}) {
		t.Errorf("the criteria went out as %q", criteria)
	}
	wantNowhere(t, r, []string{filed.Line}, password, urlKey)
}
