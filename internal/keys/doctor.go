package keys

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"

	"handoffd/internal/action"
	"handoffd/internal/config"
	"handoffd/internal/ledger"
	"handoffd/store"
)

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
