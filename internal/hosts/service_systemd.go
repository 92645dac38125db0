package hosts

import (
	"context"
	"fmt"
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
			state, err := run(ctx, ctl("is-active", unitName)...)
			switch state {
			case "":
				return "unknown", err
			case "active":
				return running, nil
			default:
				return state, nil
			}
		},
		knows: func(ctx context.Context) bool {
			file, _ := run(ctx, ctl("show", "--property=FragmentPath", "--value", unitName)...)
			return strings.HasSuffix(file, unitName)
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
