package realhost

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// patience bounds each wait for a host. They are large programs, and start slowly on a busy machine.
const patience = 3 * time.Minute

// linkedPrograms are all that is on a machine's PATH, besides the host and handoffd.
var linkedPrograms = []string{"node", "sh", "bash", "env", "git", "cat", "uname", "ps", "setsid"}

// A Machine is a user's computer with one host on it. The key is saved, as after login, and in no variable.
// The Rig's commands run in the same home as the host.
type Machine struct {
	*rig.Rig
	Host    Host
	Model   *Model
	Project string // a git repository, in which the host runs

	t   *testing.T
	bin string
}

func newMachine(t *testing.T, host Host) *Machine {
	m := &Machine{Host: host, Model: startModel(t), t: t, bin: t.TempDir()}
	r := rig.New(t)
	m.Project = filepath.Join(r.UserHome, "shop")
	fill := strings.NewReplacer("{model}", m.Model.URL, "{project}", m.Project)
	m.Rig = r.Keyless().With("PATH="+m.bin, "TMPDIR="+t.TempDir(), "TERM=xterm-256color", "DO_NOT_TRACK=1")
	for _, setting := range host.environment {
		m.Rig = m.With(fill.Replace(setting))
	}
	for path, content := range host.files {
		m.WriteFile(filepath.Join(m.UserHome, path), fill.Replace(content))
	}
	m.link(host.Command, Installed(t, host.file))
	m.link("handoffd", rig.Binary(t))
	for _, name := range linkedPrograms {
		m.link(name, testenv.Program(t, name))
	}
	m.Identity("shop", m.Agent)
	check(t, os.Mkdir(m.Project, 0o700))
	m.Launch(m.Program("git", "init", "--quiet")).Wait().OK()
	t.Cleanup(m.killProcesses)
	return m
}

func (m *Machine) link(name, target string) {
	check(m.t, os.Symlink(target, filepath.Join(m.bin, name)))
}

// Program prepares a program from the machine's PATH, such as the host or handoffd, to run in the project.
func (m *Machine) Program(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(m.bin, name), args...)
	cmd.Env = m.Env()
	cmd.Dir = m.Project
	return cmd
}

// Setup connects the host as a user would, by letting setup find it. The machine has no service manager.
func (m *Machine) Setup(flags ...string) rig.Output {
	m.t.Helper()
	return m.Finish(m.Launch(m.Program("handoffd", append([]string{"setup", "--write"}, flags...)...))).OK()
}

// Begin starts a conversation of one turn, with no terminal, in which the model makes these calls.
func (m *Machine) Begin(calls ...Call) *rig.Process {
	m.t.Helper()
	m.Model.restart(calls)
	// In a process group of its own, as a shell would start it.
	return m.Launch(m.Program("setsid", slices.Concat([]string{m.Host.Command}, m.Host.oneTurn, []string{prompt})...))
}

// Converse is Begin, and waits for the host to end. It returns what the model was given for each call.
func (m *Machine) Converse(calls ...Call) []string {
	m.t.Helper()
	out := m.Finish(m.Begin(calls...)).OK()
	results := m.Model.Results()
	if len(results) != len(calls) || !strings.Contains(out.Stdout, lastWord) {
		m.t.Fatalf("the model made %d of %d calls: %q\n%s", len(results), len(calls), results, out.Stdout)
	}
	return results
}

// Open starts a conversation at a terminal, in which the model makes these calls. It does not wait: the host
// may have a question first, which Trust answers.
func (m *Machine) Open(calls ...Call) *rig.Terminal {
	m.t.Helper()
	m.Model.restart(calls)
	return m.LaunchTerminal(m.Program(m.Host.Command, slices.Concat(m.Host.interactive, []string{prompt})...))
}

// Trust says yes when a host from Open asks whether to trust its hooks or the folder, as some do the first time.
func (m *Machine) Trust(host *rig.Terminal) {
	m.t.Helper()
	if m.Host.trust == "" {
		return
	}
	m.AwaitScreen(host, m.Host.trust)
	m.Await(host.Process, "the conversation to start", func() bool {
		started := len(m.Model.Requests()) > 0
		if !started { // Codex discards keys that come just after it has drawn the question
			host.Press(m.Host.trustKeys)
		}
		return started
	})
}

// AwaitIdle waits until the first turn of a conversation from Open is over.
func (m *Machine) AwaitIdle(host *rig.Terminal) {
	m.t.Helper()
	m.AwaitScreen(host, lastWord)
}

// AwaitScreen waits until the host has drawn text. Spacing is ignored, since hosts move the cursor instead.
func (m *Machine) AwaitScreen(host *rig.Terminal, text string) {
	m.t.Helper()
	m.Await(host.Process, text+" on the screen", func() bool {
		return strings.Contains(withoutSpaces(plainText(host.Stdout())), withoutSpaces(text))
	})
}

// Await waits until cond holds. It fails the test, and shows the host's output, if the host ends first.
func (m *Machine) Await(host *rig.Process, what string, cond func() bool) {
	m.t.Helper()
	poll(func() bool { return !host.Running() || cond() })
	if !cond() {
		m.t.Fatalf("gave up waiting for %s. The host printed:\n%s", what, plainText(host.Stdout()))
	}
}

// Until is rig.Eventually, with enough patience for a host.
func (m *Machine) Until(what string, cond func() bool) {
	m.t.Helper()
	if !poll(cond) {
		m.t.Fatalf("gave up waiting for %s", what)
	}
}

// poll reports whether cond came to hold within patience.
func poll(cond func() bool) bool {
	start := time.Now()
	for !cond() {
		if time.Since(start) > patience {
			return false
		}
		time.Sleep(50 * time.Millisecond)
	}
	return true
}

// Quit interrupts a host from Begin as Ctrl-C would, and waits for it to end.
func (m *Machine) Quit(host *rig.Process) {
	m.t.Helper()
	wholeGroup := fmt.Sprint("kill -INT -", host.PID())
	m.Launch(m.Program("sh", "-c", wholeGroup)).Wait().OK()
	m.Finish(host)
}

// Finish is Wait, with enough patience for a host.
func (m *Machine) Finish(p *rig.Process) rig.Output {
	m.t.Helper()
	m.Await(p, "its end", func() bool { return !p.Running() })
	return p.Wait()
}

// Processes returns the ids of the processes that run in this machine's home.
func (m *Machine) Processes() (pids []int) {
	entries, err := os.ReadDir("/proc")
	check(m.t, err)
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && slices.Contains(rig.ProcessStrings(pid, "environ"), "HOME="+m.UserHome) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// killProcesses ends what the host left behind.
func (m *Machine) killProcesses() {
	rig.Eventually(m.t, "the machine's processes to end", func() bool {
		pids := m.Processes()
		for _, pid := range pids {
			if process, err := os.FindProcess(pid); err == nil {
				_ = process.Kill()
			}
		}
		return len(pids) == 0
	})
}

var escapeSequence = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))`)

func plainText(screen string) string {
	return strings.Join(strings.Fields(escapeSequence.ReplaceAllString(screen, " ")), " ")
}

func withoutSpaces(text string) string { return strings.ReplaceAll(text, " ", "") }
