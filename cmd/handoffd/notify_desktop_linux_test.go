package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"handoffd/internal/testkit/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fakeProgram makes name the only program on PATH, and returns the file where
// it lists its arguments.
func fakeProgram(t *testing.T, name string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte("#!/bin/sh\nprintf '%s\\n' \"$@\" >\"$0.args\"\n"), 0o700))
	t.Setenv("PATH", filepath.Dir(path))
	return path + ".args"
}

// privateBus starts a session bus that can activate nothing, and joins it.
func privateBus(t *testing.T) *dbus.Conn {
	dir := t.TempDir()
	config := filepath.Join(dir, "bus.conf")
	must(t, os.WriteFile(config, []byte(`<busconfig><listen>unix:dir=`+dir+`</listen><policy context="default">
		<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`), 0o600))
	bus := exec.Command(testenv.Program(t, "dbus-daemon"), "--config-file="+config, "--print-address")
	out, err := bus.StdoutPipe()
	must(t, err)
	must(t, bus.Start())
	t.Cleanup(func() { _, _ = bus.Process.Kill(), bus.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", strings.TrimSpace(address))
	shared, err := dbus.SessionBus() // beeep's connection, which must not outlive this bus
	must(t, err)
	t.Cleanup(func() { shared.Close() })
	conn, err := dbus.ConnectSessionBus()
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// serve stands in for the desktop's notification server.
func serve(t *testing.T, show func(app, title, body string)) {
	const name = "org.freedesktop.Notifications"
	conn := privateBus(t)
	fakeProgram(t, "nothing")
	must(t, conn.ExportMethodTable(map[string]any{
		"Notify": func(app string, _ uint32, _, title, body string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
			show(app, title, body)
			return 1, nil
		},
	}, "/org/freedesktop/Notifications", name))
	_, err := conn.RequestName(name, 0)
	must(t, err)
}

func TestTextReachesTheDesktopAsText(t *testing.T) {
	shown := make(chan string, 1)
	serve(t, func(app, title, body string) { shown <- app + "|" + title + "|" + body })
	for body, want := range map[string]string{
		"Zoë's fix, 100% 完了":            "Zoë's fix, 100% 完了",
		"<b>R&D</b> ]]>":                "＜b＞R＆D＜/b＞ ]]＞",
		"\r\n\"@\n$(x) `n \\074":        "\"@ ＄(x) ｀n ＼074",
		"a\x00\x1b\u202eb\xff":          "ab\ufffd",
		strings.Repeat("é", maxRunes+1): strings.Repeat("é", maxRunes-1) + "…",
	} {
		must(t, notifyDesktop(t.Context(), "h1 delivered", body))
		if got := <-shown; got != "handoffd|h1 delivered|"+want {
			t.Errorf("%q was shown as %q", body, got)
		}
	}
}

func TestStuckDesktopDoesNotHoldTheCaller(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	serve(t, func(_, _, _ string) {
		cancel()
		<-t.Context().Done()
	})
	if err := notifyDesktop(ctx, "a", "b"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTextIsNoOptionForNotifySend(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+filepath.Join(t.TempDir(), "gone"))
	args := fakeProgram(t, "notify-send")
	must(t, notifyDesktop(t.Context(), " --help", "\x00-w"))
	if got, _ := os.ReadFile(args); !strings.HasPrefix(string(got), "\u2010-help\n\u2010w\n") {
		t.Errorf("arguments: %q", got)
	}
}

func TestNoBusIsLaunched(t *testing.T) {
	args := fakeProgram(t, "dbus-launch")
	for _, address := range []string{"", "autolaunch:"} {
		t.Setenv("DBUS_SESSION_BUS_ADDRESS", address)
		err := notifyDesktop(t.Context(), "a", "b")
		if _, missing := os.Stat(args); hasDesktop() || !errors.Is(err, ErrNoDesktop) || missing == nil {
			t.Errorf("%q: got %v, and dbus-launch: %v", address, err, missing)
		}
	}
}
