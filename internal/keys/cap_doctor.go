package keys

import (
	"handoffd/internal/action"
	"handoffd/internal/ledger"
	"handoffd/store"
)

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
	c.checkKeys(c.Ctx)
	_, err := action.Finish(job, func(*store.Tx, ledger.Author) (bool, error) { return true, nil }) // shows that it can be written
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
