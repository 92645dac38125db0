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
