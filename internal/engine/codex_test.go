package engine

import (
	"path/filepath"
	"testing"
)

func TestOnlyAUUIDNamesAThread(t *testing.T) {
	const id = "01a2d6b4-b3c4-7a02-9480-5876edf2495f"
	for text, want := range map[string]Thread{
		id:                                     id,
		"01A2D6B4-B3C4-7A02-9480-5876EDF2495F": id,
		"":                                     "",
		"my session":                           "",
		"--remote=" + id:                       "",
		id + "\n":                              "",
	} {
		if got := ParseThread(text); got != want {
			t.Errorf("ParseThread(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCodexsHomeIsFoundOnThePathThatItGives(t *testing.T) {
	for dir, want := range map[string]string{
		"/data/codex/tmp/arg0/codex-arg0aB3":                           "/data/codex",
		"/data/codex/packages/app-server-daemon/releases/1/codex-path": "/data/codex",
		"/opt/codex/codex-path":                                        "",
	} {
		searchPath := filepath.FromSlash("/usr/bin" + string(filepath.ListSeparator) + dir)
		if got := codexHome(searchPath); got != filepath.FromSlash(want) {
			t.Errorf("codexHome(%q) = %q, want %q", searchPath, got, want)
		}
	}
}
