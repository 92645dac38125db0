package action

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/config"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

const tolerableSkew = 30 * time.Second

// A Level says how bad a finding is.
type Level string

const (
	levelOK      Level = "ok"
	levelWarning Level = "warning"
	levelFault   Level = "fault"
)

// A Finding is the result of one check.
type Finding struct {
	Check   string `json:"check" enum:"settings database key clock account on_event files"`
	Level   Level  `json:"level" enum:"ok warning fault"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// A Setting is a value in force, and where it came from.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	From  string `json:"from"`
}

// A Checkup is the result of doctor.
type Checkup struct {
	Settings []Setting `json:"settings"`
	Findings []Finding `json:"findings"`
}

// Failed reports whether there is a fault.
func (k Checkup) Failed() bool {
	return slices.ContainsFunc(k.Findings, func(f Finding) bool { return f.Level == levelFault })
}

// BadSettings returns the checkup of settings that cannot be loaded.
func BadSettings(message string) Checkup {
	return Checkup{[]Setting{}, []Finding{{"settings", levelFault, message, "Correct that setting. No other command runs until then."}}}
}

func doctor() *Capability {
	return define(Capability{
		Name: "doctor", Title: "Check the installation", Command: "doctor",
		Purpose: "Check the settings, the database, each key, the clock, the watchers and on_event, and say how to fix what is wrong.",
		Risk:    handoff.Forbidden, Scope: AllAccounts, Effects: reads(true),
	}, func(c *call, _ *struct{}) (Checkup, error) { return c.examine(nil), c.ctx.Err() })
}

// Doctor runs doctor, even when the call cannot be logged: that is then one of
// its findings. unloadable is why the engine has only default settings, if it has.
func (e *Engine) Doctor(ctx context.Context, req Request, unloadable error) (Checkup, error) {
	e.hookSet.Store(unloadable != nil) // or on_event would seem turned off, and lose its place
	out, err := Do[Checkup](ctx, e, req, struct{}{})
	if failure, ok := errors.AsType[*errcode.Error](err); ok && failure.Code == errcode.StorageUnavailable {
		out, err = e.newCall(ctx, req).examine(failure), nil
	}
	if unloadable != nil {
		bad := BadSettings(e.Mask(unloadable.Error()))
		out = Checkup{bad.Settings, append(bad.Findings, out.Findings...)}
	}
	return out, err
}

// An exam is a checkup in the making. It settles no key's account, since that may take the matches route.
type exam struct {
	*call
	Checkup
}

func (x *exam) found(check string, level Level, fix, format string, args ...any) {
	x.Findings = append(x.Findings, Finding{check, level, x.masker.Text(fmt.Sprintf(format, args...)), x.masker.Text(fix)})
}

func (c *call) examine(storage *errcode.Error) Checkup {
	x := &exam{call: c}
	for _, name := range slices.Sorted(maps.Keys(c.settings.Sources)) {
		source := c.settings.Sources[name]
		x.Settings = append(x.Settings, Setting{name, c.masker.Text(source.Value), source.From})
	}
	ring := c.keys.Ring()
	x.checkKeys(ring)
	if storage == nil {
		storage = c.asError(c.store.Read(func(tx *store.Tx) error { return x.checkDatabase(tx, ring) }))
	}
	if storage != nil {
		x.found("database", levelFault, storage.Hint, "%s", storage.Message)
	}
	if command := c.settings.OnEvent; len(command) > 0 {
		if _, err := exec.LookPath(command[0]); err != nil {
			x.found("on_event", levelFault, "Make its first item a program's absolute path, and each argument an item of its own. No shell reads it, so ~ is not expanded.", "%s", err)
		}
	}
	x.checkModes(ring)
	return x.Checkup
}

func (x *exam) checkKeys(ring *config.Keyring) {
	switch own := ring.Own; {
	case own.Source != "":
	case len(ring.All) > 1 && x.settings.Agent == "":
		x.found("key", levelWarning, "Give each host its agent: handoffd setup HOST --agent NAME", "%s", own.Err)
	default:
		x.found("key", levelFault, "Run `handoffd login`.", "%s", own.Err)
	}
	var skew time.Duration
	for _, id := range ring.All {
		if date := x.checkKey(id, id.Source == ring.Own.Source); !date.IsZero() {
			skew = max(skew, x.clock().Sub(date).Abs())
		}
	}
	if skew > tolerableSkew {
		x.found("clock", levelWarning, "Turn on this machine's time synchronisation: deadlines go by its clock.", "this clock and the service's differ by %s", skew.Round(time.Second))
	} else if skew > 0 {
		x.found("clock", levelOK, "", "within %s of the service's", tolerableSkew)
	}
}

// checkKey returns the service's time, if it gave one.
func (x *exam) checkKey(id config.Identity, own bool) time.Time {
	replace := "Set " + id.Source + " to a current key, or unset it and run `handoffd login`."
	if id.Name != "" {
		replace = "Run `handoffd login --agent " + id.Name + " --replace` with a current key, or remove the file."
	}
	if id.Err != nil {
		level := levelWarning
		if own {
			level = levelFault
		}
		x.found("key", level, replace, "%s", id.Err)
		return time.Time{}
	}
	date, failure := x.client.CheckKey(x.ctx, id)
	switch {
	case failure == nil:
		x.found("key", levelOK, "", "%s is accepted by %s", id.Source, id.URL)
	case failure.Status == http.StatusUnauthorized:
		x.found("key", levelFault, replace, "%s is refused: %s", id.Source, failure)
	default:
		x.found("key", levelFault, "Check the network, and that the service is at "+id.URL+".", "%s could not be checked: %s", id.Source, failure)
	}
	return date
}

func (x *exam) checkDatabase(tx *store.Tx, ring *config.Keyring) error {
	if flaw, err := tx.Damage(); err != nil {
		return err
	} else if flaw != "" {
		x.found("database", levelFault, store.DamageHint, "%s is damaged: %s", x.store.Path(), flaw)
		return nil
	}
	accounts, err := x.keys.Describe(tx, x.scope, x.now())
	if err != nil {
		return err
	}
	x.found("database", levelOK, "", "%s is sound", x.store.Path())
	for _, a := range accounts {
		x.checkAccount(a)
	}
	if err := x.checkSameAgent(tx, accounts); err != nil {
		return err
	}
	for _, id := range ring.All {
		key, err := tx.Key(id.Fingerprint())
		if err != nil {
			return err
		} else if id.Err == nil && key.Account == "" && slices.ContainsFunc(accounts, func(a account.Info) bool { return a.URL == id.URL }) {
			x.found("account", levelWarning, "Run `handoffd login` with it, or make any call with it from a host.", "the key in %s has no account yet; it may replace an earlier key", id.Source)
		}
	}
	return x.checkHook(tx)
}

func (x *exam) checkHook(tx *store.Tx) error {
	cursor, err := tx.Cursor(hookCursor)
	if cursor == nil {
		return err
	}
	switch news, err := firstNews(tx, cursor.Seq); {
	case err != nil:
		return err
	case cursor.Failures > 0:
		x.found("on_event", levelFault, "Its output is in the watcher's log. Correct it; the news is kept, and retried in order.",
			"failures in a row: %d; the last was: %s", cursor.Failures, cursor.Error)
	case news != nil && x.now().Sub(news.At) > hookTimeLimit:
		x.found("on_event", levelWarning, "Start the daemon, or restart it if it was started before on_event was set.", "news has been waiting since %s", news.At)
	default:
		x.found("on_event", levelOK, "", "no failure is on record; a watcher started before it was set does not run it")
	}
	return nil
}

func (x *exam) checkAccount(a account.Info) {
	const install = "Run `handoffd service install`, or `handoffd daemon`. The service finds only keys that are in identity files; `handoffd login` saves one."
	name := a.ID
	if a.Name != "" {
		name += " (" + string(a.Name) + ")"
	}
	switch {
	case a.KeyRefused:
		x.found("account", levelWarning, errcode.NewKeyHint, "%s is not polled, because its key is refused", name)
	case a.Daemon:
		x.found("account", levelOK, "", "%s is watched by a daemon", name)
	case !a.HasKey:
		x.found("account", levelWarning, "Run `handoffd login` with its key. If a new key was not recognised: handoffd accounts merge "+a.ID+" INTO", "no key for %s can be found, and no daemon watches it", name)
	case a.Watched:
		x.found("account", levelWarning, install, "%s is watched only while a host is open", name)
	default:
		x.found("account", levelWarning, install, "nothing watches %s", name)
	}
}

func (x *exam) checkModes(ring *config.Keyring) {
	paths := []string{x.settings.Home, x.store.Path()}
	for _, id := range ring.All {
		if id.Name != "" {
			paths = append(paths, id.Source)
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			x.found("files", levelWarning, "Run `chmod go=` on it.", "%s is open to other users (mode %04o)", path, info.Mode().Perm())
		}
	}
}
