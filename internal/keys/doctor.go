package keys

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/config"
	"handoffd/internal/ledger"
	"handoffd/poller"
	"handoffd/store"
)

// A Level says how bad a finding is.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Fault   Level = "fault"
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
func (c Checkup) Failed() bool {
	return slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Level == Fault })
}

// Doctor is the capability doctor.
var Doctor = action.Admin(action.Capability{
	Name:    "doctor",
	Title:   "Check the installation",
	Command: "doctor",
	Purpose: "Check the settings, the database, each key, the clock, the watchers and on_event, " +
		"and say how to fix what is wrong.",
	Scope:       action.AllAccounts,
	Effects:     action.Effects{Network: true},
	NeedsNoFile: true,
}, runDoctor)

func runDoctor(job *action.Job, by ledger.Author, _ *struct{}) (Checkup, error) {
	c := &checker{Job: job, by: by, ring: job.Keys.Ring()}
	if c.Hook.Configured && c.Store.Exists() { // a refused key is news
		_ = c.Hook.Start() // what is wrong with the file is found below
	}
	c.checkKeys(c.Ctx)
	// Shows that it can be written.
	_, err := action.Finish(job, func(*store.Tx, ledger.Author) (bool, error) { return true, nil })
	if err == nil {
		err = c.Store.Read(c.checkDatabase)
	}
	if failure := c.AsError(err); failure != nil {
		c.report("database", Fault, failure.Hint, "%s", failure.Message)
	}
	c.checkHookCommand()
	c.checkFileModes()
	return Checkup{Settings: c.settingsInForce(), Findings: c.findings}, c.Ctx.Err()
}

// A checkup gives no key an account, since that may take the matches route, which sets a flag at the service.
// A check that fails is a finding, and stops no check that does not depend on it. Everything in it is masked.

// A checker gathers the findings of one checkup.
type checker struct {
	*action.Job
	by       ledger.Author
	ring     *config.Keyring
	findings []Finding
}

func (c *checker) report(check string, level Level, fix, format string, args ...any) {
	c.findings = append(c.findings, Finding{
		Check:   check,
		Level:   level,
		Message: c.Masker.Text(fmt.Sprintf(format, args...)),
		Fix:     c.Masker.Text(fix),
	})
}

func (c *checker) settingsInForce() []Setting {
	var settings []Setting
	for _, name := range slices.Sorted(maps.Keys(c.Settings.Sources)) {
		source := c.Settings.Sources[name]
		settings = append(settings, Setting{Name: name, Value: c.Masker.Text(source.Value), From: source.From})
	}
	return settings
}

// checkDatabase checks the file and, if that is sound, what it says of the accounts and the hook.
func (c *checker) checkDatabase(tx *store.Tx) error {
	damage, err := tx.Damage()
	if err != nil {
		return err
	}
	if damage != "" {
		c.report("database", Fault, store.DamageHint, "%s is damaged: %s", c.Store.Path(), damage)
		return nil
	}
	if err := tx.Rewound(); err != nil {
		return err
	}
	accounts, err := c.Keys.Describe(tx, "", c.Now())
	if err != nil {
		return err
	}
	c.report("database", OK, "", "%s is sound", c.Store.Path())
	for _, a := range accounts {
		c.checkHealth(a)
	}
	return c.checkHookStatus(tx)
}

func (c *checker) checkFileModes() {
	if runtime.GOOS == "windows" { // where modes do not say who may read
		return
	}
	paths := []string{c.Settings.Home, c.Store.Path()}
	for _, id := range c.ring.All {
		if id.Name != "" {
			paths = append(paths, id.Source)
		}
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			continue // a file that is needed has a check of its own
		}
		mode := info.Mode().Perm()
		if mode&0o077 != 0 {
			c.report("files", Warning, "Run `chmod go=` on it.", "%s is open to other users (mode %04o)", path, mode)
		}
	}
}

const tolerableSkew = 30 * time.Second

// checkKeys tries every key at the service, and compares its clock with ours.
func (c *checker) checkKeys(ctx context.Context) {
	if c.ring.Own.Source == "" {
		c.reportNoOwnKey()
	}
	var skew time.Duration
	for _, id := range c.ring.All {
		serviceTime := c.checkKey(ctx, id)
		if !serviceTime.IsZero() {
			skew = max(skew, c.Now().Time().Sub(serviceTime).Abs())
		}
	}
	switch {
	case skew > tolerableSkew:
		const fix = "Turn on this machine's time synchronisation: deadlines go by its clock."
		c.report("clock", Warning, fix, "this clock and the service's differ by %s", skew.Round(time.Second))
	case skew > 0:
		c.report("clock", OK, "", "within %s of the service's", tolerableSkew)
	}
}

func (c *checker) reportNoOwnKey() {
	if len(c.ring.All) > 1 && c.Settings.Agent == "" {
		c.report("key", Warning, "Give each host its agent: handoffd setup HOST --agent NAME", "%s", c.ring.Own.Err)
		return
	}
	c.report("key", Fault, "Run `handoffd login`.", "%s", c.ring.Own.Err)
}

// checkKey returns the service's time, if it gave one.
func (c *checker) checkKey(ctx context.Context, id config.Identity) time.Time {
	if id.Err != nil {
		level := Warning
		if id.Source == c.ring.Own.Source {
			level = Fault
		}
		c.report("key", level, howToReplace(id), "%s", id.Err)
		return time.Time{}
	}
	serviceTime, failure := c.Keys.Try(ctx, c.by, id)
	switch {
	case failure == nil:
		c.report("key", OK, "", "%s is accepted by %s", id.Source, id.URL)
	case failure.RefusesKey():
		c.report("key", Fault, howToReplace(id), "%s is refused: %s", id.Source, failure)
	default:
		fix := "Check the network, and that the service is at " + id.URL + "."
		c.report("key", Fault, fix, "%s could not be checked: %s", id.Source, failure)
	}
	return serviceTime
}

func howToReplace(id config.Identity) string {
	if id.Name == "" {
		return "Set " + id.Source + " to a current key, or unset it and run `handoffd login`."
	}
	return "Run `handoffd login --agent " + id.Name + " --replace` with a current key, or remove the file."
}

// checkHealth reports an account's health.
func (c *checker) checkHealth(a account.Info) {
	if a.Health.Cause == account.Healthy {
		c.report("account", OK, "", "%s is watched by a daemon", a.Label)
		return
	}
	c.report("account", Warning, a.Health.Fix, "%s", a.Health.Finding)
}

// checkHookCommand checks that on_event names a program.
func (c *checker) checkHookCommand() {
	command := c.Settings.OnEvent
	if len(command) == 0 {
		return
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		const fix = "Make its first item a program's absolute path, and each argument an item of its own. " +
			"No shell reads it, so ~ is not expanded."
		c.report("on_event", Fault, fix, "%s", err)
	}
}

// checkHookStatus checks that on_event is getting its news.
func (c *checker) checkHookStatus(tx *store.Tx) error {
	status, err := poller.ReadHookStatus(tx)
	if err != nil {
		return err
	}
	switch {
	case status.Failures > 0: // even if the settings cannot be read
		const fix = "Its output is in the watcher's log. Correct it; the news is kept, and retried in order."
		c.report("on_event", Fault, fix, "failures in a row: %d; the last was: %s", status.Failures, status.LastError)
	case len(c.Settings.OnEvent) == 0:
	case status.Late(c.Now()):
		const fix = "Start the daemon, or restart it if it was started before on_event was set."
		c.report("on_event", Warning, fix, "news has been waiting since %s", status.WaitingSince)
	default:
		c.report("on_event", OK, "", "no failure is on record; a watcher started before it was set does not run it")
	}
	return nil
}
