package hosts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// keyMark stands in the record where a key was.
const keyMark = "<key>"

func (e entry) change(h host) change {
	return change{Kind: entryChange, Host: h.name, File: e.list.file, Path: e.path(), Project: e.list.project}
}

func (h host) newEntry(l launch) json.RawMessage {
	argv := launch{executable: l.executable, agent: l.agent}.argv("mcp")
	if h.oneCommand {
		return encode(struct {
			Type        string            `json:"type"`
			Command     []string          `json:"command"`
			Environment map[string]string `json:"environment,omitempty"`
		}{Type: h.entryType, Command: argv, Environment: l.env})
	}
	return encode(struct {
		Type    string            `json:"type,omitempty"`
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env,omitempty"`
	}{Type: h.entryType, Command: argv[0], Args: argv[1:], Env: l.env})
}

// fieldsFor returns what an entry must hold to start l. Its other members, variables and flags stay.
func (p *planner) fieldsFor(h host, e entry, l launch) []field {
	args := e.argsFor(l.agent)
	fields := []field{
		{Path: []string{"command"}, Value: encode(l.executable)},
		{Path: []string{"args"}, Value: encode(args)},
	}
	if h.oneCommand {
		fields = []field{{Path: []string{"command"}, Value: encode(slices.Insert(args, 0, l.executable))}}
	}
	var unwanted []string
	if e.key.Key != "" {
		unwanted = []string{keyVar, agentIDVar}
	}
	if p.isLeftOver(e) {
		unwanted = []string{homeVar, urlVar}
	}
	for _, name := range unwanted {
		if _, wanted := l.env[name]; !wanted && e.env[name] != nil {
			fields = append(fields, field{Path: []string{h.envKey(), name}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		if value, _ := e.value(name); value != l.env[name] || e.env[name] == nil {
			fields = append(fields, field{Path: []string{h.envKey(), name}, Value: encode(l.env[name])})
		}
	}
	return fields
}

// argsFor returns the arguments of the mcp command, keeping flags such as --read-only.
func (e entry) argsFor(agent string) []string {
	var args []string
	if e.runs == runsHandoffd {
		args = slices.Clone(e.argv[1:])
	}
	if !slices.Contains(args, "mcp") {
		args = slices.Insert(args, 0, "mcp")
	}
	rest, named := cutAgent(args)
	switch agent {
	case named:
		return args
	case "":
		return rest
	}
	return append(rest, "--agent", agent)
}

func (p *planner) planEntryEdit(what string, h host, e entry, fields []field) error {
	c := e.change(h)
	if !e.isSetups() {
		c.Agent = e.key.Name
		c.Fingerprint = e.key.Fingerprint()
		c.Before = e.valuesOf(h, fields)
	}
	return p.planEdit(what, c, func(f *file) error {
		if !bytes.Equal(f.get(e.path()), e.raw) {
			return fmt.Errorf("%s has just changed; run setup again", e)
		}
		for _, field := range fields {
			field.putIn(f, e.path())
		}
		return nil
	})
}

// valuesOf returns what the entry now has in these fields, without its key.
func (e entry) valuesOf(h host, fields []field) []field {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(e.raw, &members) // readEntry has
	var values []field
	for _, f := range fields {
		value := members[f.Path[0]]
		if f.Path[0] == h.envKey() {
			value = e.env[f.Path[1]]
		}
		if slices.Contains(f.Path, keyVar) && e.key.Key != "" {
			value = encode(e.markedKey())
		}
		values = append(values, field{Path: f.Path, Value: value})
	}
	return values
}

func (e entry) markedKey() string { return strings.ReplaceAll(e.literal(keyVar), e.key.Key, keyMark) }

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
