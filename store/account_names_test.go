package store

import (
	"maps"
	"path/filepath"
	"testing"

	"handoffd/internal/null"
)

func TestNoTwoAccountsAreCalledTheSame(t *testing.T) {
	db := New(filepath.Join(t.TempDir(), "handoffd.db"))
	t.Cleanup(func() { _ = db.Close() })
	stored := map[string]null.Text{
		"aaaa01": "scout", "bbbb01": "", "cccc01": "Twin", "dddd01": "twin", "dddd02": "twin", "eeee01": "scout",
	}
	want := AccountNames{
		"aaaa01": "scout", "bbbb01": "environment",
		"cccc01": "Twin-cccc", "dddd01": "twin-dddd01", "dddd02": "twin-dddd02",
	}
	var got AccountNames
	err := db.Write(func(tx *Tx) (err error) {
		for id, name := range stored {
			if err := tx.SaveAccount(Account{ID: id, Name: name, CreatedAt: "t"}); err != nil {
				return err
			}
		}
		if err := tx.Merge("eeee01", "aaaa01"); err != nil {
			return err
		}
		got, err = tx.AccountNames()
		return err
	})
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
