package hosts

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"
)

// Options are the arguments of the setup command.
type Options struct {
	Host       string // one of Names, in any letter case
	Executable string // from the function Executable
	Home       string // handoffd's home; left out of the configuration if empty or the default
	Agent      string // the identity to use, if any
	Write      bool   // edit the host's files instead of printing
	File       string // with Write: edit only this file
}

// UsageError reports options that make no sense, as opposed to a failure.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Setup prints a host's configuration, or merges it into the host's files.
// Only text to be pasted goes to stdout. If any file cannot be understood, none
// is changed.
func Setup(o Options, stdout, stderr io.Writer) error {
	h, err := lookup(o.Host)
	if err != nil {
		return err
	}
	s := server{executable: o.Executable, agent: strings.TrimSpace(o.Agent), home: o.Home}
	userHome, _ := os.UserHomeDir()
	if filepath.Clean(s.home) == filepath.Join(userHome, ".handoffd") {
		s.home = ""
	}
	if rest, ok := strings.CutPrefix(o.File, "~/"); ok && userHome != "" {
		o.File = filepath.Join(userHome, rest) // shells leave --file=~/x alone
	}
	switch {
	case o.File != "" && !o.Write:
		return UsageError("--file needs --write")
	case o.Write && h.toml:
		return UsageError(fmt.Sprintf("--write edits JSON only; leave it out and paste the output into %s", h.file))
	case o.Write:
		err = s.write(h, o.File, stdout, stderr)
	default:
		err = s.print(h, stdout, stderr)
	}
	if err == nil {
		notePredecessor(h, cmp.Or(o.File, h.file), stderr)
	}
	return err
}

func (s server) print(h host, stdout, stderr io.Writer) error {
	fmt.Fprintf(stderr, "Add this to %s:\n", h.file)
	if h.toml {
		_, err := io.WriteString(stdout, s.toml(h))
		return err
	}
	if err := printJSON(stdout, func(d *document) { s.addTo(d, h) }); err != nil {
		return err
	}
	return s.printHook(h, stdout, stderr)
}

func (s server) printHook(h host, stdout, stderr io.Writer) error {
	if h.hookFile == "" {
		return nil
	}
	fmt.Fprintf(stderr, "To begin each session with what needs attention, add this to %s:\n", h.hookFile)
	return printJSON(stdout, s.addHookTo)
}

func printJSON(w io.Writer, edit func(*document)) error {
	text, err := apply(nil, edit)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

func (s server) write(h host, only string, stdout, stderr io.Writer) error {
	if only == "" && !filepath.IsAbs(h.file) {
		return errors.New("cannot tell where the host's configuration is; set HOME, or name it with --file")
	}
	servers, err := prepare(cmp.Or(only, h.file), func(d *document) { s = s.addTo(d, h) })
	if err != nil {
		return err
	}
	if only != "" || h.hookFile == "" {
		if err := servers.save(stderr); err != nil {
			return err
		}
		return s.printHook(h, stdout, stderr)
	}
	hooks, err := prepare(h.hookFile, s.addHookTo)
	if err != nil {
		return err
	}
	if err := servers.save(stderr); err != nil {
		return err
	}
	return hooks.save(stderr)
}

// notePredecessor points out a connexagents-mcp server in the file, if it can.
func notePredecessor(h host, path string, stderr io.Writer) {
	const predecessor = "connexagents-mcp"
	data, _ := os.ReadFile(path)
	if d, err := parse(data); err == nil {
		data = serverLists(d.tree, h.servers)
	}
	if bytes.Contains(data, []byte(predecessor)) {
		fmt.Fprintf(stderr, "%s also lists %s. handoffd has the same tools, and cannot track needs filed there: "+
			"remove that entry once \"handoffd login\" has your key.\n", path, predecessor)
	}
}

// serverLists returns the text of every server list, without comments. Claude
// Code keeps one for each project too.
func serverLists(tree hujson.Value, key string) (text []byte) {
	tree.Minimize()
	for v := range tree.All() {
		if list := v.Find("/" + key); list != nil {
			text = append(text, list.Pack()...)
		}
	}
	return text
}
