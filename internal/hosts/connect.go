package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/autostart"
	"handoffd/internal/config"
)

// A Report says what a run did, or would do.
type Report struct {
	Steps    []string // for a person, as imperative sentences
	Notes    []string
	Problems []error
}

// A run goes through the hosts once. A dry one changes nothing, and takes it that each key will be accepted.
type run struct {
	*Setup
	Report
	ctx context.Context
	dry bool

	agents       []config.Identity // the saved keys
	shellKey     config.Identity   // which has no Key unless the environment has a usable one
	defaultAgent string
}

func (r *run) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

func (r *run) do(what string, act func() error) error {
	if !r.dry {
		if err := act(); err != nil {
			return fmt.Errorf("not done: %s: %w", what, err)
		}
	}
	r.Steps = append(r.Steps, what+".")
	return nil
}

// Connect connects the named host, or else every installed one and the service. A dry run gives the plan.
// Keys are saved first, so that no entry is given an agent whose key was refused.
func (s *Setup) Connect(ctx context.Context, dry bool) Report {
	r := &run{Setup: s, ctx: ctx, dry: dry}
	r.readKeys()
	hosts := slices.DeleteFunc(slices.Clone(s.hosts), func(h host) bool { return s.Host == "" && !h.installed() })
	if len(hosts) == 0 {
		r.note("No host was found. setup looks for %s.", strings.Join(Names(), ", "))
	}
	for _, phase := range []func(*run, host) error{(*run).saveKeys, (*run).tryOut, (*run).connect} {
		hosts = slices.DeleteFunc(hosts, func(h host) bool {
			err := phase(r, h)
			if err != nil {
				r.Problems = append(r.Problems, fmt.Errorf("%s was left as it is: %w", h.name, err))
			}
			return err != nil
		})
	}
	if s.Host == "" {
		if err := r.installService(); err != nil { // the hosts work without it
			r.note("The service is left as it is: %s.", err)
		}
	}
	return r.Report
}

// readKeys also saves the environment's key, which the service and some hosts never see.
func (r *run) readKeys() {
	for _, id := range r.Settings.Keyring().All {
		if id.Name != "" {
			r.agents = append(r.agents, id)
		} else if id.Err == nil {
			r.shellKey = id
		}
	}
	usual, _ := r.Settings.FindAgent("") // without a default it has no name
	r.defaultAgent = usual.Name
	if r.shellKey.Key != "" && r.Settings.Agent == "" && r.nameOf(r.shellKey) == "" {
		if err := r.saveKey(r.shellKey, "shell"); err != nil {
			r.note("%s.", err)
		}
	}
}

func (r *run) nameOf(key config.Identity) string {
	for _, id := range r.agents {
		if id.Fingerprint() == key.Fingerprint() {
			return id.Name
		}
	}
	return ""
}

const fitForAgent = `^\w[\w-]{0,39}$`

func (r *run) saveKeys(h host) error {
	entries, err := r.survey(h)
	for _, e := range entries {
		key := r.keyOf(e)
		key.Source = e.String()
		wish := e.name
		if wish == serverName || strings.HasPrefix(wish, "connex") || !matches(fitForAgent, wish) {
			wish = ""
		}
		if wish == "" && len(r.agents) > 0 {
			wish = h.name
		}
		if key.Key != "" && err == nil {
			err = r.saveKey(key, cmp.Or(wish, "default"))
		}
	}
	return err
}

// saveKey never takes another key's name.
func (r *run) saveKey(id config.Identity, wish string) error {
	known := r.nameOf(id)
	id.Name = cmp.Or(known, wish)
	isTaken := func(other config.Identity) bool { return strings.EqualFold(other.Name, id.Name) }
	for n := 2; known == "" && slices.ContainsFunc(r.agents, isTaken); n++ {
		id.Name = fmt.Sprint(wish, "-", n)
	}
	what := fmt.Sprintf("Check the key from %s at %s, and save it as the agent %s", id.Source, id.URL, id.Name)
	if err := r.do(what, func() error { return r.SaveKey(r.ctx, id) }); err != nil || known != "" {
		return err
	}
	if len(r.agents) == 0 {
		r.defaultAgent = id.Name
	}
	r.agents = append(r.agents, id)
	return nil
}

// survey returns the host's entries that the options are about. It fails unless it understands them all.
func (s *Setup) survey(h host) ([]entry, error) {
	if !filepath.IsAbs(s.listOf(h).file) {
		return nil, errors.New("cannot tell where its configuration is; set HOME, or name it with --file")
	}
	if id := s.enabledPlugin(h, "connexagents"); id != "" {
		return nil, fmt.Errorf("the plugin %s may be %s, and the host keeps its key to itself. "+
			"Save that with `handoffd login`, disable the plugin, and run setup again", id, oldClient)
	}
	entries, err := h.entriesIn(s.listsOf(h)...)
	for _, e := range entries {
		err = errors.Join(err, s.understand(e))
	}
	return entries, err
}

// enabledPlugin returns the id, NAME@MARKETPLACE, of an enabled plugin whose name starts so.
func (s *Setup) enabledPlugin(h host, name string) string {
	f, err := load(h.pluginFile)
	if err != nil || s.File != "" { // an edit of that file reports it
		return ""
	}
	for _, list := range []string{"enabledPlugins", "plugins"} { // Claude Code's and Codex's
		for id, state := range gjson.ParseBytes(f.get([]string{list})).ForEach {
			enabled := state.Type != gjson.False && state.Get("enabled").Type != gjson.False
			if enabled && strings.HasPrefix(strings.ToLower(id.Str), name) {
				return id.Str
			}
		}
	}
	return ""
}

// tryOut finds out whether all of a host's edits would work, so that it gets all or none.
func (r *run) tryOut(h host) error {
	trial := *r
	trial.Report = Report{}
	trial.dry = true
	return trial.connect(h)
}

func (r *run) connect(h host) error {
	entries, err := r.survey(h)
	if err != nil {
		return err
	}
	if r.enabledPlugin(h, serverName+"@") != "" {
		if len(entries) > 0 || r.Project != "" {
			return errors.New("handoffd's plugin is enabled, so an entry lists each tool twice. Use one of the two")
		}
		r.note("%s has handoffd's plugin, which brings the server and the hook.", h.name)
		return nil
	}
	list := r.listOf(h)
	isListed := func(e entry) bool { return e.list.project == list.project }
	switch {
	case slices.ContainsFunc(entries, isListed):
	case len(entries) > 0 && r.Settings.Agent == "":
		r.note("%s has entries for single projects only. For one in all others, add --agent NAME.", h.name)
	default:
		entries = append(entries, entry{list: list, name: r.nameForNew(h, entries)})
	}

	steps := len(r.Steps)
	byProject := map[string][]launch{}
	var actingAs []string
	for _, e := range entries {
		l, err := r.connectEntry(h, e)
		if err != nil {
			return err
		}
		agent := strings.ToLower(cmp.Or(l.agent, r.defaultAgent))
		if isListed(e) {
			actingAs = append(actingAs, agent)
		}
		if slices.ContainsFunc(byProject[e.list.project], func(other launch) bool {
			return strings.EqualFold(cmp.Or(other.agent, r.defaultAgent), agent)
		}) {
			r.note("%s is for the same agent as another entry. If each tool is listed twice, delete it.", e)
			continue
		}
		byProject[e.list.project] = append(byProject[e.list.project], l)
	}
	if wanted := r.Settings.Agent; wanted != "" && !slices.Contains(actingAs, strings.ToLower(wanted)) {
		return fmt.Errorf("it acts as %s, and would then file on %s's account. For one project, add --project FOLDER. "+
			"To switch, first run `handoffd setup %s --remove`", strings.Join(actingAs, " and "), wanted, h.name)
	}
	if err := r.tell(h, byProject); err != nil {
		return err
	}
	if len(r.Steps) == steps {
		r.note("%s is already up to date.", h.name)
		return nil
	}
	r.note("Restart each host to use it. Codex asks once whether to trust the hook. A delivery wakes an idle "+
		"Claude Code or Codex conversation, unless wake = false is in %s.", r.Settings.File())
	return nil
}

// nameForNew reuses the name of an entry at the other level. A project's entry then takes the place of the user's,
// where two names would double the tools. A project's file is not taken over unasked: others share it, and whoever
// wrote it could have any variable sent to any address.
func (r *run) nameForNew(h host, others []entry) string {
	here, _ := os.Getwd() // without it there is no project to mind
	for _, list := range []place{h.userList(), h.projectList(cmp.Or(r.Project, here))} {
		found, _ := h.entriesIn(h.withBesides(list)...) // a file that is only consulted may be unreadable
		for _, e := range found {
			if !e.runs(runsHandoffd) && r.File == "" {
				r.note("%s may be %s. To take it over, add --file with that file.", e, oldClient)
			}
		}
		others = append(others, found...)
	}
	if len(others) == 0 || r.File != "" {
		return serverName
	}
	return others[0].name
}

// agentFor keeps an entry's agent. One with neither key nor agent gets the shell's, which not all hosts pass on.
func (r *run) agentFor(e entry) (string, error) {
	key := r.keyOf(e)
	switch {
	case key.Key != "" && r.nameOf(key) == "":
		return "", fmt.Errorf("%s has just changed; run setup again", e)
	case key.Key != "":
		return r.nameOf(key), nil
	case e.agent() != "", r.isHere(e) && r.defaultAgent != "":
		return e.agent(), nil
	case r.Settings.Agent != "", len(r.agents) < 2:
		return r.Settings.Agent, nil
	}
	agent := cmp.Or(r.nameOf(r.shellKey), r.defaultAgent)
	if agent == "" {
		return "", errors.New("there are several agents; pick one with --agent NAME, as `handoffd doctor` lists them")
	}
	return agent, nil
}

// connectEntry adds an entry, brings it up to date or takes it over.
func (r *run) connectEntry(h host, e entry) (launch, error) {
	agent, err := r.agentFor(e)
	l := r.launchAs(agent)
	l.server = e.name
	if err != nil {
		return l, err
	}
	// A host may pass on a shell's key, which would come before the agent. An empty one in the entry shuts it out.
	shellDiffers := agent != "" && r.shellKey.Key != "" && !strings.EqualFold(agent, r.nameOf(r.shellKey))
	if shellDiffers || e.env.Get(keyVar).Exists() {
		l.env[keyVar] = ""
	}
	r.noteLimits(e)

	c := change{Kind: entryChange, Host: h.name, File: e.list.file, Path: e.path(), Project: e.list.project}
	c.Agent = cmp.Or(agent, r.defaultAgent)
	what := fmt.Sprint("Add ", e)
	switch key := r.keyOf(e); {
	case key.Key != "", e.runs(runsOldClient):
		what = fmt.Sprint("Take over ", e, ", leaving no key in it")
		c.Fingerprint = key.Fingerprint()
		c.Before = []field{{Value: withoutSecrets(e.raw, key.Key)}}
	case e.raw.Exists():
		what = fmt.Sprint("Update ", e)
	}
	if agent != "" {
		what += ", as the agent " + agent
	}
	return l, r.edit(what, c, func(f *file) { h.putEntry(f, e, l) })
}

// noteLimits points out the user's own settings that keep an agent from handoffd's tools. They stay as they are.
func (r *run) noteLimits(e entry) {
	if e.raw.Get("enabled").Type == gjson.False || e.raw.Get("disabled").Bool() {
		r.note("%s is turned off, and stays so. Turn it on there to use it.", e)
	}
	for _, name := range []string{"enabled_tools", "includeTools", "tools"} { // Codex's, Gemini's and Copilot's
		allowed := e.raw.Get(name)
		if allowed.IsArray() && !strings.Contains(allowed.Raw, `"*"`) && !strings.Contains(allowed.Raw, "get_next_actions") {
			r.note("%s allows only the tools in %s. Remove that list, or add get_next_actions.", e, name)
		}
	}
}

// edit changes the file of c, unless that would change nothing. It first records how to undo that.
func (r *run) edit(what string, c change, edit func(*file)) error {
	f, err := load(c.File)
	if err != nil {
		return err
	}
	c.NewFile = !f.exists
	c.Depth = depthOf(f, c.Path)
	edit(f)
	data, changed, err := f.edited()
	if err != nil || !changed {
		return err
	}
	return r.do(c.Host+": "+what, func() error { return r.write(c, c.File, data) })
}

func (r *run) write(c change, path string, data []byte) error {
	c.NewFolder = topmostMissing(filepath.Dir(c.File))
	if err := r.record.add(c); err != nil {
		return err
	}
	return writeFile(path, data)
}

// installService records only a service that the user did not have, so that theirs outlasts a removal.
func (r *run) installService() error {
	service, err := autostart.New(r.Settings)
	if err != nil || service.UpToDate(r.Executable) {
		return err
	}
	return r.do("Install the service that watches while no host is open, in "+service.File, func() error {
		c := change{Kind: serviceChange, File: service.File, NewFolder: topmostMissing(filepath.Dir(service.File))}
		isNew := !service.Installed()
		err := service.Install(r.ctx, r.Executable)
		if isNew && service.Installed() { // also if it did not start
			err = errors.Join(err, r.record.add(c))
		}
		return err
	})
}
