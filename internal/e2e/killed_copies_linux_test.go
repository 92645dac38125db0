package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

func TestEraseRemovesTheCopiesThatAKilledRestoreOrBackupLeft(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]func(r *rig.Rig, backup string) rig.Output{
		"backup":  func(r *rig.Rig, backup string) rig.Output { return r.Run("backup", backup+"2") },
		"restore": func(r *rig.Rig, backup string) rig.Output { return runRestore(r, backup) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			s := r.MCP()
			s.File(erasableNeed())
			s.Close().OK()
			killedAtItsRename := r.Under(testenv.Program(t, "strace"), "-D", "-f", "-o", filepath.Join(t.TempDir(), "trace"),
				"-e", "trace=/^rename", "-e", "inject=/^rename:signal=KILL")
			run(killedAtItsRename, lastStateBackup(t, r)).Exits(-1)
			if files := r.FilesWith(eraseStem); !slices.ContainsFunc(files, func(f string) bool { return strings.Contains(f, ".handoffd-") }) {
				t.Fatalf("no hidden copy was left among %v", files)
			}

			told := eraseAtTerminal(r, "h1").OK().Stdout
			for _, file := range r.FilesWith(eraseStem) {
				if folder := filepath.Base(filepath.Dir(file)); !strings.HasPrefix(folder, "replaced-") || !strings.Contains(told, folder) {
					t.Errorf("the text is still in %s, and erase said:\n%s", file, told)
				}
			}
			intact(t, r)
		})
	}
}
