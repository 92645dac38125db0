package hosts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"handoffd/internal/config"
)

// A rehearsal is a run with a fake service. It changes only what is for a fake service too, or is not there yet.
// The functions here say which homes, entries, plugins and commands that leaves out.

// checkRehearsalHome refuses a home that has a key or an account of a real service.
func (s *Setup) checkRehearsalHome() error {
	if !s.Settings.Rehearsing() {
		return nil
	}
	services := slices.Clone(s.Services)
	for _, id := range s.withoutURL().Keyring().All {
		inThisHome := s.Settings.Home == defaultHome() || isInside(id.Source, s.Settings.Home)
		if id.Name != "" && inThisHome && id.URL != "" {
			services = append(services, id.URL)
		}
	}
	if len(slices.DeleteFunc(services, config.IsFake)) == 0 {
		return nil
	}
	return fmt.Errorf("this is a rehearsal, and %s is for real work. Rehearse with %s set to an "+
		"empty folder, or unset %s", s.Settings.Home, homeVar, urlVar)
}

// checkLastingHome keeps real keys out of a folder that the system may empty.
func (s *Setup) checkLastingHome() error {
	if s.Settings.Rehearsing() || !isTemporary(s.Settings.Home) || isTemporary(defaultHome()) {
		return nil
	}
	return fmt.Errorf("%s is a temporary folder, which is no place for real keys. Unset %s, "+
		"or rehearse with the lines that `handoffd fakeapi` prints", s.Settings.Home, homeVar)
}

// checkRehearsal leaves alone a host that does real work. An entry beside the real
// one would not do: a model that sees both may file with the wrong one.
func (s *Setup) checkRehearsal(v *visit) error {
	if !s.Settings.Rehearsing() {
		return nil
	}
	advice := "For real work, unset " + homeVar + " and " + urlVar + "."
	if v.projectFile != "" && s.Project == "" {
		advice = "To rehearse in one folder: handoffd setup " + v.name + " --write --project FOLDER\n" + advice
	}
	if v.ownPlugin && isRealPlugin("") {
		return errors.New("this is a rehearsal, and handoffd's plugin there is for real work. Disable it first")
	}
	if i := slices.IndexFunc(v.entries, s.isReal); i >= 0 {
		return fmt.Errorf("this is a rehearsal, and %s is for real work.\n%s", v.entries[i], advice)
	}
	return nil
}

// isReal reports whether an entry may be for real work. This shell's own URL says nothing about that.
func (s *Setup) isReal(e entry) bool {
	address, _ := e.value(urlVar)
	switch {
	case config.IsFake(address) && !strings.Contains(e.literal(urlVar), urlVar):
		return false
	case e.hasKey() || e.runs != runsHandoffd:
		return true
	case e.home() != s.Settings.Home:
		return !config.IsRehearsalHome(e.home())
	}
	id, err := s.withoutURL().FindAgent(e.agent())
	return !config.IsRehearsalHome(e.home()) && (err != nil || !id.IsFake())
}

// isRealPlugin goes by the service that a plugin names. If it names none, its key is out of sight,
// and is taken to be real unless the user's whole home folder is a temporary one.
func isRealPlugin(address string) bool {
	if address == "" {
		return !isTemporary(defaultHome())
	}
	return !config.IsFake(address)
}

// spares reports whether a hook's or a monitor's command is one that this run must leave alone.
func (s *Setup) spares(command string) bool {
	return s.Settings.Rehearsing() && !config.StartsRehearsal(command)
}

// isLeftOver reports whether e is from another rehearsal than this run, and so is simply replaced.
func (s *Setup) isLeftOver(e entry) bool {
	if e.runs != runsHandoffd || e.hasKey() || s.isReal(e) {
		return false
	}
	inOtherHome := e.home() != s.Settings.Home && e.home() != defaultHome()
	return inOtherHome || e.isSetups() && !s.Settings.Rehearsing()
}

func isTemporary(path string) bool { return isInside(path, os.TempDir()) }

func isInside(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
