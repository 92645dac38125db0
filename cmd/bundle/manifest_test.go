package main

import (
	"os"
	"os/exec"
	"path/filepath"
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
		command := strings.Replace(manifest.Get("server.mcp_config.command").Str, "${__dirname}", unpacked, 1)
		_, err = exec.LookPath(command)
		must(t, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
