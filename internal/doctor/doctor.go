// Package doctor checks an installation, and says how to fix what is wrong.
//
// It only reads: it gives no key an account, since that may take the matches route, which
// sets a flag at the service. A check that fails is a finding and stops no check that does
// not depend on it. Everything in a checkup is masked.
package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"slices"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/mask"
	"handoffd/internal/null"
	"handoffd/store"
)

// An Installation is what Run checks.
type Installation struct {
	Settings *config.Settings
	Store    *store.Store
	Client   *connex.Client
	Keys     *account.Keys
	Masker   *mask.Masker
	Log      *slog.Logger
	Now      func() time.Time

	// StorageFailure, if set, is why the database cannot be used. It is then reported and not read.
	StorageFailure *errcode.Error
}

// A checker gathers the findings of one Run.
type checker struct {
	Installation
	ring     *config.Keyring
	findings []Finding
}

// Run makes every check.
func Run(ctx context.Context, in Installation) Checkup {
	c := &checker{Installation: in, ring: in.Keys.Ring()}
	c.checkKeys(ctx)
	c.checkStorage()
	c.checkHookCommand()
	c.checkFileModes()
	return Checkup{Settings: c.settingsInForce(), Findings: c.findings}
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

func (c *checker) checkStorage() {
	failure := c.StorageFailure
	if failure == nil {
		failure = errcode.From(c.Store.Read(c.checkDatabase), c.Masker, c.Log)
	}
	if failure != nil {
		c.report("database", Fault, failure.Hint, "%s", failure.Message)
	}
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
	accounts, err := c.Keys.Describe(tx, "", null.At(c.Now()))
	if err != nil {
		return err
	}
	c.report("database", OK, "", "%s is sound", c.Store.Path())
	for _, a := range accounts {
		c.checkHealth(a)
	}
	if err := c.checkSameAgent(tx, accounts); err != nil {
		return err
	}
	if err := c.checkNewKeys(tx, accounts); err != nil {
		return err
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
