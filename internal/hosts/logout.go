package hosts

import (
	"fmt"
	"slices"

	"handoffd/internal/config"
)

// LogoutWarnings says what is lost with a saved key: the entries that act with it, and perhaps the key itself.
func (s *Setup) LogoutWarnings(id config.Identity) []string {
	p := s.newPlanner()
	var warnings []string
	for _, h := range s.hosts {
		for _, e := range s.recordedOrListed(h) {
			usesSavedKey := e.runs == runsHandoffd && !e.hasKey() && e.home() == s.Settings.Home
			if usesSavedKey && p.agentOf(e) == id.Name {
				warnings = append(warnings, fmt.Sprintf("%s stops working without this key: %s.", h.name, e))
			}
		}
	}
	takenFromHost := slices.ContainsFunc(s.record.changes, func(c change) bool {
		return c.lostKey() && (c.Agent == id.Name || c.Fingerprint == id.Fingerprint())
	})
	if takenFromHost {
		warnings = append(warnings, "setup moved this key out of a host's file, so this may be the only copy. "+
			"`handoffd setup --remove` puts it back.")
	}
	return warnings
}

// recordedOrListed returns the entries in the host's own file, and in the other files that setup has changed.
func (s *Setup) recordedOrListed(h host) []entry {
	entries := s.readableEntries(h)
	for _, c := range s.record.changes {
		if c.Kind != entryChange || c.Host != h.name {
			continue
		}
		for _, e := range entriesIn(h, c.list()) {
			if !slices.ContainsFunc(entries, func(known entry) bool { return known.change(h).samePlace(e.change(h)) }) {
				entries = append(entries, e)
			}
		}
	}
	return entries
}
