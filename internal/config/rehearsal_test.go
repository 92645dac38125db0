package config

import (
	"path/filepath"
	"testing"
)

func TestOnlyADeclarationMakesARehearsal(t *testing.T) {
	for variable, want := range map[string]bool{
		"CONNEXAGENTS_API_URL=http://127.0.0.1:1/api/v1":                   false,
		RehearsalVariable + "=1":                                           true,
		"HANDOFFD_HOME=" + filepath.Join(t.TempDir(), rehearsalPrefix+"1"): true,
	} {
		s, err := load(t, nil, variable)
		if err != nil || s.Rehearsing() != want {
			t.Errorf("with %s: want %v (%v)", variable, want, err)
		}
	}
}
