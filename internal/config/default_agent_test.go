package config

import (
	"crypto/rand"
	"path/filepath"
	"testing"
)

func TestTheFirstKeyStaysTheDefaultWhereverItsServiceIs(t *testing.T) {
	s, _ := load(t, nil)
	for _, id := range []Identity{{Name: "local", URL: "http://127.0.0.1:1/api/v1"}, {Name: "shop", URL: DefaultURL}} {
		id.Key = rand.Text()
		id.Source = filepath.Join(s.AgentsDir(), id.Name+".json")
		if _, err := s.SaveKey(id); err != nil {
			t.Fatal(err)
		}
	}
	if own := s.Keyring().Own; own.Name != "local" {
		t.Errorf("the default agent is %q (%v)", own.Name, own.Err)
	}
}
