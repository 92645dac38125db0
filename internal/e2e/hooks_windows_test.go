package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestDaemonRunsABatchFileForNewsAndDoctorShowsItsFailure(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1s")
	fileNeeds(r, 1)
	script := filepath.Join(r.UserHome, "hook.cmd")
	r.WriteFile(script, strings.Join([]string{
		"@echo off",
		"if exist mended goto listen",
		"echo no route to host",
		"exit 7",
		":listen",
		"set /p news=",
		"set news>>heard",
		"",
	}, "\r\n"))
	r.Config("on_event = ['cmd', '/c', '" + script + "']")
	daemon := r.Start("daemon")
	rig.Eventually(t, "the hook's place in the log", func() bool { return r.Int("SELECT count(*) FROM cursors") > 0 })
	r.API.Advance(r.API.Handoffs()[0].ID, fakeapi.Routed)

	rig.Eventually(t, "a failure", func() bool { return r.Int("SELECT max(failures) FROM cursors") > 0 })
	doctorFinds(t, r, 1, "on_event", "fault", "exit status 7")

	r.WriteFile(filepath.Join(r.UserHome, "mended"), "")
	rig.Eventually(t, "the news", func() bool {
		heard, _ := os.ReadFile(filepath.Join(r.UserHome, "heard"))
		return strings.Contains(string(heard), `"kind":"routed"`)
	})
	wantWords(t, daemon.Stderr(), "no route to host")
}
