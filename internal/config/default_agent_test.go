package config

import (
	"crypto/rand"
	"path/filepath"
	"testing"
)

func TestAFakesKeyGivesWayToARegisteredOne(t *testing.T) {
	registrations := t.TempDir()
	s, _ := load(t, nil, "CONNEXAGENTS_HOME="+registrations)
	fake := Identity{Name: "fake", Key: rand.Text(), URL: "http://127.0.0.1:1/api/v1"}
	fake.Source = filepath.Join(s.AgentsDir(), "fake.json")
	if _, err := s.SaveKey(fake); err != nil {
		t.Fatal(err)
	}
	registered := Identity{Name: "shop", Key: rand.Text(), Source: filepath.Join(registrations, "shop.json")}
	if err := registered.Save(); err != nil {
		t.Fatal(err)
	}
	if own := s.Keyring().Own; own.Name != "shop" {
		t.Errorf("the default agent is %q (%v)", own.Name, own.Err)
	}
}
