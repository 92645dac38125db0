// Package realhost runs real MCP hosts against handoffd, the fake service and a scripted model.
//
// Each test runs again in a process of its own, in a network namespace that has only loopback, with an
// environment built from nothing and a scratch home. Only the copies under $HANDOFFD_TEST_HOSTS are run, never a
// host that the user has. To make them, copy this folder's package.json there and run
// npm install --ignore-scripts, as .ci/run does.
package realhost

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

const (
	hostsVariable = "HANDOFFD_TEST_HOSTS"
	// isolatedVariable tells a test process that it is the one inside the namespace.
	isolatedVariable = "HANDOFFD_TEST_ISOLATED"
)

// Each runs test as a subtest for each host, on a machine that has only that host. TestMain must call rig.Main.
func Each(t *testing.T, hosts []Host, test func(t *testing.T, m *Machine)) {
	t.Helper()
	for _, host := range hosts {
		t.Run(host.Name, func(t *testing.T) {
			if os.Getenv(isolatedVariable) == "" {
				runIsolated(t, host)
				return
			}
			requireOnlyLoopback(t)
			test(t, newMachine(t, host))
		})
	}
}

// Installed returns the path of a file under the installed copies' node_modules, or gives up as testenv.Missing does.
func Installed(tb testing.TB, file string) string {
	tb.Helper()
	folder := os.Getenv(hostsVariable)
	if !filepath.IsAbs(folder) {
		testenv.Missing(tb, hostsVariable+", the absolute path of a folder with the hosts installed (see .ci/run)")
	}
	path := filepath.Join(folder, "node_modules", file)
	if _, err := os.Stat(path); err != nil {
		testenv.Missing(tb, path)
	}
	return path
}

// runIsolated runs the current test again inside a new namespace, and takes on its outcome.
func runIsolated(t *testing.T, host Host) {
	Installed(t, host.file)
	testenv.Node(t)
	self, err := os.Executable()
	check(t, err)
	if out, err := inNamespace(t, "true").CombinedOutput(); err != nil {
		testenv.Missing(t, "the right to make a network namespace: "+string(out))
	}
	cmd := inNamespace(t, self, "-test.v", "-test.timeout=10m", "-test.run="+exactPattern(t.Name()))
	cmd.Env = []string{
		isolatedVariable + "=true",
		hostsVariable + "=" + os.Getenv(hostsVariable),
		"HANDOFFD_TEST_BINARY=" + rig.Binary(t),
		"PATH=" + os.Getenv("PATH"), // only to find the programs that a machine links to
	}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("in the namespace (%v):\n%s", err, out)
	}
	t.Logf("%s", out)
}

func inNamespace(t *testing.T, command ...string) *exec.Cmd {
	const script = `"$0" link set lo up && exec "$@"`
	args := []string{"--map-root-user", "--net", "sh", "-c", script, testenv.Program(t, "ip")}
	return exec.CommandContext(t.Context(), testenv.Program(t, "unshare"), append(args, command...)...)
}

func exactPattern(testName string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(testName), "/", "$/^") + "$"
}

func requireOnlyLoopback(t *testing.T) {
	interfaces, err := net.Interfaces()
	check(t, err)
	for _, each := range interfaces {
		if each.Flags&net.FlagUp != 0 && each.Flags&net.FlagLoopback == 0 {
			t.Fatalf("no host may run while the interface %s is up", each.Name)
		}
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
