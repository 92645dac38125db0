package hosts

import (
	"context"
	"fmt"
	"os"
	"slices"

	"handoffd/internal/config"
)

// A remover is a Plan in the making, of steps that undo others.
type remover struct {
	*Setup
	Plan
	keysAtHand    []string // in the environment or, again, in a host's file
	leavesEntries bool     // some entry will still run handoffd
}

// undoOrder has the function that plans the undoing of each kind of change. A host gets its
// old plugin back before it loses the entry, and keys go last, when it is clear who needs them.
var undoOrder = []struct {
	kind kind
	undo func(*remover, change) error
}{
	{kind: serviceChange, undo: (*remover).undoService},
	{kind: monitorChange, undo: (*remover).undoMonitor},
	{kind: hookChange, undo: (*remover).undoHook},
	{kind: pluginChange, undo: (*remover).undoPlugin},
	{kind: entryChange, undo: (*remover).undoEntry},
	{kind: keyChange, undo: (*remover).undoKey},
}

// Removal returns the steps that undo what setup did to the named host, or else all that it did.
// What the user has replaced since stays, and so does the database.
func (s *Setup) Removal() *Plan {
	if err := s.checkRehearsalHome(); err != nil {
		return &Plan{Problems: []error{err}}
	}
	r := &remover{Setup: s, keysAtHand: []string{s.newPlanner().shellKey.Key}}
	changes := slices.Concat(s.unrecorded(), s.record.changes)
	slices.Reverse(changes)
	r.noteStrayEntries(changes)
	for _, k := range undoOrder {
		for _, c := range changes {
			if c.Kind != k.kind || !s.covers(c) {
				continue
			}
			if err := k.undo(r, c); err != nil {
				r.Problems = append(r.Problems, err)
			}
		}
	}
	return &r.Plan
}

// noteStrayEntries points out the entries that run handoffd and that no change accounts for.
func (r *remover) noteStrayEntries(changes []change) {
	for _, h := range r.hosts {
		for _, e := range r.recordedOrListed(h) {
			c := e.change(h)
			runsHere := e.runs == runsHandoffd && e.home() == r.Settings.Home
			if runsHere && r.covers(c) && !slices.ContainsFunc(changes, c.samePlace) {
				r.leaveEntry(e, "setup did not write it under that name; delete it there if you want it gone")
			}
		}
	}
}

// covers reports whether the options ask for c to be undone.
func (s *Setup) covers(c change) bool {
	switch {
	case s.Host == "":
		return true
	case s.File != "":
		return c.File == s.File
	case s.Project != "" && c.Project != s.Project:
		return false
	}
	return c.Host == s.hosts[0].name
}

// unrecorded finds the entries and hooks that were set up with no record, or with one in a home that is gone.
func (s *Setup) unrecorded() []change {
	var changes []change
	for _, h := range s.hosts {
		for _, e := range entriesIn(h, s.listOf(h)) {
			belongsHere := e.home() == s.Settings.Home || s.isLeftOver(e)
			if !e.isSetups() || !belongsHere || s.Settings.Rehearsing() && s.isReal(e) {
				continue
			}
			c := e.change(h)
			c.Depth = len(c.Path)
			changes = append(changes, c)
			if h.hookFile != "" && s.File == "" && s.Project == "" {
				changes = append(changes, change{Kind: hookChange, Host: h.name, File: h.hookFile, Path: h.hooksPath()})
			}
		}
	}
	return slices.DeleteFunc(changes, s.record.has)
}

func (r *remover) planUndo(what string, c change, edit func(*file)) {
	r.add(Step{Host: c.Host, What: what, apply: func(context.Context) error { return r.applyUndo(c, edit) }})
}

// applyUndo also removes the containers, and the file, that the change made and that are now empty.
func (r *remover) applyUndo(c change, edit func(*file)) error {
	f, err := load(c.File)
	if err != nil {
		return err
	}
	edit(f)
	prune(f, c.Path, c.Depth)
	if c.NewFile && f.isBlank() {
		err = os.Remove(followLinks(c.File))
	} else {
		err = f.save()
	}
	if err != nil {
		return fmt.Errorf("%w; run setup --remove again when that is mended", err)
	}
	return r.record.drop(c)
}

// LogoutWarnings says what is lost with a saved key: the entries that act with it, and perhaps the key itself.
func (s *Setup) LogoutWarnings(id config.Identity) []string {
	p := s.newPlanner()
	var warnings []string
	for _, h := range s.hosts {
		for _, e := range s.recordedOrListed(h) {
			usesSavedKey := e.runs == runsHandoffd && !e.hasKey() && e.home() == s.Settings.Home
			if usesSavedKey && p.agentOf(e) == id.Name {
				warnings = append(warnings, fmt.Sprintf("%s stops working without this key: %s.", h.name, e))
			}
		}
	}
	takenFromHost := slices.ContainsFunc(s.record.changes, func(c change) bool {
		return c.lostKey() && (c.Agent == id.Name || c.Fingerprint == id.Fingerprint())
	})
	if takenFromHost {
		warnings = append(warnings, "setup moved this key out of a host's file, so this may be the only copy. "+
			"`handoffd setup --remove` puts it back.")
	}
	return warnings
}

// recordedOrListed returns the entries in the host's own file, and in the other files that setup has changed.
func (s *Setup) recordedOrListed(h host) []entry {
	entries := s.readableEntries(h)
	for _, c := range s.record.changes {
		if c.Kind != entryChange || c.Host != h.name {
			continue
		}
		for _, e := range entriesIn(h, c.list()) {
			if !slices.ContainsFunc(entries, func(known entry) bool { return known.change(h).samePlace(e.change(h)) }) {
				entries = append(entries, e)
			}
		}
	}
	return entries
}
