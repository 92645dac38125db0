package config

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A rehearsal's home is known by its name, which holds even when a host passes
// on no other variable, or the system has emptied its temporary folder.
const rehearsalPrefix = "handoffd-rehearsal-"

// OverridingVariables beat the CONNEXAGENTS_ ones, or name an identity file that a rehearsal does not have.
var OverridingVariables = []string{
	"CLAUDE_PLUGIN_OPTION_API_URL", "CLAUDE_PLUGIN_OPTION_TOKEN", "CLAUDE_PLUGIN_OPTION_AGENT_ID", "HANDOFFD_AGENT",
}

// RehearsalVariable declares a rehearsal in a home that the user has chosen.
const RehearsalVariable = "HANDOFFD_REHEARSAL"

// Rehearsing reports whether this process runs with the lines that `handoffd fakeapi` prints.
func (s *Settings) Rehearsing() bool {
	return s.getenv(RehearsalVariable) != "" || IsRehearsalHome(s.Home)
}

// IsFake reports whether the service at this URL is on loopback.
func IsFake(address string) bool {
	u, err := url.Parse(address)
	return err == nil && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, strings.ToLower(u.Hostname()))
}

// IsRehearsalHome reports whether home is from NewRehearsal. With such a home, the
// registration tool's files are not read, and keys go only to a fake.
func IsRehearsalHome(home string) bool {
	return strings.HasPrefix(filepath.Base(home), rehearsalPrefix)
}

// NewRehearsal makes a temporary home in which id, a fake service's key, is saved.
func NewRehearsal(id Identity) (home string, err error) {
	home, err = os.MkdirTemp("", rehearsalPrefix)
	if err != nil {
		return "", err
	}
	s := Settings{Home: home}
	id.Name = "rehearsal"
	id.Source = filepath.Join(s.AgentsDir(), id.Name+".json")
	_, err = s.SaveKey(id)
	return home, err
}
