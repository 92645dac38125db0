package hosts

import (
	"context"
	"fmt"
	"os"
	"slices"
)

// A remover is a Plan in the making, of steps that undo others.
type remover struct {
	*Setup
	Plan
	keysAtHand []string // in the environment or, again, in a host's file
	lateSteps  []func(context.Context) error
}

// undoers plan the undoing of each kind of change.
var undoers = map[kind]func(*remover, change) error{
	entryChange:   (*remover).undoEntry,
	hookChange:    (*remover).undoHook,
	monitorChange: (*remover).undoMonitor,
	pluginChange:  (*remover).undoPlugin,
	keyChange:     (*remover).undoKey,
	serviceChange: (*remover).undoService,
}

// Removal returns the steps that undo what setup did to the named host, or else all that it did.
// What the user has replaced since stays, and so does the database.
func (s *Setup) Removal() *Plan {
	found := s.newPlanner()
	if err := found.checkRehearsalHome(); err != nil {
		return &Plan{Problems: []error{err}}
	}
	r := &remover{Setup: s, keysAtHand: []string{found.shellKey.Key}}
	for _, c := range slices.Backward(slices.Concat(s.unrecorded(), s.record.changes)) {
		undo, known := undoers[c.Kind]
		if !known || !s.covers(c) {
			continue
		}
		if err := undo(r, c); err != nil {
			r.Problems = append(r.Problems, err)
		}
	}
	if len(r.lateSteps) > 0 {
		r.add(Step{What: "Remove the keys that setup saved and that you have elsewhere", apply: r.applyLateSteps})
	}
	return &r.Plan
}

func (r *remover) applyLateSteps(ctx context.Context) error {
	for _, step := range r.lateSteps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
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
			if !e.isSetups() || !belongsHere || s.rehearsing() && s.isReal(e) {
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

// forget drops a change of which nothing is left to undo.
func (r *remover) forget(c change) {
	if err := r.record.drop(c); err != nil {
		r.Problems = append(r.Problems, err)
	}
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
