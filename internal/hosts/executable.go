package hosts

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// Executable returns an absolute path of this program that is likely to
// survive an upgrade: an entry on PATH that leads to it, else the name it was
// started by, and only then the file itself, whose folder may carry a version.
func Executable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("finding this program's path: %w", err)
	}
	return stablePath(self, os.Args[0], os.Getenv("PATH"))
}

func stablePath(self, startedAs, searchPath string) (string, error) {
	// "go run" links into a temporary folder, and later runs from the build cache.
	goRun := regexp.MustCompile(`/(go-build\d+/b\d+/exe|[0-9a-f]{64}-d)/[^/]+$`)
	if goRun.MatchString(filepath.ToSlash(self)) {
		return "", errors.New(`this is a temporary binary made by "go run"; ` +
			`install it with "go install ./cmd/handoffd" and run that`)
	}
	var candidates []string
	for _, dir := range filepath.SplitList(searchPath) {
		if filepath.IsAbs(dir) {
			candidates = append(candidates, filepath.Join(dir, serverName))
		}
	}
	for _, candidate := range append(candidates, startedAs) {
		if path, err := exec.LookPath(candidate); err == nil && sameFile(path, self) {
			return filepath.Abs(path)
		}
	}
	return self, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
