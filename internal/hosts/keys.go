package hosts

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"handoffd/internal/config"
)

// Keys saves and removes keys, as login and logout do.
type Keys interface {
	// Save checks the key at its URL, and saves it under its name.
	Save(ctx context.Context, id config.Identity) error
	Remove(ctx context.Context, name string) error
}

// withoutURL returns the settings as if this shell named no URL, so that each key has its own or the default.
func (s *Setup) withoutURL() *config.Settings {
	settings := *s.Settings
	settings.URL = ""
	return &settings
}

func (s *Setup) identityOf(source string, file config.IdentityFile) config.Identity {
	return s.withoutURL().Identity("", source, file)
}

// readKey sets e.key if the entry's own key can be saved, and otherwise says why it stays.
func (p *planner) readKey(h host, e *entry) {
	if !e.hasKey() || e.runs != runsHandoffd && e.runs != runsOldClient {
		return
	}
	key, keyKnown := e.value(keyVar)
	address, addressKnown := e.value(urlVar)
	agentID, _ := e.value(agentIDVar)
	e.key = p.identityOf(e.String(), config.IdentityFile{Key: key, URL: address, AgentID: agentID})
	var reason string
	switch {
	case !keyKnown || !addressKnown || e.literal(pluginKeyVar) != "":
		reason = "only the host knows its value or its service"
	case e.key.Err != nil:
		reason = "it cannot be used (" + e.key.Err.Error() + ")"
	case !onlyMarksKey.MatchString(e.markedKey()):
		reason = "its value has several parts"
	case address == "" && p.baseLaunch().env[urlVar] != "":
		reason = "the entry names no service, and this shell names another than the default"
	case e.home() != p.Settings.Home && p.Settings.Home == defaultHome():
		reason = "the entry has a " + homeVar + " of its own"
	default:
		e.key.Name = p.nameKey(e.key, e.name, h.name)
		return
	}
	e.key = config.Identity{}
	told := "conversations are told nothing at their start, and Claude Code is not woken"
	if variable := e.keyVariable(); variable != "" {
		told = "conversations are told and woken only if the host passes on " + variable
	}
	p.note("The key stays in %s, since %s. Until you save it with `handoffd login`, "+
		"nothing watches while the host is closed, and %s.", e, reason, told)
}

// onlyMarksKey matches a value that has no secret left in it.
var onlyMarksKey = regexp.MustCompile(
	`^\s*(` + keyMark + `|\$\w+|\$?\{(env:)?\w+(:-(` + keyMark + `)?)?\})\s*$`)

var fitForAgent = regexp.MustCompile(`^\w[\w-]{0,39}$`)

// nameKey returns the name under which a key is saved, or will be. It never takes another key's.
func (p *planner) nameKey(id config.Identity, wishes ...string) string {
	if known := p.nameOf(id); known != "" {
		return known
	}
	wishes = slices.DeleteFunc(wishes, func(name string) bool {
		return name == serverName || strings.HasPrefix(name, "connex") || !fitForAgent.MatchString(name)
	})
	if len(p.identities) == 0 {
		wishes = slices.Insert(wishes, len(wishes)-1, "default")
	}
	id.Name = wishes[0]
	for n := 2; slices.ContainsFunc(p.identities, sameName(id.Name)); n++ {
		id.Name = fmt.Sprintf("%s-%d", wishes[0], n)
	}
	p.identities = append(p.identities, id)
	return id.Name
}

func sameName(name string) func(config.Identity) bool {
	return func(id config.Identity) bool { return strings.EqualFold(id.Name, name) }
}

func (p *planner) nameOf(id config.Identity) string {
	for _, known := range p.identities {
		if known.Fingerprint() == id.Fingerprint() {
			return known.Name
		}
	}
	return ""
}

func (p *planner) isSaved(name string) bool {
	return slices.ContainsFunc(p.identities[:p.saved], sameName(name))
}

func (p *planner) agentNames() string {
	var names []string
	for _, id := range p.identities {
		names = append(names, id.Name)
	}
	return strings.Join(names, ", ")
}

// defaultAgent returns the agent of a process that names none, once the plan's keys are saved, if that is clear.
func (p *planner) defaultAgent() string {
	if p.saved == 0 && len(p.identities) == 1 {
		return p.identities[0].Name
	}
	id, _ := p.Settings.FindAgent("") // without a default it has no name
	return id.Name
}

// agentOf returns the agent that an entry now acts as, if that is known.
func (p *planner) agentOf(e entry) string {
	switch {
	case e.hasKey():
		return e.key.Name
	case p.isLeftOver(e):
		return ""
	case e.agent() == "":
		return p.defaultAgent()
	}
	if id, err := p.Settings.FindAgent(e.agent()); err == nil {
		return id.Name
	}
	return e.agent()
}

// shellAgent returns the name that an entry must give to act with the shell's key, which not all hosts pass on.
func (p *planner) shellAgent() string {
	name := p.nameOf(p.shellKey)
	if name == p.defaultAgent() {
		return ""
	}
	return name
}

// shutOutShellKey keeps the shell's key, which hosts may pass on, from coming before the agent that l names.
func (p *planner) shutOutShellKey(l launch) {
	if l.agent != "" && p.shellKey.Key != "" && !strings.EqualFold(l.agent, p.nameOf(p.shellKey)) {
		l.env[keyVar] = ""
	}
}

// planShellKey saves the environment's key, which the service and some hosts never see.
func (p *planner) planShellKey() {
	id := p.shellKey
	if id.Key == "" || p.Settings.Agent != "" || p.nameOf(id) != "" {
		return
	}
	id.Name = p.nameKey(id, "shell")
	p.planSaveKey("", id)
	p.Steps[len(p.Steps)-1].optional = true
}

func (p *planner) planSaveKey(hostName string, id config.Identity) {
	what := fmt.Sprintf("Check the key from %s at %s, and save it as the agent %s", id.Source, id.URL, id.Name)
	isNew := !p.isSaved(id.Name)
	p.add(Step{Host: hostName, What: what, apply: func(ctx context.Context) error {
		if err := p.Keys.Save(ctx, id); err != nil {
			return err
		}
		if !isNew {
			return nil
		}
		return p.record.add(change{Kind: keyChange, Agent: id.Name})
	}})
}

// undoKey removes a key that setup saved, unless a host still needs it or this may be its only copy.
func (r *remover) undoKey(c change) error {
	id, err := r.withoutURL().FindAgent(c.Agent)
	if err != nil { // logout has removed it
		return r.record.drop(c)
	}
	var reason string
	switch {
	case r.leavesEntries || len(r.Problems) > 0:
		reason = "a host may still use it"
	case !slices.Contains(r.keysAtHand, id.Key):
		reason = "it may be the only copy"
	}
	if reason != "" {
		r.note("%s stays, as %s. To remove it: handoffd logout --agent %q", id.Source, reason, id.Name)
		return nil
	}
	what := fmt.Sprintf("Remove %s, whose key you have elsewhere", id.Source)
	r.add(Step{What: what, optional: true, apply: func(ctx context.Context) error {
		if slices.ContainsFunc(r.record.changes, func(other change) bool { return other.Kind == entryChange }) {
			return errors.New("an entry that may need it is still there")
		}
		if err := r.Keys.Remove(ctx, id.Name); err != nil {
			return err
		}
		removeEmptyFolders(r.Settings.AgentsDir(), r.Settings.AgentsDir())
		return r.record.drop(c)
	}})
	return nil
}
