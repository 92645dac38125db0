package hosts

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// list returns the list that holds the entry of an entryChange.
func (c change) list() place {
	return place{file: c.File, path: c.Path[:len(c.Path)-1], project: c.Project}
}

// lostKey reports whether the change took a key out of the file, rather than a variable's name.
func (c change) lostKey() bool {
	return slices.ContainsFunc(c.Before, func(f field) bool { return strings.Contains(f.text(), keyMark) })
}

// text returns the field's value if that is a string.
func (f field) text() string {
	var text string
	_ = json.Unmarshal(f.Value, &text)
	return text
}

// undoEntry removes an entry that setup added, and puts one that it took over back as it was.
func (r *remover) undoEntry(c change) error {
	h, err := lookup(c.Host)
	if err != nil {
		return err
	}
	f, err := load(c.File)
	if err != nil {
		return err
	}
	e, err := readEntry(f, h, c.list(), c.Path[len(c.Path)-1])
	if err != nil {
		return f.cannotEdit(err)
	}
	ours := e.runs == runsHandoffd || len(e.argv) > 0 && e.argv[0] == r.Executable
	switch {
	case !ours:
		return r.record.drop(c)
	case r.Settings.Rehearsing() && r.isReal(e):
		r.leaveEntry(e, "it is for real work and this is a rehearsal")
		return nil
	case c.Before != nil:
		return r.planRestore(h, e, c)
	case e.hasKey():
		r.leaveEntry(e, "a key has been put in it")
		return r.record.drop(c)
	}
	r.planUndo(fmt.Sprintf("Remove %s", e), c, func(f *file) { f.remove(c.Path) })
	return nil
}

func (r *remover) leaveEntry(e entry, reason string) {
	r.leavesEntries = true
	r.note("%s still runs handoffd. It stays, since %s.", e, reason)
}

// planRestore keeps the change in the record if the key is missing, so that a later run can finish.
func (r *remover) planRestore(h host, e entry, c change) error {
	key := r.savedKey(c)
	if c.lostKey() && key == "" {
		return fmt.Errorf("%s cannot be put back, since its key is no longer saved. Save it with "+
			"`handoffd login --agent %q` and run `handoffd setup --remove` again, or delete the entry", e, c.Agent)
	}
	fields := slices.Clone(c.Before)
	for i, f := range fields {
		if slices.Contains(f.Path, keyVar) && f.text() != "" {
			fields[i].Value = encode(strings.ReplaceAll(f.text(), keyMark, key))
			restored, _ := expand(fields[i].text())
			r.keysAtHand = append(r.keysAtHand, restored)
		}
	}
	r.planUndo(fmt.Sprintf("Put %s back as it was", e), c, func(f *file) {
		for _, field := range fields {
			field.putIn(f, c.Path)
		}
		prune(f, under(c.Path, h.envKey()), len(c.Path))
	})
	return nil
}

// savedKey returns the key that c took, or else the one that has replaced it, or nothing.
func (s *Setup) savedKey(c change) string {
	var replacement string
	for _, id := range s.withoutURL().Keyring().All {
		if id.Fingerprint() == c.Fingerprint {
			return id.Key
		}
		if id.Name != "" && strings.EqualFold(id.Name, c.Agent) {
			replacement = id.Key
		}
	}
	return replacement
}
