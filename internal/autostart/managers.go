package autostart

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const unitName = "handoffd.service"

// A Go panic exits with 2, like a bad configuration, unless GOTRACEBACK=crash
// makes it a signal. A core dump would hold the keys, hence LimitCORE.
const systemdTemplate = `[Unit]
Description=handoffd: watches handoffs to ConnexAgents

[Service]
ExecStart=%s
%sEnvironment=GOTRACEBACK=crash
LimitCORE=0
Restart=on-failure
RestartSec=10
# A bad configuration (2) or a missing program does not mend itself.
RestartPreventExitStatus=2 126 127 203

[Install]
WantedBy=default.target
`

func systemd() manager {
	ctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	return manager{
		unit:  systemdUnit,
		ready: steps(ctl("daemon-reload")),
		start: steps(ctl("daemon-reload"), ctl("enable", unitName), ctl("restart", unitName)),
		stop:  steps(ctl("disable", "--now", unitName)),
		state: func(ctx context.Context) (string, error) {
			// is-active fails for every state but one; silence is the real failure.
			state, err := output(ctx, ctl("is-active", unitName)...)
			switch state {
			case "":
				return "unknown", err
			case "active":
				return running, nil
			default:
				return state, nil
			}
		},
		hint: "Its log: journalctl --user -u " + unitName,
	}
}

func systemdUnit(d daemon) string {
	command := systemdQuote(d.executable) + " daemon"
	if strings.ContainsAny(d.executable, `"'\$`) {
		// systemd takes these characters in an argument, but not in a program's name.
		command = `/bin/sh -c 'exec "$$0" daemon' ` + systemdQuote(strings.ReplaceAll(d.executable, "$", "$$"))
	}
	var env strings.Builder
	for _, v := range d.env {
		fmt.Fprintf(&env, "Environment=%s\n", systemdQuote(v.name+"="+v.value))
	}
	return fmt.Sprintf(systemdTemplate, command, &env)
}

func systemdQuote(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(word) + `"`
}

const (
	label   = "handoffd"
	logName = "daemon.log"
)

// The program is started directly, since macOS shows a service under its name. launchd can tell only success from
// failure, so a bad setting is tried again each minute.
const plistTemplate = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>` + label + `</string>
  <key>ProgramArguments</key>
  <array>
    <string>%s</string>
    <string>daemon</string>
  </array>
  <key>EnvironmentVariables</key>
  <dict>
%s  </dict>
  <key>ThrottleInterval</key><integer>60</integer>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>StandardErrorPath</key><string>%s</string>
</dict>
</plist>
`

func launchd(file, home string) manager {
	domain := fmt.Sprintf("gui/%d", os.Getuid())
	ready := steps([]string{"launchctl", "print", domain})
	loaded := func(ctx context.Context) bool {
		_, err := output(ctx, "launchctl", "list", label)
		return err == nil
	}
	stop := func(ctx context.Context) error {
		if !loaded(ctx) {
			return ready(ctx) // not loaded, provided that launchd answers
		}
		// Unlike bootout, unload waits until the job is gone.
		return steps([]string{"launchctl", "unload", file})(ctx)
	}
	return manager{
		unit:  plist,
		ready: ready,
		stop:  stop,
		start: func(ctx context.Context) error {
			if err := stop(ctx); err != nil {
				return err
			}
			return steps([]string{"launchctl", "bootstrap", domain, file})(ctx)
		},
		state: func(ctx context.Context) (string, error) {
			job, err := output(ctx, "launchctl", "list", label)
			if err != nil {
				return "not loaded", ready(ctx)
			}
			if strings.Contains(job, `"PID" =`) {
				return running, nil
			}
			return "stopped", nil
		},
		hint: "Its log: " + filepath.Join(home, logName),
	}
}

func plist(d daemon) string {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	var env strings.Builder
	for _, v := range d.env {
		fmt.Fprintf(&env, "    <key>%s</key><string>%s</string>\n", v.name, escape(v.value))
	}
	log := filepath.Join(d.home, logName)
	return fmt.Sprintf(plistTemplate, escape(d.executable), &env, escape(log))
}

// startupFolder stands in for a manager on Windows, where real services need an
// administrator. It starts the daemon at sign-in and does nothing else.
func startupFolder() manager {
	return manager{
		unit:  startupScript,
		ready: steps(),
		start: steps(),
		stop:  steps(),
		state: func(context.Context) (string, error) { return "starts at sign-in", nil },
		hint:  "Open that file to start it now. Its log is in its window; close the window to stop it.",
	}
}

func startupScript(d daemon) string {
	escape := strings.NewReplacer("%", "%%", `"`, "").Replace // no Windows path has a quote
	lines := []string{"@echo off", "chcp 65001 >nul", "setlocal DisableDelayedExpansion"}
	for _, v := range d.env {
		lines = append(lines, `set "`+v.name+"="+escape(v.value)+`"`)
	}
	lines = append(lines, `start "handoffd" /min "`+escape(d.executable)+`" daemon`, "")
	return strings.Join(lines, "\r\n")
}
