// Package rig runs the real handoffd binary for tests, in a scratch home and
// against a fake service.
//
// Helpers fail the test instead of returning errors, and no wait outlasts
// Patience. Processes still running when the test ends are killed. A data race
// in any of them fails the test.
package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"handoffd/fakeapi"
)

// Patience bounds every wait. It is for catching hangs, not for judging speed.
const Patience = 45 * time.Second

// Rig is one user's machine, the service it talks to and an environment.
type Rig struct {
	API      *fakeapi.Server
	Agent    fakeapi.Agent
	UserHome string // HOME, and the working directory
	Home     string // HANDOFFD_HOME; handoffd or Config creates it

	tb      testing.TB
	env     map[string]string
	wrapper []string // the command line that comes before handoffd
}

// New starts a fake with one agent and the service's limit of 5 open needs.
func New(tb testing.TB) *Rig {
	tb.Helper()
	home, races := tb.TempDir(), tb.TempDir()
	api, err := fakeapi.Start(fakeapi.Options{})
	check(tb, err)
	tb.Cleanup(func() {
		api.Close()
		if runtime.GOOS == "windows" { // where a sender cannot be found, and the home cannot go until it has ended
			Eventually(tb, "the home to be out of use", func() bool { return os.RemoveAll(home) == nil })
		}
		for _, report := range readAll(tb, races) {
			tb.Errorf("data race in a child process:\n%s", report)
		}
	})
	r := &Rig{
		API:      api,
		Agent:    api.NewAgent(),
		UserHome: home,
		Home:     filepath.Join(home, ".handoffd"),
		tb:       tb,
		env:      map[string]string{},
	}
	tb.Cleanup(r.killSenders)
	race := `GORACE=atexit_sleep_ms=0 log_path="` + filepath.Join(races, "race") + `"`
	return r.With(append(Environ(home, api, r.Agent), race)...)
}

// Environ is the whole environment of a process whose user lives in home. Only
// PATH and what Windows cannot do without are inherited.
func Environ(home string, api *fakeapi.Server, agent fakeapi.Agent) []string {
	env := []string{
		"HOME=" + home,
		"USERPROFILE=" + home,
		"HANDOFFD_HOME=" + filepath.Join(home, ".handoffd"),
		"CONNEXAGENTS_API_URL=" + api.URL(),
		"CONNEXAGENTS_TOKEN=" + agent.Key,
		"CONNEXAGENTS_AGENT_ID=" + agent.ID,
	}
	if runtime.GOOS == "windows" {
		env = append(env,
			"APPDATA="+filepath.Join(home, "AppData", "Roaming"),
			"LOCALAPPDATA="+filepath.Join(home, "AppData", "Local"))
	}
	for _, name := range []string{"PATH", "SystemRoot", "ComSpec", "PATHEXT", "TEMP"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// With returns a copy whose environment also has these NAME=value settings. A
// bare NAME removes the variable.
func (r *Rig) With(settings ...string) *Rig {
	r.tb.Helper()
	c := *r
	c.env = maps.Clone(r.env)
	for _, setting := range settings {
		if name, value, ok := strings.Cut(setting, "="); ok {
			c.env[name] = value
		} else {
			delete(c.env, name)
		}
	}
	if strings.TrimSpace(c.env["CONNEXAGENTS_API_URL"]) == "" {
		r.tb.Fatal("CONNEXAGENTS_API_URL must stay set: its default is the real service")
	}
	c.Home = c.env["HANDOFFD_HOME"]
	if c.Home == "" {
		c.Home = filepath.Join(c.UserHome, ".handoffd")
	}
	return &c
}

// As returns a copy that uses another agent or key on the same home.
func (r *Rig) As(a fakeapi.Agent) *Rig {
	c := r.With("CONNEXAGENTS_TOKEN="+a.Key, "CONNEXAGENTS_AGENT_ID="+a.ID)
	c.Agent = a
	return c
}

// Keyless returns a copy with no key or agent id in its environment.
func (r *Rig) Keyless() *Rig { return r.With("CONNEXAGENTS_TOKEN", "CONNEXAGENTS_AGENT_ID") }

// For returns a copy that reports to a subtest.
func (r *Rig) For(tb testing.TB) *Rig {
	c := *r
	c.tb = tb
	return &c
}

// Env returns the environment that commands get.
func (r *Rig) Env() (env []string) {
	for name, value := range r.env {
		env = append(env, name+"="+value)
	}
	return env
}

// Getenv is the environment for code that runs in the test's own process. That process has
// the real home folder, so the folder of identity files is named outright.
func (r *Rig) Getenv(name string) string {
	value, isSet := r.env[name]
	if !isSet && name == "CONNEXAGENTS_HOME" {
		return filepath.Join(r.UserHome, ".connexagents")
	}
	return value
}

// Config writes config.toml.
func (r *Rig) Config(toml string) {
	r.tb.Helper()
	r.WriteFile(filepath.Join(r.Home, "config.toml"), toml)
}

// Identity writes the file that the registration tool would, and returns its path.
func (r *Rig) Identity(name string, a fakeapi.Agent) string {
	r.tb.Helper()
	path := filepath.Join(r.UserHome, ".connexagents", name+".json")
	r.WriteFile(path, r.encode(Args{
		"agent_name": name, "agent_id": a.ID, "api_key": a.Key, "api_url": r.API.URL(), "private_key": fakeapi.Marker,
	}))
	return path
}

// WriteFile writes a private file, and the folders above it.
func (r *Rig) WriteFile(path, content string) {
	r.tb.Helper()
	check(r.tb, os.MkdirAll(filepath.Dir(path), 0o700))
	check(r.tb, os.WriteFile(path, []byte(content), 0o600))
}

// FilesWith names the files under Home whose bytes hold text. Except on Linux,
// reading them drops the locks of an open DB.
func (r *Rig) FilesWith(text string) (names []string) {
	r.tb.Helper()
	for name, content := range readAll(r.tb, r.Home) {
		if bytes.Contains(content, []byte(text)) {
			names = append(names, name)
		}
	}
	return names
}

func readAll(tb testing.TB, dir string) map[string][]byte {
	tb.Helper()
	files := map[string][]byte{}
	check(tb, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		// The -shm file holds no text, and closing it would drop this process's WAL locks.
		if !d.Type().IsRegular() || strings.HasSuffix(path, "-shm") {
			return nil
		}
		files[path], err = os.ReadFile(path)
		if os.IsNotExist(err) {
			return nil // the WAL comes and goes
		}
		return err
	}))
	return files
}

// AwaitRequests waits until the fake has had n requests in all on a route.
func (r *Rig) AwaitRequests(route fakeapi.Route, n int) {
	r.tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	check(r.tb, r.API.Wait(ctx, fakeapi.Match{Route: route}, n))
}

// Eventually waits until cond holds.
func Eventually(tb testing.TB, what string, cond func() bool) {
	tb.Helper()
	start := time.Now()
	for !cond() {
		if time.Since(start) > Patience {
			tb.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func await[T any](tb testing.TB, what string, ch <-chan T) (v T) {
	tb.Helper()
	select {
	case v = <-ch:
	case <-time.After(Patience):
		tb.Fatalf("gave up waiting for %s", what)
	}
	return v
}

// encode takes a string to be JSON already, and nil to be an empty object.
func (r *Rig) encode(v any) string {
	r.tb.Helper()
	switch v := v.(type) {
	case nil:
		return "{}"
	case string:
		return v
	}
	b, err := json.Marshal(v)
	check(r.tb, err)
	return string(b)
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
