package config

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// A Place is where a caller works. The zero value is outside any project.
type Place struct {
	Project  string // the repository, or else the folder
	Checkout string // the worktree, which is Project unless the repository has several
}

// PlaceOf returns the place of a folder. One where a host merely happens to start programs has none.
func PlaceOf(folder string) Place {
	defaults := defaultDirectories()
	isDefault := func(dir string) bool {
		isSame := func(other string) bool { return strings.EqualFold(dir, other) } // as on Windows and macOS
		return filepath.Dir(dir) == dir || slices.ContainsFunc(defaults, isSame)
	}
	folder = realPath(folder)
	if isDefault(folder) {
		return Place{}
	}
	for dir := folder; !isDefault(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return Place{Project: repositoryOf(dir), Checkout: dir}
		}
	}
	return Place{Project: folder, Checkout: folder}
}

// PlaceAt is PlaceOf for a file URI. Any other, and a folder that is not here, has none.
func PlaceAt(uri string) Place {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return Place{}
	}
	if drive := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(drive) != "" {
		u.Path = drive
	}
	return PlaceOf(cmp.Or(folderOf(u.Path), "/"))
}

// ProjectNamed returns what to store for a project as it was typed: a folder's repository, or else the text itself.
func ProjectNamed(typed string) string {
	if folder := folderOf(typed); folder != "" {
		return PlaceOf(folder).Project
	}
	return typed
}

// MatchProject returns a test for the projects that are the wanted one, or lie within it. Each may be a name or a
// path, and is resolved as the disk is now. A name, or a path that is gone, matches by name. None matches nothing.
func MatchProject(wanted string) func(project null.Text) bool {
	want, wantExists := resolve(wanted)
	return func(project null.Text) bool {
		have, haveExists := resolve(string(project))
		switch {
		case have == "" || want == "":
			return false
		case strings.HasPrefix(have+"/", want+"/"):
			return true
		}
		return (!haveExists || !wantExists) && path.Base(have) == path.Base(want)
	}
}

// IsOther reports whether a need's project is known to be another than the caller's.
// A need with no project is every caller's, and a caller with none works on all.
func (p Place) IsOther(project null.Text) bool {
	return project != "" && p.Project != "" && !MatchProject(p.Project)(project)
}

// ProjectName returns the last part of a project's path.
func ProjectName(project null.Text) null.Text {
	slashed := strings.TrimRight(strings.ReplaceAll(string(project), `\`, "/"), "/ ")
	return null.Text(strings.TrimSpace(slashed[strings.LastIndex(slashed, "/")+1:]))
}

// resolve returns a project in the form in which it is compared, and whether it is a folder here.
func resolve(project string) (plain string, exists bool) {
	folder := folderOf(project)
	if folder != "" {
		project = cmp.Or(PlaceOf(folder).Project, folder)
	}
	plain = handoff.Loose(strings.ReplaceAll(project, `\`, "/"))
	if plain == "" {
		return "", false
	}
	return path.Clean(plain), folder != ""
}

// folderOf returns the folder that a path leads to, or "". A bare name is never a folder.
func folderOf(typed string) string {
	typed = strings.TrimSpace(typed)
	if rest, found := strings.CutPrefix(typed, "~"); found {
		home, _ := os.UserHomeDir()
		typed = home + rest
	}
	info, err := os.Stat(typed)
	isName := !strings.ContainsAny(typed, `/\`) && strings.Trim(typed, ".") != ""
	if isName || err != nil || !info.IsDir() {
		return ""
	}
	return realPath(typed)
}

// repositoryOf returns the repository that a checkout is a worktree of, or else the checkout itself.
// Only a worktree has both a .git file and a commondir, so a submodule is a project of its own.
func repositoryOf(checkout string) string {
	gitDir, err := readGitPointer(filepath.Join(checkout, ".git"))
	if err != nil {
		return checkout
	}
	commonDir, err := readGitPointer(filepath.Join(gitDir, "commondir"))
	if err != nil {
		return checkout
	}
	if strings.HasPrefix(filepath.Base(commonDir), ".") { // shop/.git, or a bare shop/.bare
		return filepath.Dir(commonDir)
	}
	return strings.TrimSuffix(commonDir, ".git") // a bare shop.git is called shop, as its clones are
}

// readGitPointer returns the folder that one of git's one-line files points to.
func readGitPointer(file string) (string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return filepath.EvalSymlinks(target)
}

// realPath makes a path absolute and resolves its symbolic links, as far as it can.
func realPath(name string) string {
	absolute, _ := filepath.Abs(name)
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return absolute
	}
	return resolved
}

// defaultDirectories returns where programs start when they have no project, apart from a root.
func defaultDirectories() []string {
	home, _ := os.UserHomeDir()
	system32 := filepath.Join(os.Getenv("SystemRoot"), "System32")
	return []string{realPath(cmp.Or(home, "/")), realPath(os.TempDir()), system32}
}
