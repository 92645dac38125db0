package hosts

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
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

// planMonitors gives each audience in Claude Code a plugin, with a monitor for each of its agents.
func (p *planner) planMonitors(v *visit) error {
	if v.name != claudeCode || v.ownPlugin || p.File != "" {
		return nil
	}
	for _, a := range p.audiences(v) {
		folder := filepath.Join(v.folder, "skills", monitorPlugin)
		if a.project != "" {
			sum := sha256.Sum256([]byte(a.project))
			folder += "-" + hex.EncodeToString(sum[:8])
		}
		p.planMonitor(change{Kind: monitorChange, Host: v.name, File: folder, Project: a.project}, monitorsFor(a))
	}
	return nil
}

func monitorsFor(a audience) []byte {
	var monitors []monitor
	for i, argv := range a.commands("wake") {
		argv[0] = filepath.ToSlash(argv[0]) // monitors run in a POSIX shell
		if a.project != "" {
			argv = append(argv, "--only-in", a.project)
		}
		name := serverName
		if i > 0 {
			name += "-" + strconv.Itoa(i+1)
		}
		monitors = append(monitors, monitor{Name: name, Description: "handoffd's news", Command: commandLine("", argv)})
	}
	return encode(monitors)
}

func (p *planner) planMonitor(c change, monitors []byte) {
	present, err := os.ReadFile(filepath.Join(c.File, monitorsFile))
	switch {
	case bytes.Equal(present, monitors) && exists(filepath.Join(c.File, manifestFile)):
		return
	case err == nil && p.spares(string(present)):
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
	if !exists(c.File) || r.spares(string(present)) {
		return r.record.drop(c)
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
		removeEmptyFolders(filepath.Dir(path), folder)
	}
	return nil
}
