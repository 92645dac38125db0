package hosts

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/config"
)

// enabledPlugins returns the ids, NAME@MARKETPLACE, of the host's enabled plugins with one of these names.
func enabledPlugins(f *file, names ...string) []string {
	var ids []string
	for _, list := range []string{"enabledPlugins", "plugins"} { // Claude Code's and Codex's
		for id, state := range gjson.ParseBytes(f.get([]string{list})).ForEach {
			name, _, _ := strings.Cut(id.Str, "@")
			enabled := state.Type == gjson.True || state.IsObject() && state.Get("enabled").Type != gjson.False
			if enabled && slices.Contains(names, strings.ToLower(name)) {
				ids = append(ids, id.Str)
			}
		}
	}
	return ids
}

func (s *Setup) hasOwnPlugin(h host) (bool, error) {
	if h.pluginFile == "" || s.File != "" || s.Project != "" {
		return false, nil
	}
	f, err := load(h.pluginFile)
	if err != nil {
		return false, err
	}
	return len(enabledPlugins(f, serverName)) > 0, nil
}

// planOldPlugin turns off the old client's Claude Code plugin, once handoffd has that agent's key.
func (p *planner) planOldPlugin(v *visit) error {
	if v.name != claudeCode || p.File != "" {
		return nil
	}
	f, err := load(v.pluginFile)
	if err != nil {
		return err
	}
	for _, id := range enabledPlugins(f, oldClient, "connexagents") {
		if p.Settings.Rehearsing() && isRealPlugin(pluginOptions(f, id).Get("api_url").Str) {
			return fmt.Errorf("this is a rehearsal, and the plugin %s is for real work. Disable it first", id)
		}
		if p.Project != "" {
			p.note("The plugin %s is enabled in every project; `handoffd setup %s --write` replaces it.", id, v.name)
			continue
		}
		v.pluginAgent, err = p.planPluginKey(v, f, id)
		if err != nil {
			return err
		}
		v.oldPlugins = append(v.oldPlugins, id)
	}
	return nil
}

func pluginOptions(f *file, id string) gjson.Result {
	return gjson.ParseBytes(f.get([]string{"pluginConfigs", id, "options"}))
}

// planPluginKey returns the agent that takes the plugin's place. Claude Code keeps a plugin's
// secrets to itself, so unless the key is among the plain options it must be saved already.
func (p *planner) planPluginKey(v *visit, f *file, plugin string) (agent string, err error) {
	options := pluginOptions(f, plugin)
	address := options.Get("api_url").Str
	if address == "" && p.Settings.Rehearsing() {
		address = p.Settings.URL // a rehearsal sends nothing to the default service
	}
	id := p.identityOf("the plugin "+plugin, config.IdentityFile{
		Key:     options.Get("token").Str,
		URL:     address,
		AgentID: options.Get("agent_id").Str,
	})
	if id.Err == nil && (id.IsFake() || !p.Settings.Rehearsing()) {
		id.Name = p.nameKey(id, v.name)
		p.planSaveKey(v.name, id)
		return id.Name, nil
	}
	for _, known := range p.identities {
		if id.AgentID != "" && known.AgentID == id.AgentID && known.URL == id.URL {
			return known.Name, nil
		}
	}
	i := slices.IndexFunc(p.identities, sameName(p.defaultAgent()))
	mayBeDefault := i >= 0 && (id.AgentID == "" || p.identities[i].AgentID == "")
	if p.Settings.Agent != "" || mayBeDefault {
		return "", nil
	}
	return "", fmt.Errorf("the plugin %s runs %s, and Claude Code keeps its key to itself. "+
		"Save that key with `handoffd login`, and run setup again", plugin, oldClient)
}

// planPluginsOff comes after the entry, so that a failure never leaves the host with neither.
func (p *planner) planPluginsOff(v *visit) error {
	for _, id := range v.oldPlugins {
		c := change{Kind: pluginChange, Host: v.name, File: v.pluginFile, Path: []string{"enabledPlugins", id}}
		err := p.planEdit(fmt.Sprintf("Turn off the plugin %s in %s", id, c.File), c, func(f *file) error {
			f.set(c.Path, encode(false))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *remover) undoPlugin(c change) error {
	f, err := load(c.File)
	if err != nil {
		return err
	}
	if f.get(c.Path) == nil { // it has been uninstalled
		return r.record.drop(c)
	}
	what := fmt.Sprintf("Turn the plugin %s on again", c.Path[len(c.Path)-1])
	r.planUndo(what, c, func(f *file) { f.set(c.Path, json.RawMessage("true")) })
	return nil
}
