package hosts

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// The files of a Claude Code plugin that has only a monitor. Claude Code loads any plugin in its skills folder.
// The server's entry stays outside, since moving it would rename its tools and undo the user's permissions.
const (
	manifestFile = ".claude-plugin/plugin.json"
	monitorsFile = "monitors/monitors.json"

	monitorPlugin = "handoffd-wake"
)

type manifest struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// A monitor is a command of which each line starts a turn.
type monitor struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Command     string `json:"command"`
}

// planMonitors gives Claude Code one monitor for all projects, and another for each project whose entry differs.
func (p *planner) planMonitors(v *visit) error {
	if v.name != claudeCode || v.ownPlugin || p.File != "" {
		return nil
	}
	var general []string
	var planned []string
	for i, l := range v.launches {
		c := change{Kind: monitorChange, Host: v.name, File: filepath.Join(v.folder, "skills", monitorPlugin)}
		l.executable = filepath.ToSlash(l.executable) // monitors run in a POSIX shell
		argv := l.argv("wake")
		switch {
		case i == 0 && p.Project == "":
			general = argv
		case l.project != "" && exists(l.project) && !slices.Equal(argv, general):
			c.File += "-" + digest(l.project)
			c.Project = l.project
			argv = append(argv, "--only-in", l.project)
		default:
			continue
		}
		if !slices.Contains(planned, c.File) {
			planned = append(planned, c.File)
			p.planMonitor(c, commandLine("", argv))
		}
	}
	return nil
}

func (p *planner) planMonitor(c change, command string) {
	monitors := encode([]monitor{{Name: serverName, Description: "handoffd's news", Command: command}})
	c.Written = digest(string(monitors))
	present, err := os.ReadFile(filepath.Join(c.File, monitorsFile))
	switch {
	case bytes.Equal(present, monitors) && exists(filepath.Join(c.File, manifestFile)):
		return
	case err == nil && p.rehearsing() && !p.record.has(c):
		p.note("The plugin in %s stays, since this is a rehearsal.", c.File)
		return
	}
	apply := func(context.Context) error {
		if err := p.record.add(c); err != nil {
			return err
		}
		if err := writeFile(filepath.Join(c.File, monitorsFile), monitors); err != nil {
			return err
		}
		about := manifest{Name: filepath.Base(c.File), Description: "Wakes a conversation when it is the agent's turn"}
		return writeFile(filepath.Join(c.File, manifestFile), encode(about))
	}
	p.add(Step{Host: c.Host, What: "Wake an idle conversation on its turn, by a plugin in " + c.File, apply: apply})
}

func (r *remover) undoMonitor(c change) error {
	present, _ := os.ReadFile(filepath.Join(c.File, monitorsFile))
	if !exists(c.File) || r.rehearsing() && digest(string(present)) != c.Written {
		r.forget(c)
		return nil
	}
	apply := func(context.Context) error {
		if err := removeMonitorPlugin(c.File); err != nil {
			return err
		}
		return r.record.drop(c)
	}
	r.add(Step{Host: c.Host, What: "Remove the plugin in " + c.File, apply: apply})
	return nil
}

// removeMonitorPlugin leaves any file that the user has put there, and so the folders that hold it.
func removeMonitorPlugin(folder string) error {
	for _, name := range []string{manifestFile, monitorsFile} {
		path := filepath.Join(folder, name)
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		removeIfEmpty(filepath.Dir(path))
	}
	removeIfEmpty(folder)
	removeIfEmpty(filepath.Dir(folder))
	return nil
}

// removeIfEmpty leaves a link to a folder alone.
func removeIfEmpty(folder string) {
	if info, err := os.Lstat(folder); err == nil && info.IsDir() {
		_ = os.Remove(folder)
	}
}
