package hosts

import (
	"fmt"
	"strings"
)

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
