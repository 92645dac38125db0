package hosts

import "path/filepath"

// A place is a path in a file.
type place struct {
	file    string
	path    []string
	project string // the folder that it is for, if not all
}

// listOf returns the list of servers that the options ask for.
func (s *Setup) listOf(h host) place {
	switch {
	case s.File != "":
		return place{file: s.File, path: []string{h.servers}}
	case s.Project == "":
		return place{file: h.file, path: []string{h.servers}}
	case h.name == claudeCode:
		return claudeProjectList(h.file, filepath.ToSlash(s.Project))
	}
	return h.projectList(s.Project)
}

func (h host) projectList(project string) place {
	path := filepath.Join(project, h.projectFile)
	if h.oneCommand {
		path = jsonOrJSONC(path)
	}
	return place{file: path, path: []string{h.servers}, project: project}
}

// claudeProjectList is in the user's own file, where "claude mcp add" puts an entry, and not in the shared .mcp.json.
func claudeProjectList(file, project string) place {
	return place{file: file, path: []string{"projects", project, "mcpServers"}, project: filepath.FromSlash(project)}
}

func claudeProjectLists(f *file) []place {
	var lists []place
	for _, project := range namesAt(f, []string{"projects"}) {
		lists = append(lists, claudeProjectList(f.path, project))
	}
	return lists
}

// entriesOf returns the entries in f that the options are about. In Claude Code's file that is each project's too.
func (s *Setup) entriesOf(h host, f *file) ([]entry, error) {
	lists := []place{s.listOf(h)}
	if h.name == claudeCode && s.File == "" && s.Project == "" {
		lists = append(lists, claudeProjectLists(f)...)
	}
	var all []entry
	for _, list := range lists {
		entries, err := readEntries(f, h, list)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

// readableEntries is entriesOf for a file that is only consulted, so one that cannot be read has none.
func (s *Setup) readableEntries(h host) []entry {
	f, err := load(s.listOf(h).file)
	if err != nil {
		return nil
	}
	entries, _ := s.entriesOf(h, f)
	return entries
}
