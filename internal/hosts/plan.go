package hosts

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"handoffd/internal/config"
)

// A planner is a Plan in the making.
type planner struct {
	*Setup
	Plan
	identities []config.Identity // the saved ones, then those that steps will save
	saved      int               // how many are saved already
	shellKey   config.Identity   // has no Key unless the environment has a usable one
}

// A visit is one host as the planner found it.
type visit struct {
	host
	list      place   // where a new entry goes
	entries   []entry // that run handoffd or connexagents-mcp
	usedNames []string
	ownPlugin bool // handoffd's plugin is enabled, and brings the server and the hook

	oldPlugins  []string // the old client's, to be turned off
	pluginAgent string   // whose key they have, if that is known

	// launches are how the host will start handoffd once its entries are planned, the user's own first.
	launches []launch
}

// hostParts plan the steps for one host, in this order.
var hostParts = []func(*planner, *visit) error{
	(*planner).planOldPlugin,
	(*planner).planEntries,
	(*planner).planPluginsOff,
	(*planner).planHooks,
	(*planner).planMonitors,
}

// Plan returns the steps that connect the named host, or else every installed one and the service.
// A host that cannot be connected gets no step at all.
func (s *Setup) Plan() (*Plan, error) {
	p := s.newPlanner()
	if err := p.checkRehearsalHome(); err != nil {
		return nil, err
	}
	if err := p.checkLastingHome(); err != nil {
		return nil, err
	}
	p.planShellKey()
	var visits []*visit
	for _, h := range s.hosts {
		if s.Host == "" && !h.installed() {
			continue
		}
		v, err := p.survey(h)
		if err != nil {
			p.leaveOut(h, err)
			continue
		}
		visits = append(visits, v)
	}
	for _, v := range visits {
		p.planHost(v)
	}
	if s.Host != "" && len(p.Problems) > 0 {
		return nil, p.Problems[0]
	}
	if s.Host == "" {
		p.planService()
	}
	if len(visits) == 0 && len(p.Problems) == 0 {
		p.note("No host was found. setup looks for %s.", strings.Join(Names(), ", "))
	}
	return &p.Plan, nil
}

func (p *planner) planHost(v *visit) {
	steps := len(p.Steps)
	notes := len(p.Notes)
	for _, part := range hostParts {
		if err := part(p, v); err != nil {
			p.Steps = p.Steps[:steps]
			p.Notes = p.Notes[:notes]
			p.leaveOut(v.host, err)
			return
		}
	}
	if len(p.Steps) == steps {
		p.note("%s is already up to date.", v.name)
		return
	}
	p.noteOnceDone("Restart each host to use it.")
	// Codex is woken by the server, which has any key. Claude Code is woken by the monitor, which may lack it.
	monitorHasKey := v.ownPlugin || slices.ContainsFunc(v.launches, launch.hasKey)
	canWake := v.name == "codex" || v.name == claudeCode && monitorHasKey
	switch {
	case !canWake:
	case p.Settings.Wake:
		p.noteOnceDone("This turns waking on: a delivery starts a turn in an idle Claude Code or Codex conversation. " +
			"To turn it off, put wake = false in " + p.Settings.File() + ".")
	default:
		p.noteOnceDone("Waking stays off, since wake = false is set.")
	}
}

func (p *planner) leaveOut(h host, err error) {
	p.Problems = append(p.Problems, fmt.Errorf("%s was left as it is: %w", h.name, err))
}

// survey reads a host's files.
func (p *planner) survey(h host) (*visit, error) {
	v := &visit{host: h, list: p.listOf(h)}
	if !filepath.IsAbs(v.list.file) {
		return nil, errNoHome
	}
	f, err := load(v.list.file)
	if err != nil {
		return nil, err
	}
	v.entries, err = p.entriesOf(h, f)
	if err != nil {
		return nil, err
	}
	v.usedNames = namesAt(f, v.list.path)
	v.ownPlugin, err = p.hasOwnPlugin(h)
	if err != nil {
		return nil, err
	}
	if err := p.checkRehearsal(v); err != nil {
		return nil, err
	}
	for i := range v.entries {
		p.readKey(h, &v.entries[i])
	}
	return v, nil
}

// planEdit adds a step that edits the file of c, unless that would change nothing. The step reads the
// file again, since hosts write theirs while a person reads the plan.
func (p *planner) planEdit(what string, c change, edit func(*file) error) error {
	f, err := load(c.File)
	if err != nil {
		return err
	}
	if err := edit(f); err != nil {
		return err
	}
	_, changed, err := f.edited()
	if err != nil || !changed {
		return err
	}
	p.add(Step{Host: c.Host, What: what, apply: func(context.Context) error { return p.applyEdit(c, edit) }})
	return nil
}

func (s *Setup) applyEdit(c change, edit func(*file) error) error {
	f, err := load(c.File)
	if err != nil {
		return err
	}
	c.NewFile = !f.exists
	c.Depth = depthOf(f, c.Path)
	if err := edit(f); err != nil {
		return err
	}
	if err := s.record.add(c); err != nil {
		return err
	}
	return f.save()
}

func (s *Setup) newPlanner() *planner {
	p := &planner{Setup: s}
	for _, id := range s.Settings.Keyring().All {
		if id.Name != "" {
			p.identities = append(p.identities, id)
		} else if id.Err == nil {
			p.shellKey = id
		}
	}
	p.saved = len(p.identities)
	return p
}

// A Step is one small change.
type Step struct {
	Host string // empty for the service and the shell's key
	What string // for a person, as an imperative sentence

	// Notes are what a person should know once it is done.
	Notes []string

	optional bool // its failure is no failure of the whole
	apply    func(context.Context) error
}

// A Plan is what setup would do.
type Plan struct {
	Steps []Step
	// Notes are what a person should know. Applying the steps may add more.
	Notes []string
	// Problems say why hosts were left out.
	Problems []error
}

func (p *Plan) add(step Step) { p.Steps = append(p.Steps, step) }

func (p *Plan) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}

func (p *Plan) noteAll(texts []string) {
	for _, text := range texts {
		p.note("%s", text)
	}
}

// noteOnceDone adds a note that holds only if the latest step works.
func (p *Plan) noteOnceDone(text string) {
	last := &p.Steps[len(p.Steps)-1]
	last.Notes = append(last.Notes, text)
}

// Outlook returns the notes as they will be if every step works.
func (p *Plan) Outlook() []string {
	outlook := Plan{Notes: slices.Clone(p.Notes)}
	for _, step := range p.Steps {
		outlook.noteAll(step.Notes)
	}
	return outlook.Notes
}

// Apply takes the steps in order, and calls done after each that works. A failure skips
// the rest of that host's steps and undoes nothing. The error has the plan's problems too.
func (p *Plan) Apply(ctx context.Context, done func(Step)) error {
	problems := slices.Clone(p.Problems)
	failed := map[string]bool{}
	for _, step := range p.Steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if failed[step.Host] {
			continue
		}
		err := step.apply(ctx)
		switch {
		case err == nil:
			done(step)
			p.noteAll(step.Notes)
		case step.optional:
			p.note("Not done: %s: %s", step.What, err)
		default:
			failed[step.Host] = true
			problems = append(problems, fmt.Errorf("not done: %s: %w", step, err))
		}
	}
	return errors.Join(problems...)
}

func (s Step) String() string {
	if s.Host == "" {
		return s.What
	}
	return s.Host + ": " + s.What
}

// A Snippet is configuration for a person to paste.
type Snippet struct {
	File string `json:"file"`
	Text string `json:"text"`
	// Advice says what to do with it.
	Advice string `json:"advice"`
}

// Snippets returns the named host's entry, and its hook if it has hooks.
func (s *Setup) Snippets() ([]Snippet, error) {
	h := s.hosts[0]
	list := s.listOf(h)
	d, err := parse(nil, isTOML(list.file))
	if err != nil {
		return nil, err
	}
	d.set(under(list.path, serverName), h.newEntry(s.baseLaunch()))
	text, err := d.bytes()
	if err != nil {
		return nil, err
	}
	var advice strings.Builder
	for _, e := range entriesIn(h, list) {
		if !e.isSetups() {
			fmt.Fprintf(&advice, "%s already has these tools. With --write, setup takes it over instead.\n", e)
		}
	}
	advice.WriteString("Add this to " + list.file + ":")
	hooks, err := s.HookSnippets()
	return append([]Snippet{{File: list.file, Text: string(text), Advice: advice.String()}}, hooks...), err
}

// HookSnippets returns the named host's start-of-conversation hook, if it has such hooks.
func (s *Setup) HookSnippets() ([]Snippet, error) {
	h := s.hosts[0]
	if h.hookFile == "" {
		return nil, nil
	}
	d, err := parseJSON(nil, "\n")
	if err != nil {
		return nil, err
	}
	s.putHooks(h, d, h.hooksFor(s.goos, audience{launches: []launch{s.baseLaunch()}}))
	text, err := d.bytes()
	advice := "To start each conversation with what needs attention, add this to " + h.hookFile + ":"
	return []Snippet{{File: h.hookFile, Text: string(text), Advice: advice}}, err
}
