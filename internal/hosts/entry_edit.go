package hosts

import (
	"bytes"
	"context"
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
	last := len(c.Path) - 1
	e, err := readEntry(f, h, place{file: c.File, path: c.Path[:last], project: c.Project}, c.Path[last])
	if err != nil {
		return f.cannotEdit(err)
	}
	ours := e.runs == runsHandoffd || len(e.argv) > 0 && e.argv[0] == r.Executable
	switch {
	case !ours:
		r.forget(c)
	case r.rehearsing() && r.isReal(e):
		r.note("%s stays, since it is for real work and this is a rehearsal.", e)
	case c.Before == nil && e.hasKey():
		r.note("%s stays, since a key has been put in it.", e)
		r.forget(c)
	case c.Before == nil:
		r.planUndo(fmt.Sprintf("Remove %s", e), c, func(f *file) { f.remove(c.Path) })
	default:
		r.planRestore(h, e, c)
	}
	return nil
}

func (r *remover) planRestore(h host, e entry, c change) {
	id, err := r.Settings.FindAgent(c.Agent)
	if c.Agent == "" || err != nil {
		id.Key = ""
	}
	var fields []field
	var putBack bool
	for _, f := range c.Before {
		var text string
		if json.Unmarshal(f.Value, &text) == nil && strings.Contains(text, keyMark) {
			f.Value = encode(strings.ReplaceAll(text, keyMark, id.Key))
			putBack = true
		}
		fields = append(fields, f)
	}
	if putBack && id.Key == "" {
		r.note("The key of %s is no longer saved, so %s needs one in %s.", c.Agent, e, keyVar)
	}
	edit := func(f *file) {
		for _, field := range fields {
			field.putIn(f, c.Path)
		}
		prune(f, under(c.Path, h.envKey()), len(c.Path))
	}
	r.add(Step{Host: c.Host, What: fmt.Sprintf("Put %s back as it was", e), apply: func(context.Context) error {
		if err := r.applyUndo(c, edit); err != nil {
			return err
		}
		restored := entry{env: map[string]json.RawMessage{}}
		for _, f := range fields {
			restored.env[f.Path[len(f.Path)-1]] = f.Value
		}
		key, _ := restored.value(keyVar)
		r.keysAtHand = append(r.keysAtHand, key)
		return nil
	}})
}
