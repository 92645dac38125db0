package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"modernc.org/sqlite"
)

// binary builds handoffd on first use. Main sets it.
var binary func() (string, error)

// Main is the body of a TestMain. The binary is built when a test first needs
// it, with the race detector if the tests have it. HANDOFFD_TEST_BINARY names a
// binary to use instead.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "handoffd-rig-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if runtime.GOOS == "linux" {
		// Lets a test read the database's bytes without losing its locks on it.
		_, _ = sqlite.OFDLocking(true)
	}
	binary = sync.OnceValues(func() (string, error) {
		if path := os.Getenv("HANDOFFD_TEST_BINARY"); path != "" {
			return filepath.Abs(path)
		}
		if err := watchSources(); err != nil {
			return "", err
		}
		info, ok := debug.ReadBuildInfo()
		return Build(dir, ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
	})
	m.Run()
}

// Binary returns the path of the binary under test.
func Binary(tb testing.TB) string {
	tb.Helper()
	if binary == nil {
		tb.Fatal("TestMain must call rig.Main")
	}
	path, err := binary()
	check(tb, err)
	return path
}

// Build compiles handoffd into dir and returns its path. It is cgo-free unless
// it has the race detector.
func Build(dir string, race bool) (string, error) {
	path := filepath.Join(dir, "handoffd")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", race), "-buildvcs=false", "-ldflags=-s -w",
		"-o", path, "handoffd/cmd/handoffd")
	if !race {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building handoffd: %w\n%s", err, out)
	}
	return path, nil
}

// watchSources lists the module's folders. go test cannot see what a child
// process compiles, and would otherwise replay a cached pass after a change.
func watchSources() error {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return fmt.Errorf("finding the module: %w", err)
	}
	return filepath.WalkDir(strings.TrimSpace(string(root)), func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && (d.Name() == ".git" || d.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	})
}
