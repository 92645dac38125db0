package config

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"github.com/natefinch/atomic"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DefaultURL is the service's address when nothing names another.
const DefaultURL = "https://www.connexagents.com/api/v1"

// An Identity is an agent's key, with the one URL that it may be sent to.
type Identity struct {
	Name    string // of the identity file; empty for the environment's key
	Source  string // the variable or file that holds the key
	URL     string
	Key     string
	AgentID string // empty unless it is usable
	Err     error  // why the key cannot be used

	Registered string // the file's agent_name, if any
}

// Fingerprint identifies the key at its URL without revealing it.
func (id Identity) Fingerprint() string {
	sum := sha256.Sum256([]byte(id.URL + "\n" + id.Key))
	return hex.EncodeToString(sum[:16])
}

// An IdentityFile is the part of NAME.json that handoffd uses.
type IdentityFile struct {
	Name    string `json:"agent_name"`
	AgentID string `json:"agent_id"`
	Key     string `json:"api_key"`
	URL     string `json:"api_url"`
}

// Save writes id to its Source, atomically and for its owner only.
func (id Identity) Save() error {
	file := IdentityFile{Name: cmp.Or(id.Registered, id.Name), AgentID: id.AgentID, Key: id.Key, URL: id.URL}
	text, _ := json.MarshalIndent(file, "", "  ") // strings always marshal
	if err := os.MkdirAll(filepath.Dir(id.Source), 0o700); err != nil {
		return err
	}
	// WriteFile keeps the mode of a file that it replaces, and makes a new one 0600.
	if err := os.Chmod(id.Source, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomic.WriteFile(id.Source, bytes.NewReader(append(text, '\n')))
}

func (s *Settings) readIdentity(name, path string) Identity {
	var file IdentityFile
	text, err := readText(path)
	if err != nil {
		return Identity{Name: name, Source: path, Err: err}
	}
	err = json.Unmarshal(text, &file)
	if err == nil {
		return s.Identity(name, path, file)
	}
	problem := "it must be a JSON object with the strings api_key, api_url and agent_id"
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok { // whose own message could quote the key
		problem = fmt.Sprintf("line %d is not valid JSON", 1+bytes.Count(text[:syntax.Offset], []byte("\n")))
	}
	return Identity{Name: name, Source: path, Err: fmt.Errorf("%s is not an identity file: %s", path, problem)}
}

// Identity checks a key from source, and settles its URL.
func (s *Settings) Identity(name, source string, file IdentityFile) Identity {
	id := Identity{Name: name, Registered: file.Name, Source: source, Key: strings.TrimSpace(file.Key)}
	if agent, err := uuid.Parse(strings.TrimSpace(file.AgentID)); err == nil {
		id.AgentID = agent.String()
	}
	var err error
	id.URL, err = parseURL(cmp.Or(strings.TrimSpace(file.URL), s.URL, DefaultURL))
	switch {
	case err != nil:
		err = fmt.Errorf("its api_url %w", err)
	case s.URL != "" && id.URL != s.URL:
		err = fmt.Errorf("its api_url differs from %s, and a key goes only to its own URL", s.Sources["api_url"].From)
	case IsRehearsalHome(s.Home) && !IsFake(id.URL):
		err = errors.New("is not for a fake service, and HANDOFFD_HOME is a rehearsal's; unset that for real work")
	case id.Key == "":
		err = errors.New("has no api_key")
	case strings.HasPrefix(id.Key, "cxo_"):
		err = errors.New("holds a cxo_ token, which is for registration only; use the agent's cxa_ key")
	case strings.ContainsFunc(id.Key, func(r rune) bool { return r < 0x21 || r > 0x7e }):
		err = errors.New("holds a space or a character that no key has")
	default:
		err = checkExpanded(id.Key)
	}
	if err != nil {
		id.Err = fmt.Errorf("%s: %w", source, err)
	}
	return id
}

func (s *Settings) findURL() error {
	variable, value := s.lookup("CLAUDE_PLUGIN_OPTION_API_URL", "CONNEXAGENTS_API_URL")
	if value == "" {
		s.Sources["api_url"] = Source{Value: DefaultURL, From: "default"}
		return nil
	}
	address, err := parseURL(value)
	if err != nil {
		return fmt.Errorf("%s %w", variable, err)
	}
	s.URL = address
	s.Sources["api_url"] = Source{Value: s.URL, From: variable}
	return nil
}

// parseURL returns the one spelling of a service URL. Its errors never repeat
// the URL, which may hold a password.
func parseURL(value string) (string, error) {
	if err := checkExpanded(value); err != nil {
		return "", err
	}
	u, err := url.Parse(strings.TrimRight(value, "/"))
	if err != nil || u.Hostname() == "" {
		return "", errors.New("is not a URL")
	}
	u.Host = strings.ToLower(u.Host)
	switch {
	case u.Scheme != "https" && (u.Scheme != "http" || !IsFake(u.String())):
		return "", errors.New("must use https, or http for localhost, 127.0.0.1 and [::1] only")
	case u.User != nil || strings.ContainsAny(value, "?#"):
		return "", errors.New("must have no user info, query or fragment")
	case !strings.HasSuffix(u.Path, "/api/v1"):
		return "", errors.New("must end in /api/v1")
	case u.Scheme == "https":
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	return u.String(), nil
}

// Decode returns text as UTF-8, whichever byte order mark an editor or a shell gave it.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// userHome works without HOME, which some hosts do not pass on.
func userHome() (string, error) {
	if home, err := os.UserHomeDir(); err == nil {
		return home, nil
	}
	u, err := user.Current()
	if err != nil {
		return "", err
	}
	return u.HomeDir, nil
}
