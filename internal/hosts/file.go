package hosts

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/natefinch/atomic"
)

const bom = "\ufeff"

// A file is a host's file as it was read, with the edits made since.
type file struct {
	document
	path   string
	exists bool
	before []byte
}

// load reads the file at path, which need not exist.
func load(path string) (*file, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f := &file{path: path, exists: err == nil, before: data}
	f.document, err = parse(bytes.TrimPrefix(bytes.Clone(data), []byte(bom)), isTOML(path))
	if err != nil {
		return nil, f.cannotEdit(err)
	}
	return f, nil
}

// json returns a file that is known to be JSON, as hooks' are.
func (f *file) json() *jsonDocument { return f.document.(*jsonDocument) }

func isTOML(path string) bool { return strings.EqualFold(filepath.Ext(path), ".toml") }

func (f *file) cannotEdit(err error) error { return fmt.Errorf("cannot edit %s: %w", f.path, err) }

// edited returns what the file should now hold, and whether that is new.
func (f *file) edited() (data []byte, changed bool, err error) {
	data, err = f.bytes()
	if err != nil {
		return nil, false, f.cannotEdit(err)
	}
	if bytes.HasPrefix(f.before, []byte(bom)) {
		data = append([]byte(bom), data...)
	}
	return data, !bytes.Equal(data, f.before), nil
}

// writeFile replaces a file atomically, keeping its mode, its owner and the links to it.
// A new one is private to its folder's owner.
func writeFile(path string, data []byte) error {
	if err := replace(followLinks(path), data); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replace(path string, data []byte) error {
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temporary.Name()) }() // it may hold a key
	if err := fill(temporary, data, path); err != nil {
		_ = temporary.Close()
		return err
	}
	if err := temporary.Close(); err != nil {
		return err
	}
	return atomic.ReplaceFile(temporary.Name(), path)
}

func fill(temporary *os.File, data []byte, original string) error {
	if err := inheritOwner(temporary.Name()); err != nil {
		return err
	}
	if info, err := os.Stat(original); err == nil {
		if err := copyOwner(temporary, info); err != nil {
			return err
		}
		if err := temporary.Chmod(info.Mode()); err != nil {
			return err
		}
	}
	if _, err := temporary.Write(data); err != nil {
		return err
	}
	return temporary.Sync()
}

// followLinks returns the file that path leads to, even if that does not exist
// yet. Reading the file has already ruled out a loop.
func followLinks(path string) string {
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return followLinks(target)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// makeFolder makes a folder and those above it, each for the owner of the one that holds it.
func makeFolder(folder string) error {
	for !exists(folder) {
		next := topmostMissing(folder)
		if err := os.Mkdir(next, 0o700); err != nil {
			return err
		}
		if err := inheritOwner(next); err != nil {
			return err
		}
	}
	return nil
}

// topmostMissing returns the first folder that makeFolder would make, if any.
func topmostMissing(folder string) string {
	missing := ""
	for folder != missing && !exists(folder) {
		missing = folder
		folder = filepath.Dir(folder)
	}
	return missing
}

// removeEmptyFolders removes folder and those above it, as far as top. It leaves a link to a folder alone.
func removeEmptyFolders(folder, top string) {
	for top != "" && isInside(folder, top) {
		if info, err := os.Lstat(folder); err == nil && info.IsDir() {
			_ = os.Remove(folder) // which fails if it holds anything
		}
		folder = filepath.Dir(folder)
	}
}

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
func isInside(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
