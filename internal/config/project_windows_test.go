package config

import (
	"os"
	"strings"
	"testing"
)

func TestTheSystemFolderIsNoProjectInAnyCase(t *testing.T) {
	root := os.Getenv("SystemRoot")
	spellings := []string{root, strings.ToUpper(root), strings.ToLower(root)}
	for _, variable := range spellings {
		t.Setenv("SystemRoot", variable)
		for _, spelling := range spellings {
			for _, folder := range []string{spelling + `\system32`, spelling + `\System32\`} {
				if place := PlaceOf(folder); place != (Place{}) {
					t.Errorf("with SystemRoot=%s, %s is %+v", variable, folder, place)
				}
			}
		}
	}
}
