package hosts

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

func (f *file) save() error {
	data, changed, err := f.edited()
	if err != nil || !changed {
		return err
	}
	return writeFile(f.path, data)
}

// isBlank reports whether the file would hold no setting and no comment.
func (f *file) isBlank() bool {
	data, err := f.bytes()
	return err == nil && strings.Trim(string(data), "{}"+space) == ""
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
