package keys

import (
	"os/exec"

	"handoffd/poller"
	"handoffd/store"
)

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
	case len(c.Settings.OnEvent) == 0:
	case status.Failures > 0:
		const fix = "Its output is in the watcher's log. Correct it; the news is kept, and retried in order."
		c.report("on_event", Fault, fix, "failures in a row: %d; the last was: %s", status.Failures, status.LastError)
	case status.Late(c.Now()):
		const fix = "Start the daemon, or restart it if it was started before on_event was set."
		c.report("on_event", Warning, fix, "news has been waiting since %s", status.WaitingSince)
	default:
		c.report("on_event", OK, "", "no failure is on record; a watcher started before it was set does not run it")
	}
	return nil
}
