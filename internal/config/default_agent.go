package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"
)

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
	if !id.IsFake() {
		files, defaultAgent = withoutFakes(files, defaultAgent)
	}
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

// withoutFakes drops the keys that a rehearsal left, so that none is the default for real work.
func withoutFakes(files []Identity, defaultAgent string) (realFiles []Identity, realDefault string) {
	for _, file := range files {
		switch {
		case !file.IsFake():
			realFiles = append(realFiles, file)
		case strings.EqualFold(file.Name, defaultAgent):
			defaultAgent = ""
		}
	}
	return realFiles, defaultAgent
}
