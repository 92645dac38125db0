//go:build unix

package autostart

import (
	"bufio"
	"crypto/rand"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"handoffd/internal/config"
	"handoffd/internal/testkit/testenv"
)

const odd = `it's "100%h" $HOME \n <&> é`

func script(t *testing.T, path, body string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	return path
}

// scratch returns a service in an empty HOME that is also all of PATH, so the
// real service manager cannot be found.
func scratch(t *testing.T, goos string) (*Service, string) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("PATH", dir)
	t.Setenv("XDG_CONFIG_HOME", "")
	for _, name := range proxyVariables {
		t.Setenv(name, "")
	}
	s, err := newFor(goos, &config.Settings{Home: filepath.Join(dir, odd)})
	must(t, err)
	return s, dir
}

func wantState(t *testing.T, s *Service, want string) {
	t.Helper()
	if status, err := s.Status(t.Context()); err != nil || status.State != want {
		t.Errorf("got %v, %v; want %q", status, err, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze := testenv.Program(t, "systemd-analyze")
	for _, folder := range []string{"my tools 100%h", odd} {
		s, dir := scratch(t, "linux")
		unit, err := s.Unit(script(t, filepath.Join(dir, folder, "handoffd"), ""))
		must(t, err)
		file := filepath.Join(dir, unitName)
		must(t, os.WriteFile(file, []byte(unit), 0o600))
		verify := func(level string) string {
			cmd := exec.Command(analyze, "--user", "verify", file)
			cmd.Env = []string{"SYSTEMD_LOG_LEVEL=" + level, "HOME=" + dir, "XDG_RUNTIME_DIR=" + dir}
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s\n%s", err, out, unit)
			}
			return string(out)
		}
		if out := verify("info"); strings.Contains(out, unitName) {
			t.Errorf("complaint: %s", out)
		}
		// At this level it dumps the unit as parsed.
		if out := verify("debug"); !strings.Contains(out, "Environment: HANDOFFD_HOME="+s.home+"\n") {
			t.Errorf("the home did not survive in\n%s", unit)
		}
	}
}

func TestUnitsHoldNoKeyAndNoInjectedLine(t *testing.T) {
	key := "cxa_" + rand.Text()
	t.Setenv("CONNEXAGENTS_TOKEN", key)
	for _, goos := range []string{"linux", "darwin", "windows"} {
		s, _ := scratch(t, goos)
		if unit, err := s.Unit("/bin/handoffd"); err != nil || strings.Contains(unit, key) || !strings.Contains(unit, "HANDOFFD_HOME") {
			t.Errorf("%s: %v\n%s", goos, err, unit)
		}
		_, err := s.Unit("/bin/x\nExecStart=y")
		wantError(t, err, "control character")
	}
}

func TestLifeCycle(t *testing.T) {
	for _, c := range []struct{ goos, program, behaviour, calls string }{
		{"linux", "systemctl", `[ $2 != is-active ] || echo active`,
			"--user daemon-reload;--user daemon-reload;--user enable handoffd.service;--user restart handoffd.service;" +
				"--user is-active handoffd.service;--user disable --now handoffd.service;"},
		{"darwin", "launchctl", `case $1 in bootstrap) : >"$HOME/up";; list) [ -e "$HOME/up" ] && echo '"PID" = 7;';; esac`,
			"print DOMAIN;list handoffd;print DOMAIN;bootstrap DOMAIN FILE;list handoffd;list handoffd;unload FILE;"},
	} {
		s, dir := scratch(t, c.goos)
		script(t, filepath.Join(dir, c.program), `printf '%s;' "$*" >>"$HOME/calls"; `+c.behaviour)
		wantState(t, s, "not installed")
		must(t, s.Install(t.Context(), "/bin/handoffd"))
		want, _ := s.Unit("/bin/handoffd")
		if got, _ := os.ReadFile(s.File); string(got) != want || !strings.HasPrefix(s.File, dir) {
			t.Errorf("%s holds %q", s.File, got)
		}
		wantState(t, s, "running")
		must(t, s.Uninstall(t.Context()))
		must(t, s.Uninstall(t.Context()))
		wantState(t, s, "not installed")
		calls, _ := os.ReadFile(filepath.Join(dir, "calls"))
		if string(calls) != strings.NewReplacer("DOMAIN", fmt.Sprint("gui/", os.Getuid()), "FILE", s.File).Replace(c.calls) {
			t.Errorf("%s was called with %s", c.program, calls)
		}
	}
}

func TestSystemctlTroubleIsNamed(t *testing.T) {
	s, dir := scratch(t, "linux")
	const noBus = "echo Failed to connect to bus >&2; exit 1"
	wantError(t, s.Install(t.Context(), "/bin/handoffd"), `"systemctl": executable file not found`)
	systemctl := script(t, filepath.Join(dir, "systemctl"), noBus)
	wantError(t, s.Install(t.Context(), "/bin/handoffd"), "Failed to connect to bus")
	wantState(t, s, "not installed")

	script(t, systemctl, `case $2 in restart) echo Job failed >&2; exit 1;; is-active) echo failed; exit 3;; esac`)
	wantError(t, s.Install(t.Context(), "/bin/handoffd"), "Job failed")
	wantState(t, s, "failed")

	script(t, systemctl, noBus)
	wantError(t, s.Uninstall(t.Context()), "Failed to connect to bus")
	_, err := s.Status(t.Context())
	wantError(t, err, "Failed to connect to bus")
}

// launchdJob returns the command that the plist describes, for a daemon that
// is the given script.
func launchdJob(t *testing.T, body string) *exec.Cmd {
	s, dir := scratch(t, "darwin")
	unit, err := s.Unit(script(t, filepath.Join(dir, odd, "handoffd"), body))
	must(t, err)
	var job struct {
		Args []string `xml:"dict>array>string"`
		Env  []string `xml:"dict>dict>string"`
	}
	must(t, xml.Unmarshal([]byte(unit), &job))
	if job.Env[0] != s.home {
		t.Errorf("home is %q", job.Env[0])
	}
	return exec.CommandContext(t.Context(), job.Args[0], job.Args[1:]...)
}

func TestLaunchdSeesFailureOnlyWhereARestartMayHelp(t *testing.T) {
	for body, want := range map[string]int{"exit 0": 0, "exit 2": 0, `[ "$*" = daemon ] && exit 1`: 1, "kill -9 $$": 137} {
		job := launchdJob(t, body)
		if err := job.Run(); job.ProcessState.ExitCode() != want {
			t.Errorf("%s: got %v, want status %d", body, err, want)
		}
	}
}

func TestLaunchdStopReachesTheDaemon(t *testing.T) {
	job := launchdJob(t, `trap 'echo stopped; exit' TERM; echo started; while kill -0 $PPID; do :; done`)
	pipe, err := job.StdoutPipe()
	must(t, err)
	must(t, job.Start())
	lines := bufio.NewScanner(pipe)
	lines.Scan()
	must(t, job.Process.Signal(syscall.SIGTERM))
	if lines.Scan(); lines.Text() != "stopped" {
		t.Errorf("got %q", lines.Text())
	}
	must(t, job.Wait())
}

func TestStartupScriptKeepsPercentSigns(t *testing.T) {
	got := startupScript(daemon{executable: `C:\A & B\%x%\handoffd.exe`, env: []variable{{"HANDOFFD_HOME", `C:\5%`}}})
	if want := `set "HANDOFFD_HOME=C:\5%%"` + "\r\n" + `start "handoffd" /min "C:\A & B\%%x%%\handoffd.exe" daemon`; !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestProxyAndCertificatesArePassedOnPrivately(t *testing.T) {
	password := rand.Text()
	for goos, manager := range map[string]string{"linux": "systemctl", "darwin": "launchctl", "windows": "unused"} {
		s, dir := scratch(t, goos)
		script(t, filepath.Join(dir, manager), "")
		t.Chdir(dir)
		t.Setenv("HTTPS_PROXY", "http://me:"+password+"@localhost:3128")
		t.Setenv("http_proxy", "me:p@"+password+"@localhost:3129")
		t.Setenv("NO_PROXY", ".inside.test")
		t.Setenv("SSL_CERT_FILE", "roots.pem")
		t.Setenv("NODE_EXTRA_CA_CERTS", "extra.pem")
		script(t, s.File, "an earlier unit")
		must(t, os.Chmod(s.File, 0o644))

		must(t, s.Install(t.Context(), "/bin/handoffd"))
		unit, err := os.ReadFile(s.File)
		must(t, err)
		for _, want := range []string{os.Getenv("HTTPS_PROXY"), ".inside.test", dir + "/roots.pem", dir + "/extra.pem"} {
			if !strings.Contains(string(unit), want) {
				t.Errorf("%s: no %s in\n%s", goos, want, unit)
			}
		}
		info, err := os.Stat(s.File)
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s: the unit's mode is %s", goos, info.Mode())
		}
		printed, err := s.Unit("/bin/handoffd")
		must(t, err)
		if strings.Contains(printed, password) || !strings.Contains(printed, "http://***@localhost:3128") {
			t.Errorf("%s: printed\n%s", goos, printed)
		}
	}
}

func TestRehearsalLeavesTheServiceAlone(t *testing.T) {
	s, dir := scratch(t, "linux")
	script(t, filepath.Join(dir, "systemctl"), "echo active")
	must(t, s.Install(t.Context(), "/bin/handoffd"))
	rehearsal, err := newFor("linux", &config.Settings{Home: filepath.Join(dir, "handoffd-rehearsal-1")})
	must(t, err)
	wantError(t, rehearsal.Install(t.Context(), "/bin/handoffd"), "rehearsal")
	wantError(t, rehearsal.Uninstall(t.Context()), "rehearsal")
	wantState(t, s, "running")
}

func TestRehearsalInAScratchHomeLeavesTheManagersServiceAlone(t *testing.T) {
	s, dir := scratch(t, "linux")
	s.rehearsing = true
	script(t, filepath.Join(dir, "systemctl"), "echo /home/ann/.config/systemd/user/handoffd.service")
	wantError(t, s.Install(t.Context(), "/bin/handoffd"), "for real work")
	wantState(t, s, "not installed")
}
