package config

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"handoffd/internal/testkit/testenv"
)

func TestAWorktreeBelongsToItsRepository(t *testing.T) {
	git := testenv.Program(t, "git")
	root := realPath(t.TempDir())
	for _, line := range []string{
		"init shop",
		"-C shop -c user.name=a -c user.email=a@example.com commit --allow-empty -m first",
		"-C shop worktree add ../fix",
		"-C shop worktree add .worktrees/inner",
		"clone --bare shop billing.git",
		"-C billing.git worktree add ../invoices",
		"clone --bare shop stock/.bare",
		"-C stock/.bare worktree add ../count",
		"-C shop -c protocol.file.allow=always submodule add ../billing.git lib",
	} {
		cmd := exec.CommandContext(t.Context(), git, strings.Fields(line)...)
		cmd.Dir = root
		cmd.Env = []string{"HOME=" + root, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %s", line, out)
		}
	}
	for _, dir := range []string{"fix/src/api", "plain"} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(filepath.Join(root, "fix", "src"), filepath.Join(root, "link")); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]string{
		"shop":                  "shop",
		"fix":                   "shop",
		"fix/src/api":           "shop",
		"link/api":              "shop",
		"shop/.worktrees/inner": "shop",
		"shop/lib":              "shop/lib",
		"invoices":              "billing",
		"stock/count":           "stock",
		"plain":                 "plain",
	} {
		t.Chdir(filepath.Join(root, dir))
		if got := PlaceOf(".").Project; got != filepath.Join(root, want) {
			t.Errorf("%s belongs to %s, want %s", dir, got, want)
		}
	}
}

func TestWindowsSystemFolderIsNoProjectInAnyCase(t *testing.T) {
	root := realPath(t.TempDir())
	folder := filepath.Join(root, "WINDOWS", "system32")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SystemRoot", filepath.Join(root, "Windows"))
	if place := PlaceOf(folder); place != (Place{}) {
		t.Errorf("it is the project %s", place.Project)
	}
}

func TestOnlyAFolderHereIsAPlaceAtAURI(t *testing.T) {
	folder := filepath.Join(realPath(t.TempDir()), "my shop")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	path := "/" + strings.TrimPrefix(strings.ReplaceAll(filepath.ToSlash(folder), " ", "%20"), "/")
	for uri, want := range map[string]string{
		"file://" + path: folder,
		"file://" + strings.Replace(path, ":", "%3A", 1): folder, // as VS Code writes a drive
		"file://" + path + "/gone":                       "",
		"vscode-remote://box" + path:                     "",
		"%":                                              "",
	} {
		if got := PlaceAt(uri).Project; got != want {
			t.Errorf("%s is in %q, want %q", uri, got, want)
		}
	}
}
