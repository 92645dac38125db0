package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

func fileCommand() []string {
	return []string{"file", "--summary", fmt.Sprint(rig.Need(1)["gap_summary"]), "--criterion", "it works", "--deadline", "2d"}
}

// holdReplies lets the service create each need, and keeps its reply back until release.
func holdReplies(r *rig.Rig) (release func()) {
	return r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, After: true, Hold: true})
}

// senderInMidPost waits for the first POST, and returns the process that is making it.
func senderInMidPost(t *testing.T, r *rig.Rig) int {
	t.Helper()
	r.AwaitRequests(fakeapi.Needs, 1)
	senders := r.Senders()
	if len(senders) != 1 {
		t.Fatalf("%d senders, want 1", len(senders))
	}
	return senders[0]
}

func signalProcess(t *testing.T, pid int, signal syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
}

func awaitStopped(t *testing.T, pid int) {
	t.Helper()
	rig.Eventually(t, "the process to stop", func() bool {
		return strings.Contains(rig.ProcessStrings(pid, "status")[0], "(stopped)")
	})
}

func TestSignalToTheCallersGroupLosesNoID(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGHUP, syscall.SIGTSTP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			release := holdReplies(r)
			cmd := r.Command(fileCommand()...)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			caller := r.Launch(cmd)
			r.AwaitRequests(fakeapi.Needs, 1)

			signalProcess(t, -caller.PID(), signal)
			switch signal {
			case syscall.SIGTSTP:
				awaitStopped(t, caller.PID())
			case syscall.SIGINT:
				wantWords(t, caller.Wait().Exits(1).Stderr, "h1 is still being sent")
			case syscall.SIGHUP: // which it ignores if the tests run under nohup
			default:
				caller.Wait()
			}
			release()
			id := r.API.Handoffs()[0].ID
			awaitFiled(t, r, id)

			if signal == syscall.SIGTSTP {
				signalProcess(t, -caller.PID(), syscall.SIGCONT)
				wantWords(t, caller.Wait().OK().Stdout, id)
				wantRows(t, r, "SELECT outcome FROM audit_events WHERE kind = 'call'", "ok")
			}
			wantRows(t, r, changesOfH1, "need_sending need_filed")
			wantPosts(t, r, 1)
			intact(t, r)
		})
	}
}

// awaitDelivered waits until a process has no signal pending, so that the next is not merged with the last.
func awaitDelivered(t *testing.T, pid int) {
	t.Helper()
	pending := regexp.MustCompile(`ShdPnd:\s*0*[1-9a-f]`)
	rig.Eventually(t, "the signal to arrive", func() bool {
		return !pending.MatchString(rig.ProcessStrings(pid, "status")[0])
	})
}

// A logout signals every process of the session, and more than once.
func TestRepeatedSignalsToTheSenderLoseNoID(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	release := holdReplies(r)
	s := r.MCP()
	filing := s.Go("find_specialist", rig.Need(1))
	sender := senderInMidPost(t, r)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM} {
		signalProcess(t, sender, signal)
		awaitDelivered(t, sender)
		r.Run("show", "h1", "--json").OK().Has("state", "sending")
	}
	release()
	filing.Wait().OK().Has("handoff_id", r.API.Handoffs()[0].ID)
	wantRows(t, r, changesOfH1, "need_sending need_filed")
	wantPosts(t, r, 1)
}

func TestReplyWinsOverATimeOutThatPassedWhileSuspended(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_TIMEOUT=3s")
	release := holdReplies(r)
	s := r.MCP()
	filing := s.Go("find_specialist", rig.Need(1))
	sender := senderInMidPost(t, r)
	signalProcess(t, sender, syscall.SIGSTOP)
	awaitStopped(t, sender)
	release()
	s.Call("find_specialist", rig.Need(1)).Fails("outcome_unknown") // after waiting out the time-out
	signalProcess(t, sender, syscall.SIGCONT)
	filing.Wait().OK().Has("handoff_id", r.API.Handoffs()[0].ID)
	wantRows(t, r, changesOfH1, "need_sending need_filed")
}

func TestKilledSenderLeavesTheNeedUnconfirmed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	holdReplies(r)
	s := r.MCP()
	filing := s.Go("find_specialist", rig.Need(1))
	signalProcess(t, senderInMidPost(t, r), syscall.SIGKILL)
	filing.Wait().Fails("outcome_unknown").Has("error.state", "unconfirmed")
	s.Call("find_specialist", rig.Need(1)).Fails("outcome_unknown")
	wantPosts(t, r, 1)
}

func TestSenderHasNoKeyInSightAndNoneOfTheHostsStreams(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r = r.With("COPY=Bearer " + r.Agent.Key)
	holdReplies(r)
	s := r.MCP()
	s.Go("find_specialist", rig.Need(1))
	sender := senderInMidPost(t, r)
	for _, file := range []string{"cmdline", "environ"} {
		if strings.Contains(strings.Join(rig.ProcessStrings(sender, file), " "), r.Agent.Key) {
			t.Errorf("the key is in the sender's %s", file)
		}
	}
	hostStreams := openFiles(t, s.PID(), "[012]")
	for _, file := range openFiles(t, sender, "*") {
		if slices.Contains(hostStreams, file) {
			t.Errorf("the sender holds the host's %s", file)
		}
	}
}

// openFiles names what a process has open under the descriptors that match pattern.
func openFiles(t *testing.T, pid int, pattern string) (names []string) {
	t.Helper()
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/%s", pid, pattern))
	for _, descriptor := range descriptors {
		if name, err := os.Readlink(descriptor); err == nil {
			names = append(names, name)
		}
	}
	if len(names) < 3 {
		t.Fatalf("process %d has only %v open", pid, names)
	}
	return names
}

func TestNothingIsSentWhenTheProgramHasChanged(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "cp") // and with it rm, chmod and cat
	for name, c := range map[string]struct{ replacement, cause string }{
		"removed":         {cause: "no such file"},
		"another version": {replacement: `echo '"v99 (database format 99)"'; exec cat`, cause: "v99"},
		"an old version":  {replacement: "exit 2", cause: "did not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			program := filepath.Join(r.UserHome, "handoffd")
			// Another process writes the programs, or a fork of this one could hold them open and so unrunnable.
			install := func(script string) {
				cmd := r.Command()
				cmd.Path = "/bin/sh"
				cmd.Args = []string{"sh", "-ec", `rm -f "$1"; ` + script, "sh", program, rig.Binary(t), c.replacement}
				r.Launch(cmd).Wait().OK()
			}
			const original = `cp "$2" "$1"`
			install(original)
			s := r.Connect(rig.Host{Program: program})
			s.File(rig.Need(1))

			if c.replacement == "" {
				install("")
			} else {
				install(`printf '#!/bin/sh\n%s\n' "$3" > "$1"; chmod +x "$1"`)
			}
			refused := s.Call("find_specialist", rig.Need(2)).Fails("service_unavailable").Has("error.state", "not_sent")
			wantWords(t, refused.Text(), c.cause, "restart")
			s.Call("find_specialist", rig.Need(1)).OK().Has("tracking.duplicate", true) // which needs no sender
			wantRows(t, r, "SELECT state FROM handoffs ORDER BY ref", "pending not_sent")
			wantPosts(t, r, 1)

			install(original)
			s.Call("find_specialist", rig.Need(2)).OK().Has("tracking.ref", "h2")
			intact(t, r)
		})
	}
}
