package rig

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// Output is what a finished command left.
type Output struct {
	Stdout, Stderr string
	Exit           int // -1 if a signal ended it

	tb testing.TB
}

// Get reads a gjson path from stdout.
func (o Output) Get(path string) gjson.Result { return gjson.Get(o.Stdout, path) }

// OK fails the test unless the exit status is 0.
func (o Output) OK() Output {
	o.tb.Helper()
	return o.Exits(0)
}

// Exits fails the test unless the exit status is this one.
func (o Output) Exits(status int) Output {
	o.tb.Helper()
	if o.Exit != status {
		o.tb.Fatalf("exit status %d, want %d\nstdout: %s\nstderr: %s", o.Exit, status, o.Stdout, o.Stderr)
	}
	return o
}

// Run runs handoffd to its end, with no terminal and no input.
func (r *Rig) Run(args ...string) Output {
	r.tb.Helper()
	return r.Start(args...).Wait()
}

// RunInput is Run with text on stdin.
func (r *Rig) RunInput(stdin string, args ...string) Output {
	r.tb.Helper()
	cmd := r.Command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return r.Launch(cmd).Wait()
}

// Start starts handoffd and leaves it running.
func (r *Rig) Start(args ...string) *Process {
	r.tb.Helper()
	return r.Launch(r.Command(args...))
}

// Command prepares handoffd for Launch.
func (r *Rig) Command(args ...string) *exec.Cmd {
	r.tb.Helper()
	line := slices.Concat(r.wrapper, []string{Binary(r.tb)}, args)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Env = r.Env()
	cmd.Dir = r.UserHome
	return cmd
}

// Under returns a copy that starts handoffd through another program, such as strace.
func (r *Rig) Under(wrapper ...string) *Rig {
	c := *r
	c.wrapper = wrapper
	return &c
}

// Launch starts any command, and captures the output that cmd does not send elsewhere.
func (r *Rig) Launch(cmd *exec.Cmd) *Process {
	r.tb.Helper()
	p := &Process{tb: r.tb, cmd: cmd}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	cmd.WaitDelay = 5 * time.Second // a grandchild may hold the pipes
	check(r.tb, cmd.Start())
	p.watch(func() {})
	return p
}

// Process is a running command.
type Process struct {
	tb             testing.TB
	cmd            *exec.Cmd
	stdout, stderr buffer
	done           chan struct{}
}

// watch reaps the process, and kills it when the test ends. drain returns once its output is in.
func (p *Process) watch(drain func()) {
	p.done = make(chan struct{})
	go func() {
		_ = p.cmd.Wait()
		drain()
		close(p.done)
	}()
	p.tb.Cleanup(func() {
		p.Kill()
		if p.tb.Failed() && p.Stderr() != "" {
			p.tb.Logf("stderr of %.80q:\n%.4000s", p.cmd.Args[1:], p.Stderr())
		}
	})
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Signal sends a signal. It skips the test on Windows, which has none.
func (p *Process) Signal(sig os.Signal) *Process {
	p.tb.Helper()
	if runtime.GOOS == "windows" {
		p.tb.Skip("needs signals")
	}
	check(p.tb, p.cmd.Process.Signal(sig))
	return p
}

// Kill ends the process without warning and waits until it is gone.
func (p *Process) Kill() Output {
	p.tb.Helper()
	_ = p.cmd.Process.Kill()
	return p.Wait()
}

// Wait waits for the process to end.
func (p *Process) Wait() Output {
	p.tb.Helper()
	await(p.tb, "the end of "+strings.Join(p.cmd.Args, " "), p.done)
	return Output{Stdout: p.Stdout(), Stderr: p.Stderr(), Exit: p.cmd.ProcessState.ExitCode(), tb: p.tb}
}

// Terminal is a command that a person runs. Its Stdout is the whole screen,
// stderr and typing included, with plain line ends.
type Terminal struct {
	*Process
	keyboard io.Writer
	answered int // how much of the screen earlier prompts have used
}

// Terminal starts handoffd under a pseudo-terminal.
func (r *Rig) Terminal(args ...string) *Terminal {
	r.tb.Helper()
	return r.LaunchTerminal(r.Command(args...))
}

// LaunchTerminal is Terminal for any command.
func (r *Rig) LaunchTerminal(cmd *exec.Cmd) *Terminal {
	r.tb.Helper()
	p := &Process{tb: r.tb, cmd: cmd, stdout: buffer{screen: true}}
	keyboard, drain := startAtTerminal(r.tb, cmd, &p.stdout)
	p.watch(drain)
	return &Terminal{Process: p, keyboard: keyboard}
}

// Answer waits for the prompt to appear, then types a line.
func (t *Terminal) Answer(prompt, line string) *Terminal {
	t.tb.Helper()
	Eventually(t.tb, "the prompt "+prompt, func() bool {
		running := t.Running() // asked first, so that the screen of an ended command is complete
		screen := t.Stdout()
		_, rest, found := strings.Cut(screen[t.answered:], prompt)
		if found {
			t.answered = len(screen) - len(rest)
		} else if !running {
			t.tb.Fatalf("ended without asking %q:\n%s", prompt, screen)
		}
		return found
	})
	t.Press(line + enter)
	return t
}

// Press types exactly these bytes. Programs that read single keys know Enter as "\r".
// Wine closes the console at Ctrl-C, so the program never reads that.
func (t *Terminal) Press(keys string) {
	t.tb.Helper()
	_, err := io.WriteString(t.keyboard, keys)
	check(t.tb, err)
}

// buffer can be read while a process writes to it.
type buffer struct {
	screen bool // undo the terminal's line ends
	mu     sync.Mutex
	text   strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.screen {
		return plainScreen(b.text.String())
	}
	return b.text.String()
}
