package seed_test

import (
	"path/filepath"
	"testing"
	"time"

	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/testkit/seed"
	"handoffd/store"
)

func TestABenchmarkHasAtMostFiftyLiveNeeds(t *testing.T) {
	const handoffs = 600
	home := t.TempDir()
	identity := config.Identity{URL: "http://127.0.0.1", Key: t.Name()}
	options := seed.Options{Handoffs: handoffs, Open: seed.OpenAmong(handoffs), Identities: []config.Identity{identity}}
	if _, err := seed.Fill(home, options); err != nil {
		t.Fatal(err)
	}
	db := store.New(filepath.Join(home, "handoffd.db"))
	defer db.Close()
	var live []handoff.Handoff
	err := db.Read(func(tx *store.Tx) (err error) {
		live, err = tx.Live("", null.At(time.Now()))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(live) <= options.Open || len(live)+seed.Room > 50 {
		t.Errorf("%d are live, of which %d are open, and %d may be added", len(live), options.Open, seed.Room)
	}
}
