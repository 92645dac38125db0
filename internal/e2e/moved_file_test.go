//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"handoffd/internal/testkit/rig"
)

func TestFileMovedAsideUnderAHostLosesNothing(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		quit func(*rig.Session)
		move func(t *testing.T, from, to string)
	}{
		"a clean quit":         {quit: func(s *rig.Session) { s.Close() }, move: move},
		"a kill":               {quit: func(s *rig.Session) { s.Kill() }, move: move},
		"through another disk": {quit: func(s *rig.Session) { s.Close() }, move: moveByCopying},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			fileNeeds(r, 1)
			s, aside := r.MCP(), filepath.Join(t.TempDir(), "aside.db")
			for n := 2; n <= 4; n++ {
				s.File(rig.Need(n))
			}
			test.move(t, r.DBPath(), aside)
			storageRefuses(t, s.Call("list_handoffs", nil), "put it back")
			storageRefuses(t, s.Call("find_specialist", rig.Need(5)), "put it back")
			wantWords(t, r.Run("list").Exits(1).Stderr, "missing", "handoffd restore --fresh")
			test.quit(s)
			r.Run("list").Exits(1)
			if _, err := os.Lstat(r.DBPath()); err == nil {
				t.Fatal("a new file was created")
			}
			test.move(t, aside, r.DBPath())
			r.Run("list", "--json").OK().Has("handoffs.#", 4)
			postsAre(t, r, 4)
			intact(t, r)
		})
	}
}

func moveByCopying(t *testing.T, from, to string) {
	t.Helper()
	copyFile(t, from, to)
	if err := os.Remove(from); err != nil {
		t.Fatal(err)
	}
}

func TestSwappedFileIsNotJoinedWithTheOldWAL(t *testing.T) {
	t.Parallel()
	for name, makeCopy := range map[string]func(*testing.T, *rig.Rig, string){
		"a backup":       func(_ *testing.T, r *rig.Rig, file string) { r.Run("backup", file).OK() },
		"a copy by hand": func(t *testing.T, r *rig.Rig, file string) { copyFile(t, r.DBPath(), file) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, dir := rig.New(t), t.TempDir()
			older, aside := filepath.Join(dir, "older.db"), filepath.Join(dir, "aside.db")
			fileNeeds(r, 1)
			makeCopy(t, r, older)
			fileNeeds(r, 2, 3)
			s := r.MCP()
			s.Call("list_handoffs", nil).OK()
			move(t, r.DBPath(), aside)
			move(t, older, r.DBPath())
			storageRefuses(t, s.Call("list_handoffs", nil), "put it back")
			wantWords(t, r.Run("list").Exits(1).Stderr, "another file")
			s.Close()
			wantWords(t, r.Run("list").Exits(1).Stderr, "another file")

			move(t, r.DBPath(), older)
			move(t, aside, r.DBPath())
			runRestore(r, older).OK()
			r.Run("list", "--json").OK().Has("handoffs.#", 3)
			intact(t, r)
		})
	}
}

func TestDaemonFailsWhenItsFileHasGone(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_NOTIFY=false")
	fileNeeds(r, 1)
	daemon := r.Start("daemon")
	rig.Eventually(t, "the daemon to watch", func() bool {
		return r.Int("SELECT count(*) FROM watchers WHERE daemon") > 0
	})
	move(t, r.DBPath(), r.DBPath()+".aside")
	wantWords(t, daemon.Wait().Exits(1).Stderr, "Put it back")
	wantWords(t, r.Run("daemon").Exits(1).Stderr, "missing")
}

func TestSymlinkedFileWorks(t *testing.T) {
	t.Parallel()
	r, dir := rig.New(t), t.TempDir()
	target, backup := filepath.Join(dir, "real.db"), filepath.Join(dir, "backup.db")
	r.Config("")
	if err := os.Symlink(target, r.DBPath()); err != nil {
		t.Fatal(err)
	}
	fileNeeds(r, 1)
	r.Run("backup", backup).OK()
	fileNeeds(r, 2)
	runRestore(r, backup).OK()
	r.Run("list", "--json").OK().Has("handoffs.#", 2)
	if link, err := os.Readlink(r.DBPath()); link != target {
		t.Errorf("the link leads to %q (%v)", link, err)
	}
	move(t, target, target+".aside")
	wantWords(t, r.Run("list").Exits(1).Stderr, "missing")
}

func TestABackupCopiedOverTheFileTakesNoNeedUntilItIsRestored(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	file := func(n int) rig.Result {
		s := r.MCP()
		defer s.Close()
		return s.Call("find_specialist", rig.Need(n))
	}
	backup := filepath.Join(t.TempDir(), "backup.db")
	file(1).OK()
	r.Run("backup", backup).OK()
	file(2).OK()
	restoreBackup(t, backup, r)

	for range 12 { // until the log is longer than it ever was
		r.Run("list").OK()
	}
	storageRefuses(t, file(2), "handoffd restore")
	wantWords(t, r.Run("doctor").Exits(1).Stdout, "filed twice", "handoffd restore")
	postsAre(t, r, 2)

	r.Terminal("restore", backup).Answer("backup.db", "y").Wait().OK()
	if ref := file(3).OK().Get("tracking.ref").Str; ref == "h2" {
		t.Error("h2 was given out twice")
	}
}
