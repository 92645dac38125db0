//go:build unix

package autostart

import (
	"crypto/rand"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"handoffd/internal/config"
	"handoffd/internal/testkit/testenv"
)

const odd = `it's "100%h" $HOME \n <&> é`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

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
	return serviceWith(t, goos, map[string]string{"HANDOFFD_HOME": filepath.Join(dir, odd)}), dir
}

func serviceWith(t *testing.T, goos string, env map[string]string) *Service {
	t.Helper()
	settings, err := config.Defaults(func(name string) string { return env[name] })
	must(t, err)
	s, err := newFor(goos, settings)
	must(t, err)
	return s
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

// macOS lists a service under the name of the program that launchd starts.
func TestLaunchdStartsHandoffdItselfAndRestartsItAfterAFailure(t *testing.T) {
	s, dir := scratch(t, "darwin")
	program := filepath.Join(dir, odd, "handoffd")
	unit, err := s.Unit(program)
	must(t, err)
	var job struct {
		Args []string `xml:"dict>array>string"`
		Env  []string `xml:"dict>dict>string"`
	}
	must(t, xml.Unmarshal([]byte(unit), &job))
	if !slices.Equal(job.Args, []string{program, "daemon"}) || job.Env[0] != s.home {
		t.Errorf("it runs %q with %q", job.Args, job.Env)
	}
	if !strings.Contains(unit, "<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>") {
		t.Errorf("nothing restarts it in\n%s", unit)
	}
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
	for _, declaration := range []map[string]string{
		{"HANDOFFD_HOME": filepath.Join(dir, "handoffd-rehearsal-1")},
		{"HANDOFFD_HOME": dir, config.RehearsalVariable: "1"},
	} {
		rehearsal := serviceWith(t, "linux", declaration)
		wantError(t, rehearsal.Install(t.Context(), "/bin/handoffd"), "rehearsal")
		wantError(t, rehearsal.Uninstall(t.Context()), "rehearsal")
	}
	if !s.UpToDate("/bin/handoffd") {
		t.Error("the unit has changed")
	}
}
