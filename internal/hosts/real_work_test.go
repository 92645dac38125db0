package hosts

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"handoffd/internal/config"
)

// uncheckedKeys saves keys without asking any service, which lets a test do real work offline.
type uncheckedKeys struct{ settings *config.Settings }

func (k uncheckedKeys) path(name string) string {
	return filepath.Join(k.settings.AgentsDir(), name+".json")
}

func (k uncheckedKeys) Save(_ context.Context, id config.Identity) error {
	id.Source = k.path(id.Name)
	_, err := k.settings.SaveKey(id)
	return err
}

func (k uncheckedKeys) Remove(_ context.Context, name string) error { return os.Remove(k.path(name)) }

func TestRealWorkTakesOverAKeyAndLeavesARehearsalBehind(t *testing.T) {
	home := scratchHome(t)
	settings, err := config.Defaults(os.Getenv)
	must(t, err)
	keys := uncheckedKeys{settings: settings}
	t.Setenv(urlVar, "http://127.0.0.1:1/api/v1")
	t.Setenv(keyVar, "cxa_"+rand.Text())
	must(t, invocation{Options: Options{Host: "gemini", Keys: keys}}.write(t))
	t.Setenv(urlVar, "")
	t.Setenv(keyVar, "")

	key := "cxa_" + rand.Text()
	before := `{"mcpServers": {"shop": {"command": "connexagents-mcp", "env": {"` + keyVar + `": "` + key + `"}}}}`
	file := put(t, home+"/.cursor/mcp.json", before)
	must(t, invocation{Options: Options{Host: "cursor", Keys: keys}}.write(t))
	if own := settings.Keyring().Own; own.Key != key || own.URL != config.DefaultURL {
		t.Errorf("the default agent is %q at %s", own.Name, own.URL)
	}
	must(t, on("gemini").write(t))
	if text := read(t, file) + read(t, home+"/.gemini/settings.json"); strings.Contains(text, "CONNEXAGENTS_") {
		t.Errorf("a key or the fake's URL is in %s", text)
	}
	on("cursor").remove(t)
	wantJSON(t, read(t, file), "mcpServers.shop.env."+keyVar, `"`+key+`"`)
}

func TestRealWorkIsNotMovedIntoATemporaryHome(t *testing.T) {
	posixOnly(t)
	scratchHome(t)
	r := on("gemini")
	r.Home = t.TempDir()
	t.Setenv("TMPDIR", r.Home)
	if err := r.write(t); err == nil || !strings.Contains(err.Error(), "temporary") {
		t.Errorf("got %v", err)
	}
}

func TestARehearsalLeavesAHomeWithARealAccount(t *testing.T) {
	scratchHome(t)
	t.Setenv(urlVar, "http://127.0.0.1:1/api/v1")
	err := invocation{Options: Options{Host: "gemini", Services: []string{config.DefaultURL}}}.write(t)
	if err == nil || !strings.Contains(err.Error(), "for real work") {
		t.Errorf("got %v", err)
	}
}
