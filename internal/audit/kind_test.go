package audit_test

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"handoffd/internal/audit"
)

func TestKindsListsEveryKind(t *testing.T) {
	source, err := os.ReadFile("kind.go")
	if err != nil {
		t.Fatal(err)
	}
	var declared []audit.Kind
	for _, match := range regexp.MustCompile(`Kind = "(\w+)"`).FindAllSubmatch(source, -1) {
		declared = append(declared, audit.Kind(match[1]))
	}
	if !slices.Equal(declared, audit.Kinds) {
		t.Errorf("Kinds is %v, but these are declared: %v", audit.Kinds, declared)
	}
}
