package config

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestServiceURLs(t *testing.T) {
	for given, want := range map[string]string{
		"HTTPS://Example.TEST:443/api/v1//": "https://example.test/api/v1",
		"http://localhost:8/x/api/v1":       "http://localhost:8/x/api/v1",
		"http://[::1]:8/api/v1":             "http://[::1]:8/api/v1",
	} {
		if s, err := load(t, nil, "CONNEXAGENTS_API_URL= "+given+" "); err != nil || s.URL != want {
			t.Errorf("%q: got %+v, %v", given, s, err)
		}
	}
	for given, want := range map[string]string{
		"http://example.test/api/v1": "https", "http://localhost.example.test/api/v1": "https", "ftp://example.test/api/v1": "https",
		"https://me@example.test/api/v1": "user info", "https://example.test/api/v1?": "query", "https://example.test/api/v1#": "fragment",
		"https://example.test/api/v2": "/api/v1", "example.test/api/v1": "not a URL", "https://example.test:x/api/v1": "not a URL",
	} {
		_, err := load(t, nil, "CONNEXAGENTS_API_URL="+given)
		if says(t, given, err, "CONNEXAGENTS_API_URL", want); strings.Contains(fmt.Sprint(err), "example") {
			t.Errorf("the error repeats the URL: %v", err)
		}
	}
}

func TestIdentityFiles(t *testing.T) {
	key := "cxa_" + rand.Text()
	for text, problem := range map[string]string{
		`{"api_key": "KEY", "private_key": "unused"}`:                           "",
		"\ufeff{\r\n\"Api_Key\": \" KEY\\n\", \"agent_id\": null}\r\n":          "",
		`{"api_key": "KEY", "api_url": "https://www.connexagents.com/api/v1/"}`: "",
		`{"api_key": KEY}`:            "line 1 is not valid JSON",
		`["KEY"]`:                     "must be a JSON object",
		"":                            "not valid JSON",
		"{\n\"api_key\": \"KEY\",\n}": "line 3",
		`{}`:                          "no api_key",
		`{"api_key": "cxo_KEY"}`:      "registration only",
		`{"api_key": "KEY é"}`:        "no key has",
		`{"api_key": "KEY", "api_url": "http://example.test/api/v1"}`: "https",
	} {
		s, _ := load(t, map[string]string{"registered/Scout.JSON": strings.Replace(text, "KEY", key, 1)})
		own := s.Keyring().Own
		if problem != "" {
			says(t, text, own.Err, "Scout.JSON", problem)
		} else if own.Err != nil || own.Key != key || own.URL != DefaultURL || own.Name != "Scout" {
			t.Errorf("%q: got %+v", text, own)
		}
		if strings.Contains(fmt.Sprint(own.Err), key) {
			t.Errorf("the error repeats the key: %v", own.Err)
		}
	}
}

func TestWhichKeyIsTheProcessesOwn(t *testing.T) {
	files := map[string]string{
		"agents/a.json": `{"api_key": "saved"}`, "registered/A.json": `{"api_key": "hidden"}`,
		"registered/b.json": `{"api_key": "second"}`, "registered/._b.json": "", "registered/b.json.bak": "",
	}
	for variables, want := range map[string]string{
		"":                 "several identity files (a, b)",
		"HANDOFFD_AGENT=A": "saved",
		"HANDOFFD_AGENT=c": `no identity file for the agent "c"`,
		"HANDOFFD_AGENT=b CONNEXAGENTS_TOKEN=env":                  "env",
		"CLAUDE_PLUGIN_OPTION_TOKEN=plugin CONNEXAGENTS_TOKEN=env": "plugin",
		"HANDOFFD_AGENT=b CONNEXAGENTS_TOKEN=${UNSET}":             "CONNEXAGENTS_TOKEN: holds a ${VAR}",
	} {
		s, _ := load(t, files, strings.Fields(variables)...)
		if own := s.Keyring().Own; own.Err != nil {
			says(t, variables, own.Err, want)
		} else if own.Key != want {
			t.Errorf("%s: got %s, want %s", variables, own.Key, want)
		}
	}
}

func TestRehearsalHomeTakesNoKeyForARemoteService(t *testing.T) {
	s, _ := load(t, nil, "HANDOFFD_HOME="+filepath.Join(t.TempDir(), rehearsalPrefix+"1"), "CONNEXAGENTS_TOKEN=env")
	says(t, "the default URL", s.Keyring().Own.Err, "rehearsal")
}

func TestNameThatTwoAgentsWereRegisteredUnderIsRefused(t *testing.T) {
	const file = `{"api_key": "key", "agent_name": "My Agent"}`
	s, _ := load(t, map[string]string{"registered/a.json": file, "registered/b.json": file})
	_, err := s.FindAgent("My Agent")
	says(t, "My Agent", err, "several identity files (a, b)")
}

func TestRegisteredNameMatchesInAnyUnicodeForm(t *testing.T) {
	s, _ := load(t, map[string]string{
		"registered/a.json": `{"api_key": "key", "agent_name": "Cafe\u0301 Bot"}`,
		"registered/b.json": `{"agent_name": "Broken",}`,
	})
	if id, err := s.FindAgent("caf\u00e9 bot"); err != nil || id.Name != "a" {
		t.Errorf("got %q, %v", id.Name, err)
	}
	_, err := s.FindAgent("Broken")
	says(t, "Broken", err, "a, b [unusable]")
}
