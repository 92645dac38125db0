package main

import (
	"archive/zip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/internal/testkit/realhost"
	"handoffd/internal/testkit/testenv"
)

func TestMcpbAcceptsTheBundle(t *testing.T) {
	cli := realhost.Installed(t, "@anthropic-ai/mcpb/dist/cli/cli.js")
	node := testenv.Node(t)
	for goos, platform := range map[string]string{"darwin": "darwin", "windows": "win32"} {
		dir := t.TempDir()
		mcpb := func(args ...string) {
			cmd := exec.CommandContext(t.Context(), node, append([]string{cli}, args...)...)
			cmd.Dir = dir
			cmd.Env = []string{"HOME=" + dir}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("mcpb %s: %v\n%s", args, err, out)
			}
		}
		binary := filepath.Join(dir, "built")
		must(t, os.WriteFile(binary, []byte("a program"), 0o600))
		must(t, pack(binary, targetOf(goos, "1.2.3"), filepath.Join(dir, "handoffd.mcpb")))
		mcpb("unpack", "handoffd.mcpb", "unpacked")
		mcpb("validate", "unpacked/manifest.json")

		unpacked := filepath.Join(dir, "unpacked")
		text, err := os.ReadFile(filepath.Join(unpacked, "manifest.json"))
		must(t, err)
		manifest := gjson.ParseBytes(text)
		if manifest.Get("version").Str != "1.2.3" || manifest.Get("compatibility.platforms.0").Str != platform {
			t.Errorf("for %s:\n%s", goos, text)
		}
		_, err = os.Stat(filepath.Join(unpacked, manifest.Get("server.entry_point").Str))
		must(t, err)
		_, err = exec.LookPath(commandIn(t, unpacked)[0])
		must(t, err)
	}
}

// commandIn returns the command line that Claude Desktop makes of an unpacked bundle.
func commandIn(t *testing.T, folder string) (argv []string) {
	t.Helper()
	manifest, err := os.ReadFile(filepath.Join(folder, "manifest.json"))
	must(t, err)
	for _, word := range gjson.GetBytes(manifest, "server.mcp_config.[command,args].@flatten").Array() {
		argv = append(argv, strings.ReplaceAll(word.Str, "${__dirname}", folder))
	}
	return argv
}

func TestTheBundleStartsWithoutItsRunBit(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs POSIX modes and scripts")
	}
	dir := t.TempDir()
	binary := filepath.Join(dir, "built")
	must(t, os.WriteFile(binary, []byte("#!/bin/sh\necho \"$@\"; /bin/cat\n"), 0o600))
	must(t, pack(binary, targetOf("darwin", "1.2.3"), filepath.Join(dir, "handoffd.mcpb")))
	bundle, err := zip.OpenReader(filepath.Join(dir, "handoffd.mcpb"))
	must(t, err)
	defer bundle.Close()
	unpacked := filepath.Join(dir, "Ann's $HOME", "Claude Extensions")
	must(t, os.CopyFS(unpacked, bundle))
	must(t, os.Chmod(filepath.Join(unpacked, "handoffd"), 0o644))

	argv := commandIn(t, unpacked)
	server := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	server.Stdin = strings.NewReader("a request")
	if out, err := server.CombinedOutput(); err != nil || string(out) != "mcp\na request" {
		t.Errorf("got %q, %v", out, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
