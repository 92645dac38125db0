package hosts

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// planEntries takes over the entries that are there, or adds one.
func (p *planner) planEntries(v *visit) error {
	if err := p.checkAgent(v); err != nil {
		return err
	}
	for _, e := range v.entries {
		if err := p.planEntry(v, e); err != nil {
			return err
		}
	}
	listed := slices.ContainsFunc(v.entries, v.isListed)
	switch {
	case v.ownPlugin && len(v.entries) > 0:
		p.note("%s has handoffd's plugin as well as an entry, so it lists each tool twice. Disable one.", v.name)
	case v.ownPlugin:
		p.note("%s has handoffd's plugin, which brings the server and the hook.", v.name)
	case listed:
	case len(v.entries) > 0 && p.Settings.Agent == "" && len(v.oldPlugins) == 0:
		p.note("%s has entries for single projects only. For one in all others, add --agent NAME.", v.name)
	default:
		return p.planNewEntry(v)
	}
	return nil
}

// isListed reports whether e is in the list that setup was asked about.
func (v *visit) isListed(e entry) bool { return e.list.project == v.list.project }

// checkAgent refuses to make a host that works as one agent file on another's account.
func (p *planner) checkAgent(v *visit) error {
	wanted := p.Settings.Agent
	var refusal error
	for _, e := range v.entries {
		if wanted == "" || !v.isListed(e) {
			continue
		}
		current := p.agentOf(e)
		if strings.EqualFold(current, wanted) || current == "" && !e.hasKey() {
			return nil
		}
		if e.hasKey() {
			current = "the agent whose key it holds"
		}
		advice := fmt.Sprintf("To switch, first run `handoffd setup %s --remove`, or delete the entry.", v.name)
		if v.projectFile != "" && p.Project == "" {
			command := fmt.Sprintf("handoffd setup %s --write --agent %q --project .", v.name, wanted)
			advice = "For one project, run this there: " + command + "\n" + advice
		}
		refusal = fmt.Errorf("%s acts as %s, and would then file on %s's account.\n%s", e, current, wanted, advice)
	}
	return refusal
}

func (p *planner) planEntry(v *visit, e entry) error {
	switch {
	case e.runs == runsWrappedOldClient:
		return fmt.Errorf("%s runs %s through a command that may supply its key. Save the key with "+
			"`handoffd login`, delete that entry, and run setup again", e, oldClient)
	case e.runs == runsWrappedHandoffd:
		p.note("%s runs handoffd through another command, and stays as it is.", e)
		v.launches = append(v.launches, p.baseLaunch())
		return nil
	case p.isDouble(v, e):
		what := fmt.Sprintf("Remove %s, which would double the entry that is taken over", e)
		return p.planEdit(what, e.change(v.host), func(f *file) error {
			f.remove(e.path())
			return nil
		})
	}
	l := p.launchOf(v, e)
	v.launches = append(v.launches, l)
	p.noteLimits(e)
	if e.key.Key != "" {
		p.planSaveKey(v.name, e.key)
	}
	what := fmt.Sprintf("Take over %s", e)
	if e.isSetups() {
		what = fmt.Sprintf("Update %s", e)
	}
	if e.key.Key != "" {
		what += ", and remove the key from it"
	}
	return p.planEntryEdit(what, v.host, e, p.fieldsFor(v.host, e, l))
}

// noteLimits points out the user's own settings that keep an agent from handoffd's tools. They stay as they are.
func (p *planner) noteLimits(e entry) {
	settings := gjson.ParseBytes(e.raw)
	if settings.Get("enabled").Type == gjson.False || settings.Get("disabled").Type == gjson.True {
		p.note("%s is turned off, and stays so. Turn it on there to use it.", e)
	}
	for _, name := range []string{"enabled_tools", "includeTools", "tools"} { // Codex's, Gemini's and Copilot's
		allowed := settings.Get(name)
		hasAll := slices.ContainsFunc(allowed.Array(), func(tool gjson.Result) bool {
			return tool.Str == "*" || tool.Str == "get_next_actions"
		})
		if allowed.IsArray() && !hasAll {
			p.note("%s allows only the tools in %s. Remove that list, or add get_next_actions, "+
				"which an agent is told to call.", e, name)
		}
	}
}

// isDouble reports whether e is a plain entry of setup's beside the old client's for the same agent.
func (p *planner) isDouble(v *visit, e entry) bool {
	args, _ := cutAgent(e.argv[1:])
	if !e.isSetups() || len(args) > 1 {
		return false
	}
	return slices.ContainsFunc(v.entries, func(old entry) bool {
		sameAgent := p.agentOf(e) == "" || strings.EqualFold(p.agentOf(e), p.agentOf(old))
		return old.runs == runsOldClient && old.list.project == e.list.project && sameAgent
	})
}

// launchOf keeps the agent, the home and the service that an entry has, unless a rehearsal left them.
func (p *planner) launchOf(v *visit, e entry) launch {
	l := p.baseLaunch()
	l.project = e.list.project
	l.server = e.name
	if e.hasKey() && e.key.Key == "" {
		l.keyInEntry = true
		l.keyVariable = e.keyVariable()
	}
	if p.isLeftOver(e) {
		l.agent = cmp.Or(l.agent, p.shellAgent())
		return l
	}
	if e.home() != defaultHome() && l.env[homeVar] == "" {
		l.env[homeVar] = e.home()
	}
	if address, known := e.value(urlVar); known && (address != "" || e.hasKey()) {
		l.setURL(address)
	}
	switch {
	case e.key.Key != "":
		l.agent = e.key.Name
	case e.hasKey() || e.agent() != "" || !v.isListed(e):
		l.agent = e.agent()
	case l.agent != "" && p.agentOf(e) != "" && !strings.EqualFold(p.agentOf(e), l.agent):
		l.agent = "" // another entry is that agent's
	case l.agent == "" && e.runs == runsOldClient:
		l.agent = p.shellAgent()
	}
	if !l.keyInEntry {
		p.shutOutShellKey(l)
	}
	return l
}

func (p *planner) planNewEntry(v *visit) error {
	l := p.baseLaunch()
	l.project = v.list.project
	l.agent = cmp.Or(l.agent, v.pluginAgent, p.shellAgent())
	if l.agent == "" && len(p.identities) > 1 { // name the default one, so that the plan shows whose account it is
		l.agent = p.defaultAgent()
		if p.saved == 0 {
			l.agent = p.identities[0].Name
		}
		if l.agent == "" {
			return fmt.Errorf("there are several agents (%s); pick one: handoffd setup %s --write --agent NAME",
				p.agentNames(), v.name)
		}
	}
	p.shutOutShellKey(l)
	e := entry{list: v.list, name: p.nameForNew(v)}
	l.server = e.name
	v.launches = slices.Insert(v.launches, 0, l)
	if slices.Contains(v.usedNames, e.name) {
		return fmt.Errorf("%s runs another program; rename that entry, and run setup again", e)
	}
	what := fmt.Sprintf("Add %s", e)
	if l.agent != "" {
		what += ", as the agent " + l.agent
	}
	return p.planEdit(what, e.change(v.host), func(f *file) error {
		f.set(e.path(), v.newEntry(l))
		return nil
	})
}

// nameForNew reuses the name of an entry at the other level. A project's entry
// then takes the place of the user's, where two names would double the tools.
func (p *planner) nameForNew(v *visit) string {
	others := v.entries
	switch {
	case p.Project != "":
		others = entriesIn(v.host, place{file: v.file, path: []string{v.servers}})
		others = append(others, entriesIn(v.host, v.projectList(p.Project))...)
	case p.File == "" && v.projectFile != "":
		here, _ := os.Getwd() // without it there is no project to mind
		others = append(others, p.noteProjectEntries(v.host, here)...)
	}
	for _, e := range others {
		if !slices.Contains(v.usedNames, e.name) {
			return e.name
		}
	}
	return serverName
}

// noteProjectEntries points out the old client in a project's file. That file is not taken over unasked:
// others share it, and whoever wrote it could have any variable sent to any address.
func (p *planner) noteProjectEntries(h host, project string) []entry {
	entries := entriesIn(h, h.projectList(project))
	for _, e := range entries {
		if e.runs == runsOldClient {
			p.note("%s still runs %s. To take it over: handoffd setup %s --write --file %s",
				e, oldClient, h.name, commandLine(p.goos, []string{e.list.file}))
		}
	}
	return entries
}

// entriesIn is for files that are only consulted, so one that cannot be read has none.
func entriesIn(h host, list place) []entry {
	f, err := load(list.file)
	if err != nil {
		return nil
	}
	entries, _ := readEntries(f, h, list)
	return entries
}
