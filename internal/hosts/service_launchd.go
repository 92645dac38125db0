package hosts

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	label   = "handoffd"
	logName = "daemon.log"
)

// launchd can tell only success from failure. This script reports a bad
// configuration (2) or a missing program as success, so that neither is
// restarted, and passes on the request to stop.
const supervisor = `trap 'kill $!; wait $!; exit 0' TERM; ` +
	`"$0" daemon & wait $!; s=$?; case $s in 2|126|127) exit 0;; esac; exit $s`

// GOTRACEBACK is there for the reason given at systemdTemplate.
const plistTemplate = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>` + label + `</string>
  <key>ProgramArguments</key>
  <array>
    <string>/bin/sh</string>
    <string>-c</string>
    <string>%s</string>
    <string>%s</string>
  </array>
  <key>EnvironmentVariables</key>
  <dict>
%s    <key>GOTRACEBACK</key><string>crash</string>
  </dict>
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
		_, err := run(ctx, "launchctl", "list", label)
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
		knows: loaded,
		start: func(ctx context.Context) error {
			if err := stop(ctx); err != nil {
				return err
			}
			return steps([]string{"launchctl", "bootstrap", domain, file})(ctx)
		},
		state: func(ctx context.Context) (string, error) {
			job, err := run(ctx, "launchctl", "list", label)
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
	return fmt.Sprintf(plistTemplate, escape(supervisor), escape(d.executable), &env, escape(log))
}
