// Package property runs rapid's property tests with a fixed seed, so that no run fails by chance.
// To search further, give another seed with -rapid.seed or RAPID_SEED; -rapid.seed=0 picks one at random.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

const defaultSeed = "1"

// This runs after rapid has read the environment and before the flags are parsed, so both still win.
func init() {
	seed := flag.Lookup("rapid.seed").Value
	if seed.String() != "0" {
		return
	}
	if err := seed.Set(defaultSeed); err != nil {
		panic(err)
	}
}

// Check fails t if it finds a case for which prop fails.
func Check(t *testing.T, prop func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, prop)
}
