package reference

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"handoffd/internal/testkit/testenv"
)

// diagramOrder returns the import paths in the architecture's diagram, from the top left to the bottom right.
func diagramOrder(t *testing.T) (order []string) {
	t.Helper()
	doc, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.Split(string(doc), "```")[1]) {
		names, _, _ := strings.Cut(line, "    ") // the rest of the line explains them
		for name := range strings.FieldsSeq(names) {
			if !strings.HasPrefix(name, "/") {
				name = "/internal/" + name
			}
			order = append(order, "handoffd"+name)
		}
	}
	return order
}

func TestTheDiagramHasEveryPackageAndImportsPointDown(t *testing.T) {
	const format = `{{if .Module}}{{if .Module.Main}}{{.ImportPath}} {{join .Imports " "}}{{end}}{{end}}`
	listing, err := exec.Command(testenv.Program(t, "go"), "list", "-deps", "-f", format, "handoffd/cmd/handoffd").Output()
	if err != nil {
		t.Fatal(err)
	}
	order := diagramOrder(t)
	packages := 0
	for line := range strings.Lines(string(listing)) {
		packages++
		paths := strings.Fields(line)
		place := slices.Index(order, paths[0])
		if place < 0 {
			t.Errorf("%s is not in the diagram", paths[0])
		}
		for _, imported := range paths[1:] {
			if other := slices.Index(order, imported); other >= 0 && other < place {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
		}
	}
	if packages != len(order) {
		t.Errorf("the program has %d packages, and the diagram %d", packages, len(order))
	}
}
