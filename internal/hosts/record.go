package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A kind names the function that undoes a change.
type kind string

const (
	entryChange   kind = "entry"
	hookChange    kind = "hook"
	monitorChange kind = "monitor"
	pluginChange  kind = "plugin"
	keyChange     kind = "key"
	serviceChange kind = "service"
)

// A change is what it takes to undo a step. It never holds a key.
type change struct {
	Kind kind     `json:"kind"`
	Host string   `json:"host,omitempty"`
	File string   `json:"file,omitempty"`
	Path []string `json:"path,omitempty"` // in File
	// Project is set if the change is for one project only.
	Project string `json:"project,omitempty"`

	NewFolder string `json:"new_folder,omitempty"` // the topmost one that setup made on the way to File
	NewFile   bool   `json:"new_file,omitempty"`
	Depth     int    `json:"depth,omitempty"` // how many steps of Path were there before

	Before      []field `json:"before,omitempty"`      // below Path
	Agent       string  `json:"agent,omitempty"`       // whose key was saved, or is keyMark in Before
	Fingerprint string  `json:"fingerprint,omitempty"` // of that key, whatever it is named later
}

func (c change) samePlace(other change) bool {
	if c.Kind == keyChange && c.Agent != other.Agent {
		return false
	}
	return c.Kind == other.Kind && c.File == other.File && slices.Equal(c.Path, other.Path)
}

// A record is the changes that have not been undone, oldest first. It is kept in handoffd's home.
type record struct {
	path    string
	changes []change
}

func readRecord(home string) (*record, error) {
	r := &record{path: filepath.Join(home, "setup.json")}
	data, err := os.ReadFile(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &r.changes); err != nil {
		return nil, fmt.Errorf("%s, which says how to undo setup, is damaged: %w; mend it or remove it", r.path, err)
	}
	return r, nil
}

func (r *record) has(c change) bool { return slices.ContainsFunc(r.changes, c.samePlace) }

// add keeps what an earlier change of the same place found there, since that is what the user had.
func (r *record) add(c change) error {
	i := slices.IndexFunc(r.changes, c.samePlace)
	if i < 0 {
		c.NewFolder = r.newFolder(c.File)
		r.changes = append(r.changes, c)
		return r.save()
	}
	first := &r.changes[i]
	if first.Before == nil {
		return nil
	}
	if c.Agent != "" {
		first.Agent = c.Agent
		first.Fingerprint = c.Fingerprint
	}
	for _, f := range c.Before {
		if !slices.ContainsFunc(first.Before, func(known field) bool { return slices.Equal(known.Path, f.Path) }) {
			first.Before = append(first.Before, f)
		}
	}
	return r.save()
}

// drop forgets a change that is undone, and removes the folders that it leaves empty.
func (r *record) drop(c change) error {
	removeEmptyFolders(filepath.Dir(c.File), c.NewFolder)
	if !r.has(c) {
		return nil
	}
	r.changes = slices.DeleteFunc(r.changes, c.samePlace)
	return r.save()
}

func (r *record) save() error {
	if len(r.changes) == 0 {
		return os.Remove(r.path)
	}
	data, err := json.MarshalIndent(r.changes, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(r.path, append(data, '\n'))
}

// newFolder returns the topmost folder above file that setup has made, or is about to.
func (r *record) newFolder(file string) string {
	for _, earlier := range r.changes {
		if earlier.NewFolder != "" && isInside(file, earlier.NewFolder) {
			return earlier.NewFolder
		}
	}
	return topmostMissing(filepath.Dir(file))
}
