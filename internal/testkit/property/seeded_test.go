package property_test

import (
	"flag"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"handoffd/internal/testkit/property"
)

func TestTwoRunsDrawTheSameCases(t *testing.T) {
	flag.Visit(func(given *flag.Flag) {
		if given.Name == "rapid.seed" && given.Value.String() == "0" {
			t.Skip("a random seed was asked for")
		}
	})
	draw := func() (drawn []int) {
		property.Check(t, func(t *rapid.T) { drawn = append(drawn, rapid.Int().Draw(t, "n")) })
		return drawn
	}
	if first, second := draw(), draw(); !slices.Equal(first, second) {
		t.Errorf("drew %v, then %v", first, second)
	}
}

func TestNoTestCallsRapidUnseeded(t *testing.T) {
	unseeded := regexp.MustCompile(`rapid\.(Make)?Check\(`)
	repository := os.DirFS("../../..")
	err := fs.WalkDir(repository, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !strings.HasSuffix(path, "_test.go") {
			return nil
		}
		text, err := fs.ReadFile(repository, path)
		if unseeded.Match(text) {
			t.Errorf("%s must use property.Check", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
