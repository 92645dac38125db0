package hosts

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"handoffd/internal/config"
)

// rehearsing reports whether setup runs with a fake service or a home that will be thrown away.
func (s *Setup) rehearsing() bool { return onLoopback(s.Settings.URL) || isScratch(s.Settings.Home) }

func onLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, strings.ToLower(u.Hostname()))
}

func isScratch(home string) bool {
	return config.IsRehearsal(home) || isInside(home, os.TempDir()) && !isInside(home, filepath.Dir(defaultHome()))
}

func isInside(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// onFakeService reports whether the entry itself says so, and not just this shell's variable.
func (e entry) onFakeService() bool {
	address, _ := e.value(urlVar)
	return onLoopback(address) && !strings.Contains(e.literal(urlVar), urlVar)
}

// isReal reports whether an entry may be for real work.
func (s *Setup) isReal(e entry) bool {
	if e.onFakeService() {
		return false
	}
	if e.hasKey() || e.runs != runsHandoffd {
		return true
	}
	if isScratch(e.home()) {
		return false
	}
	id, err := s.withoutURL().FindAgent(e.agent())
	return err != nil || e.home() != s.Settings.Home || !onLoopback(id.URL)
}

// isLeftOver reports whether e is from a rehearsal in another home.
func (s *Setup) isLeftOver(e entry) bool {
	inOtherHome := e.home() != s.Settings.Home && e.home() != defaultHome()
	return e.runs == runsHandoffd && !e.hasKey() && inOtherHome && !s.isReal(e)
}

func (p *planner) checkRehearsalHome() error {
	if !onLoopback(p.Settings.URL) {
		return nil
	}
	for _, id := range p.withoutURL().Keyring().All {
		inThisHome := p.Settings.Home == defaultHome() || isInside(id.Source, p.Settings.Home)
		if id.Name != "" && inThisHome && id.URL != "" && !onLoopback(id.URL) {
			return fmt.Errorf("%s names a fake service, but %s is for real work. Rehearse with %s set to an "+
				"empty folder, or unset %s", urlVar, p.Settings.Home, homeVar, urlVar)
		}
	}
	return nil
}

// checkRehearsal leaves alone a host that does real work. An entry beside the real
// one would not do: a model that sees both may file with the wrong one.
func (p *planner) checkRehearsal(v *visit) error {
	if !p.rehearsing() {
		return nil
	}
	advice := "For real work, unset " + homeVar + " and " + urlVar + "."
	if v.projectFile != "" && p.Project == "" {
		advice = "To rehearse in one folder: handoffd setup " + v.name + " --write --project FOLDER\n" + advice
	}
	if v.ownPlugin {
		return errors.New("this is a rehearsal, and handoffd's plugin there is for real work. Disable it first")
	}
	if i := slices.IndexFunc(v.entries, p.isReal); i >= 0 {
		return fmt.Errorf("this is a rehearsal, and %s is for real work.\n%s", v.entries[i], advice)
	}
	return nil
}
