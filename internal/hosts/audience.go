package hosts

import "slices"

// An audience is the conversations of one project, or of all, and the agents that they hear about.
type audience struct {
	project  string
	launches []launch
}

// audiences returns one audience for all projects, and one for each project that has other agents.
func (p *planner) audiences(v *visit) []audience {
	var general audience
	for _, l := range v.launches {
		if l.project == "" {
			general.add(l)
		}
	}
	if len(general.launches) == 0 && len(v.launches) > 0 && p.Project == "" {
		general.add(v.launches[0])
	}
	var all []audience
	if len(general.launches) > 0 {
		all = append(all, general)
	}
	for _, l := range v.launches {
		if !exists(l.project) || slices.ContainsFunc(general.launches, l.actsLike) {
			continue
		}
		i := slices.IndexFunc(all, func(a audience) bool { return a.project == l.project })
		if i < 0 {
			i = len(all)
			all = append(all, audience{project: l.project})
		}
		all[i].add(l)
	}
	return all
}

func (a *audience) add(l launch) {
	if !slices.ContainsFunc(a.launches, l.actsLike) {
		a.launches = append(a.launches, l)
	}
}

// commands returns a command line for each agent. With several, each says which server has its needs.
func (a audience) commands(subcommand ...string) [][]string {
	var commands [][]string
	for _, l := range a.launches {
		argv := l.argv(subcommand...)
		if len(a.launches) > 1 && l.server != "" {
			argv = append(argv, "--server", l.server)
		}
		commands = append(commands, argv)
	}
	return commands
}
