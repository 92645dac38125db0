package rig

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"time"
)

// Args are a tool's arguments.
type Args map[string]any

// With returns a copy with one argument set.
func (a Args) With(name string, value any) Args {
	c := maps.Clone(a)
	c[name] = value
	return c
}

// Need returns valid arguments for find_specialist, due in two days. The same n
// gives the same texts; different ones share too little to pass for rewordings.
func Need(n int) Args {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	word := func() string {
		var w []byte
		for range 3 {
			w = append(w, "bdfgklmnprstvz"[random.IntN(14)], "aeiou"[random.IntN(5)])
		}
		return string(w)
	}
	path := "/" + word() + "/" + word()
	return Args{
		"gap_summary":         fmt.Sprintf("%s %s on %s fails with error %d after %s %s", word(), word(), path, 1000+n, word(), word()),
		"acceptance_criteria": []string{fmt.Sprintf("%s returns %s %s", path, word(), word())},
		"deadline":            In(48 * time.Hour),
	}
}

// In returns the deadline that is d from now.
func In(d time.Duration) string { return time.Now().Add(d).UTC().Format("2006-01-02T15:04:05.000Z") }
