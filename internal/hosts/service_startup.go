package hosts

import (
	"context"
	"strings"
)

// startupFolder stands in for a manager on Windows, where real services need an
// administrator. It starts the daemon at sign-in and does nothing else.
func startupFolder() manager {
	return manager{
		knows: func(context.Context) bool { return false },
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
