package hosts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/autostart"
	"handoffd/internal/config"
	"handoffd/internal/mask"
	"handoffd/internal/rawjson"
)

// A kind says how a change is undone.
type kind string

const (
	entryChange   kind = "entry"
	hookChange    kind = "hook"
	monitorChange kind = "monitor"
	serviceChange kind = "service"
)

// A change is what it takes to undo a step. It never holds a secret.
type change struct {
	Kind    kind     `json:"kind"`
	Host    string   `json:"host,omitempty"`
	File    string   `json:"file,omitempty"`
	Path    []string `json:"path,omitempty"`    // in File
	Project string   `json:"project,omitempty"` // if the change is for one project only

	NewFolder string  `json:"new_folder,omitempty"` // the topmost one that setup made on the way to File
	NewFile   bool    `json:"new_file,omitempty"`
	Depth     int     `json:"depth,omitempty"`  // how many steps of Path were there before
	Before    []field `json:"before,omitempty"` // the entry that was taken over

	Agent       string `json:"agent,omitempty"`       // that the entry acts as
	Fingerprint string `json:"fingerprint,omitempty"` // of the key that was in it, whatever that is named later
}

// A field is a value at a path below a change's. A nil value stands for none.
type field struct {
	Path  []string        `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

// keyMark stands in the record where the entry's key was.
const keyMark = "<key>"

// withoutSecrets returns an entry with its key marked, and any other secret masked.
func withoutSecrets(entry gjson.Result, key string) []byte {
	return rawjson.Rewrite(nil, "", entry, func(member, text string) string {
		switch {
		case member != keyVar:
			return mask.New().Field(member, text)
		case strings.TrimSpace(text) == key && key != "":
			return keyMark
		}
		return text // which only names a variable
	})
}

func (c change) samePlace(other change) bool {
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
	if err := cmp.Or(err, json.Unmarshal(data, &r.changes)); err != nil {
		return nil, fmt.Errorf("%s, which says how to undo setup, is damaged: %w; mend it or remove it", r.path, err)
	}
	return r, nil
}

// add keeps an earlier change of the same place, which has what the user had, unless c takes over an entry again.
func (r *record) add(c change) error {
	i := slices.IndexFunc(r.changes, c.samePlace)
	switch {
	case i < 0:
		r.changes = append(r.changes, c)
	case c.Before != nil:
		r.changes[i] = c
	}
	return r.save()
}

// drop forgets a change that is undone, and removes the folders that it leaves empty.
func (r *record) drop(c change) error {
	removeEmptyFolders(filepath.Dir(c.File), c.NewFolder)
	r.changes = slices.DeleteFunc(r.changes, c.samePlace)
	return r.save()
}

func (r *record) save() error {
	if len(r.changes) == 0 {
		return os.RemoveAll(r.path)
	}
	return writeFile(r.path, encode(r.changes))
}

// Remove undoes what setup did to the named host, or else all that it did, the latest first.
// What the user has replaced since stays, and so do the keys and the database.
func (s *Setup) Remove(ctx context.Context) Report {
	r := &run{Setup: s, ctx: ctx}
	for _, c := range slices.Backward(slices.Clone(s.record.changes)) {
		if !s.covers(c) {
			continue
		}
		err := r.undo(c)
		if err == nil {
			err = s.record.drop(c)
		}
		if err != nil { // it stays in the record, so that a later run can finish
			r.Problems = append(r.Problems, err)
		}
	}
	for _, h := range s.hosts {
		entries, _ := h.entriesIn(s.listsOf(h)...) // a file that cannot be read has none to point out
		for _, e := range entries {
			if s.isHere(e) {
				r.note("%s still runs handoffd. Delete it there if you want it gone.", e)
			}
		}
	}
	r.note("Saved keys stay, until `handoffd logout`.")
	return r.Report
}

// covers reports whether the options ask for c to be undone.
func (s *Setup) covers(c change) bool {
	if s.File != "" {
		return c.File == s.File
	}
	return s.Host == "" || c.Host == s.hosts[0].name && (s.Project == "" || c.Project == s.Project)
}

func (r *run) undo(c change) error {
	h, _ := lookup(c.Host) // the service has none
	switch c.Kind {
	case serviceChange:
		service, err := autostart.New(r.Settings)
		if err != nil {
			return err
		}
		return r.do("Stop and remove the service", func() error { return service.Uninstall(r.ctx) })
	case monitorChange:
		return r.do(c.Host+": Remove the plugin in "+c.File, func() error { return removePlugin(c.File) })
	case hookChange:
		return r.undoEdit("Remove the hook from "+c.File, c, func(f *file) error {
			r.putHooks(h, f.json(), nil)
			if len(r.findHooks(h, f.json())) > 0 {
				r.note("The hook in %s stays, since you have added to its command.", c.File)
			}
			return nil
		})
	case entryChange:
		last := len(c.Path) - 1
		e := entry{list: place{file: c.File, path: c.Path[:last], project: c.Project}, name: c.Path[last]}
		return r.undoEdit(fmt.Sprint("Undo ", e), c, func(f *file) error {
			return r.undoEntry(f, h.readEntry(f, e.list, e.name), c)
		})
	}
	return nil
}

// removePlugin leaves any file that the user has put there, and so the folders that hold it.
func removePlugin(folder string) (err error) {
	for _, name := range []string{manifestFile, monitorsFile} {
		path := filepath.Join(folder, name)
		err = errors.Join(err, os.RemoveAll(path))
		removeEmptyFolders(filepath.Dir(path), folder)
	}
	return err
}

// undoEdit also removes the containers, and the file, that the change made and that are now empty.
func (r *run) undoEdit(what string, c change, edit func(*file) error) error {
	f, err := load(c.File)
	if err != nil || !f.exists {
		return err
	}
	if err := edit(f); err != nil {
		return err
	}
	prune(f, c.Path, c.Depth)
	data, changed, err := f.edited()
	if err != nil || !changed {
		return err
	}
	return r.do(c.Host+": "+what, func() error {
		if c.NewFile && strings.Trim(string(data), "{}"+space) == "" {
			return os.Remove(followLinks(c.File))
		}
		return writeFile(c.File, data)
	})
}

// undoEntry removes an entry that setup added, and puts one that it took over back as it was.
func (r *run) undoEntry(d document, e entry, c change) error {
	if !r.isHere(e) || e.value(keyVar) != "" { // the user has made it their own
		return nil
	}
	if c.Before == nil {
		d.remove(c.Path)
	}
	key := r.savedKey(c)
	for _, f := range c.Before {
		value := gjson.ParseBytes(f.Value)
		if key == "" && strings.Contains(value.Raw, keyMark) {
			return fmt.Errorf("%s cannot be put back, since its key is no longer saved. Save it with "+
				"`handoffd login --agent %q` and run `handoffd setup --remove` again, or delete the entry", e, c.Agent)
		}
		putBack(d, under(c.Path, f.Path...), value, key)
	}
	return nil
}

// putBack edits member by member, which keeps the layout. A value that was recorded masked stays as it is now.
func putBack(d document, path []string, value gjson.Result, key string) {
	switch {
	case !value.Exists():
		d.remove(path)
	case value.IsObject() && d.get(path) != nil:
		members := value.Map()
		for _, name := range namesAt(d, path) {
			if !members[name].Exists() {
				d.remove(under(path, name))
			}
		}
		for name, member := range value.ForEach {
			putBack(d, under(path, name.Str), member, key)
		}
	case !strings.Contains(value.Raw, "***") || d.get(path) == nil:
		d.set(path, rawjson.Rewrite(nil, "", value, func(_, text string) string {
			return strings.ReplaceAll(text, keyMark, key)
		}))
	}
}

// savedKey returns the key that c took, or else the one that has replaced it, or nothing.
func (s *Setup) savedKey(c change) (key string) {
	for _, id := range s.Settings.Keyring().All {
		if id.Fingerprint() == c.Fingerprint {
			return id.Key
		}
		if id.Name != "" && strings.EqualFold(id.Name, c.Agent) {
			key = id.Key
		}
	}
	return key
}

// LogoutWarnings says which entries of setup's stop working without a saved key.
func (s *Setup) LogoutWarnings(id config.Identity) (warnings []string) {
	for _, c := range s.record.changes {
		if c.Kind == entryChange && c.Agent == id.Name {
			warnings = append(warnings, fmt.Sprintf("%s stops working without this key, by its entry in %s.", c.Host, c.File))
		}
		if c.Fingerprint == id.Fingerprint() {
			warnings = append(warnings, "setup moved this key out of "+c.File+", so this may be the only copy. "+
				"`handoffd setup --remove` puts it back.")
		}
	}
	return warnings
}
