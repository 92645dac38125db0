package hosts

import (
	"fmt"
	"io"
)

// Print writes the named host's configuration for a person to paste. Only that text goes to stdout.
func (s *Setup) Print(stdout, stderr io.Writer) error {
	h := s.hosts[0]
	list := s.listOf(h)
	d, err := parse(nil, isTOML(list.file))
	if err != nil {
		return err
	}
	d.set(under(list.path, serverName), h.newEntry(s.baseLaunch()))
	fmt.Fprintf(stderr, "Add this to %s:\n", list.file)
	if err := printDocument(stdout, d); err != nil {
		return err
	}
	for _, e := range entriesIn(h, list) {
		if !e.isSetups() {
			fmt.Fprintf(stderr, "%s already has these tools. With --write, setup takes it over instead.\n", e)
		}
	}
	return s.PrintHook(stdout, stderr)
}

// PrintHook writes the named host's start-of-conversation hook, if it has such hooks.
func (s *Setup) PrintHook(stdout, stderr io.Writer) error {
	h := s.hosts[0]
	if h.hookFile == "" {
		return nil
	}
	d, err := parseJSON(nil, "\n")
	if err != nil {
		return err
	}
	s.putHook(h, d, h.hookFor(s.goos, s.baseLaunch()))
	fmt.Fprintf(stderr, "To start each conversation with what needs attention, add this to %s:\n", h.hookFile)
	return printDocument(stdout, d)
}

func printDocument(w io.Writer, d document) error {
	text, err := d.bytes()
	if err != nil {
		return err
	}
	_, err = w.Write(text)
	return err
}
