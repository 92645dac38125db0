package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natefinch/atomic"
	"golang.org/x/text/unicode/norm"
)

// A Keyring is every identity that can be found, usable or not.
type Keyring struct {
	Own Identity   // the one that this process acts as
	All []Identity // the environment's, then the files'
}

// AgentsDir is where login saves identity files.
func (s *Settings) AgentsDir() string { return filepath.Join(s.Home, "agents") }

// Keyring reads the identities as they are now. A key in the environment, usable or not, is the process's own;
// else the file that Agent names, or the default one. If Agent names no file, the process has no key.
func (s *Settings) Keyring() Keyring {
	files, folderErr := s.identityFiles()
	ring := Keyring{All: files}
	variable, key := s.lookup("CLAUDE_PLUGIN_OPTION_TOKEN", "CONNEXAGENTS_TOKEN")
	if key != "" {
		_, agent := s.lookup("CLAUDE_PLUGIN_OPTION_AGENT_ID", "CONNEXAGENTS_AGENT_ID")
		ring.Own = s.Identity("", variable, IdentityFile{Key: key, AgentID: agent})
		ring.All = append([]Identity{ring.Own}, files...)
	}
	if key != "" && s.Agent == "" {
		return ring
	}
	file, err := s.chooseFile(files, folderErr, s.Agent)
	switch {
	case err != nil:
		ring.Own = Identity{Err: err}
	case key == "":
		ring.Own = file
	}
	return ring
}

// FindAgent returns the identity file, usable or not, that has this name or was registered under it.
// With no name it returns the default one. The error lists the names that there are.
func (s *Settings) FindAgent(name string) (Identity, error) {
	files, folderErr := s.identityFiles()
	return s.chooseFile(files, folderErr, name)
}

func (s *Settings) chooseFile(files []Identity, folderErr error, name string) (Identity, error) {
	wanted := strings.TrimSpace(name)
	if wanted == "" {
		wanted = s.defaultAgent()
	}
	matches := filesNamed(files, wanted)
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return Identity{}, fmt.Errorf("there are several identity files (%s): pick one with --agent or HANDOFFD_AGENT",
			listNames(matches))
	case folderErr != nil:
		return Identity{}, folderErr
	case name != "":
		return Identity{}, fmt.Errorf("there is no identity file for the agent %q, which --agent or HANDOFFD_AGENT "+
			"names (found: %s)", name, listNames(files))
	case len(files) == 0:
		return Identity{}, errors.New("there is no key: CONNEXAGENTS_TOKEN is not set and there is no identity file")
	}
	return Identity{}, fmt.Errorf("the default agent %q has no identity file any more (found: %s): "+
		"pick one with --agent, or write its name in %s", wanted, listNames(files), s.defaultAgentFile())
}

// filesNamed returns the files that name may mean, which is all of them if it is empty. A file's own name comes first.
func filesNamed(files []Identity, name string) []Identity {
	if name == "" {
		return files
	}
	var matches []Identity
	for _, file := range files {
		if strings.EqualFold(file.Name, name) {
			return []Identity{file}
		}
		if sameWords(file.Name, name) || sameWords(file.Registered, name) {
			matches = append(matches, file)
		}
	}
	return matches
}

// sameWords compares names in any letter case and Unicode form, taking spaces for hyphens.
func sameWords(a, b string) bool { return strings.EqualFold(hyphenated(a), hyphenated(b)) }

func hyphenated(name string) string { return strings.Join(strings.Fields(norm.NFC.String(name)), "-") }

func listNames(files []Identity) string {
	if len(files) == 0 {
		return "none"
	}
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
		if file.Err != nil { // whose registered name may not have been read
			names[i] += " [unusable]"
		}
	}
	return strings.Join(names, ", ")
}

// identityFiles reads login's folder, then the registration tool's. The first
// file of a name hides the second, so that login can replace a key.
func (s *Settings) identityFiles() ([]Identity, error) {
	found := s.addIdentities(nil, s.AgentsDir())
	if IsRehearsalHome(s.Home) {
		return found, nil
	}
	registered, err := s.folder("CONNEXAGENTS_HOME", ".connexagents")
	if err != nil {
		return found, err
	}
	return s.addIdentities(found, registered), nil
}

func (s *Settings) addIdentities(found []Identity, dir string) []Identity {
	entries, _ := os.ReadDir(dir) // a missing folder has no identities
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		name := strings.TrimSuffix(entry.Name(), extension)
		hidden := slices.ContainsFunc(found, func(id Identity) bool { return strings.EqualFold(id.Name, name) })
		if strings.EqualFold(extension, ".json") && !strings.HasPrefix(name, ".") && !entry.IsDir() && !hidden {
			found = append(found, s.readIdentity(name, filepath.Join(dir, entry.Name())))
		}
	}
	return found
}

// defaultAgentFile holds the name of the identity for processes that name none.
func (s *Settings) defaultAgentFile() string { return filepath.Join(s.Home, "default-agent") }

func (s *Settings) defaultAgent() string {
	text, _ := readText(s.defaultAgentFile()) // without the file, only a lone identity is the default
	return strings.TrimSpace(string(text))
}

// SaveKey saves id, and returns the name of the default identity, if there is one. That is settled first,
// so that hosts which use the only identity keep it when there is a second.
func (s *Settings) SaveKey(id Identity) (defaultAgent string, err error) {
	files, _ := s.identityFiles() // a folder that cannot be found gives no host a key
	defaultAgent = s.defaultAgent()
	switch {
	case len(files) == 0:
		defaultAgent = id.Name
	case len(files) == 1 && defaultAgent == "":
		defaultAgent = files[0].Name
	default:
		return defaultAgent, id.Save()
	}
	if err := os.MkdirAll(s.Home, 0o700); err != nil {
		return "", err
	}
	if err := atomic.WriteFile(s.defaultAgentFile(), strings.NewReader(defaultAgent+"\n")); err != nil {
		return "", err
	}
	return defaultAgent, id.Save()
}

// RemoveKey removes an identity file. If it was the default it remains so while there are others,
// so that its hosts stop rather than file on another agent's account.
func (s *Settings) RemoveKey(id Identity) error {
	if err := os.Remove(id.Source); err != nil {
		return err
	}
	files, _ := s.identityFiles() // as in SaveKey
	if len(files) > 0 {
		return nil
	}
	if err := os.Remove(s.defaultAgentFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
