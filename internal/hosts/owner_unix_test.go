//go:build unix

package hosts

import (
	"os"
	"syscall"
	"testing"
)

func TestAFileKeepsItsOwner(t *testing.T) {
	file := put(t, scratchHome(t)+"/.cursor/mcp.json", "{}")
	if os.Chown(file, 1234, 5678) != nil {
		t.Skip("only root can give a file to another user")
	}
	must(t, on("cursor").write(t))
	info, err := os.Stat(file)
	must(t, err)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 5678 {
		t.Errorf("it belongs to %d:%d", owner.Uid, owner.Gid)
	}
}
