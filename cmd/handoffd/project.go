package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// project returns the working directory's repository, or else the directory
// itself, unless that is only where a host happened to start us.
func project() string {
	cwd, err := os.Getwd()
	if err != nil {
		return ""
	}
	return projectOf(cwd)
}

func projectOf(start string) string {
	defaults := defaultDirectories()
	isDefault := func(dir string) bool { return filepath.Dir(dir) == dir || slices.Contains(defaults, dir) }
	start = realPath(start)
	if isDefault(start) {
		return ""
	}
	for dir := start; !isDefault(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return repositoryOf(dir)
		}
	}
	return start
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

// defaultDirectories returns where programs start when they have no project, apart from a root.
func defaultDirectories() []string {
	home, _ := os.UserHomeDir()
	system32 := filepath.Join(os.Getenv("SystemRoot"), "System32")
	return []string{realPath(home), realPath(os.TempDir()), system32}
}

// realPath resolves the symbolic links in a path, if it can.
func realPath(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return filepath.Clean(path)
	}
	return resolved
}
