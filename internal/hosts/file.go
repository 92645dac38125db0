package hosts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// A change is an edit of one file that has not been saved yet.
type change struct {
	path          string
	before, after []byte
}

// prepare applies edit to the JSON file at path, which need not exist.
func prepare(path string, edit func(*document)) (change, error) {
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return change{}, err
	}
	after, err := apply(before, edit)
	if err != nil {
		return change{}, fmt.Errorf("cannot edit %s: %w; nothing was changed", path, err)
	}
	return change{path: path, before: before, after: after}, nil
}

func apply(data []byte, edit func(*document)) ([]byte, error) {
	d, err := parse(data)
	if err != nil {
		return nil, err
	}
	edit(d)
	return d.bytes(), d.err
}

// save replaces the file atomically, keeping its mode; a new one is private.
func (c change) save(report io.Writer) error {
	if bytes.Equal(c.before, c.after) {
		fmt.Fprintf(report, "%s is already up to date.\n", c.path)
		return nil
	}
	target := followLinks(c.path)
	err := os.MkdirAll(filepath.Dir(target), 0o700)
	if err == nil {
		err = atomic.WriteFile(target, bytes.NewReader(c.after))
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", c.path, err)
	}
	fmt.Fprintf(report, "Updated %s. Restart the host to use it.\n", c.path)
	return nil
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
