package account

import (
	"path/filepath"
	"slices"
	"strings"

	"handoffd/internal/config"
	"handoffd/store"
)

// A placement is what saving a key does to the identity files.
type placement struct {
	identity config.Identity // the key, with its name and file
	others   int             // how many files there will be beside it
	replaced string          // the file whose key goes out of use, if any
	taken    bool            // that key is not known to be the same agent's
}

// An identityFile is one that is there already.
type identityFile struct {
	config.Identity
	sameAgent bool // it holds the key being saved, or another of the same account
}

// place picks the file for id, a key of account, and fills in its agent id if another key of that account has one.
func (k *Keys) place(tx *store.Tx, id config.Identity, account, name string) (placement, error) {
	var files []identityFile
	for _, old := range k.Reload().All {
		key, err := tx.Key(old.Fingerprint())
		if err != nil {
			return placement{}, err
		}
		sameAccount := account != "" && key.Account == account
		sameAgent := sameAccount || old.Fingerprint() == id.Fingerprint()
		if sameAgent && id.AgentID == "" {
			id.AgentID = old.AgentID
		}
		leftByRehearsal := old.IsFake() && !id.IsFake() // such a file gives way, and may be overwritten
		if old.Name != "" && !leftByRehearsal {         // the environment's key has no file
			files = append(files, identityFile{Identity: old, sameAgent: sameAgent})
		}
	}
	if name == "" {
		name = pickName(files)
	}
	dir := k.settings.AgentsDir()
	id.Name = name
	id.Source = filepath.Join(dir, name+".json")

	i := slices.IndexFunc(files, func(f identityFile) bool { return strings.EqualFold(f.Name, name) })
	if i < 0 {
		return placement{identity: id, others: len(files)}, nil
	}
	old := files[i]
	// A file of ours is overwritten, whatever its letter case. The registration tool's is only hidden.
	if filepath.Dir(old.Source) == dir {
		id.Name = old.Name
		id.Source = old.Source
	}
	id.Registered = old.Registered
	return placement{identity: id, others: len(files) - 1, replaced: old.Source, taken: !old.sameAgent}, nil
}

// pickName names a key that was given no name: it takes the place of the one that it most likely replaces.
func pickName(files []identityFile) string {
	for _, f := range files {
		if f.sameAgent {
			return f.Name
		}
	}
	if len(files) == 1 {
		return files[0].Name
	}
	return "default"
}
