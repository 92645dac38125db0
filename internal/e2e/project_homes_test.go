package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// homeRepository makes the repository ~/shop, with the worktree ~/fix, as git lays them out.
func homeRepository(t *testing.T, r *rig.Rig) (shop, fix workplace) {
	r.API.SetMaxOpen(fakeapi.Unlimited)
	shop, fix = workIn(t, r, "shop"), workIn(t, r, "fix")
	gitDir := filepath.Join(shop.dir, ".git", "worktrees", "fix")
	r.WriteFile(filepath.Join(gitDir, "commondir"), "../..\n")
	r.WriteFile(filepath.Join(fix.dir, ".git"), "gitdir: "+gitDir+"\n")
	return shop, fix
}

// homeDelivery files need n from a folder, and has it delivered.
func homeDelivery(w workplace, n int, flags ...string) {
	args := []string{"file", "--json", "--allow-duplicate", "--criterion", "It works", "--deadline", "2d", "--summary", rig.Need(n)["gap_summary"].(string)}
	w.reach(w.start(append(args, flags...)...).Wait().OK().Get("handoff_id").Str, fakeapi.Delivered)
}

// homeTurn fails the test unless an agent in the folder is told that this is whose turn it is on h1.
func homeTurn(w workplace, turn string) {
	w.t.Helper()
	w.start("next", "--json").Wait().OK().Has(listedAs("h1", "turn"), turn)
}

func TestANeedIsAtHomeWhereItWasFiledHoweverItsProjectIsSpelt(t *testing.T) {
	t.Parallel()
	for _, spelling := range []string{".", "~/shop", "acme/shop", "../fix", "~/link"} {
		for _, stored := range []string{"now", "as typed"} { // as earlier formats did
			if spelling[0] == '.' && stored == "as typed" {
				continue // nothing says from where
			}
			t.Run(spelling+" stored "+stored, func(t *testing.T) {
				t.Parallel()
				r := rig.New(t)
				shop, fix := homeRepository(t, r)
				if err := os.Symlink(shop.dir, filepath.Join(r.UserHome, "link")); err != nil {
					t.Skip(err)
				}
				homeDelivery(shop, 1, "--project", spelling)
				if stored == "as typed" {
					mustExec(t, r, "UPDATE handoffs SET project = ?, checkout = NULL", spelling)
				}
				homeTurn(shop, "agent")
				homeTurn(fix, "agent")
				homeTurn(workIn(t, r, "billing"), "other_project")
				shop.start("list", "--json", "--project", ".").Wait().OK().Has("handoffs.#.ref", `["h1"]`)
				awaitLines(t, []*rig.Process{shop.start("wake")}, wakeLine("h1", "is delivered"))
			})
		}
	}
}

func TestANeedThatIsStoredUnderAWorktreeBelongsToItsRepository(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	shop, fix := homeRepository(t, r)
	homeDelivery(fix, 1)
	mustExec(t, r, "UPDATE handoffs SET project = ?, checkout = NULL", fix.dir) // as format 1 did
	homeTurn(fix, "agent")
	homeTurn(shop, "agent")
	awaitLines(t, []*rig.Process{fix.start("wake")}, wakeLine("h1", "is delivered"))
}

func TestANeedFollowsARepositoryThatHasMoved(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	old, moved := workIn(t, r, "old/shop"), workIn(t, r, "new/shop")
	homeDelivery(old, 1)
	homeTurn(moved, "other_project") // while both exist, they are two
	move(t, old.dir, filepath.Join(r.UserHome, "old", "store"))
	homeTurn(moved, "agent")
	awaitLines(t, []*rig.Process{moved.start("wake")}, wakeLine("h1", "is delivered"))

	renamed := workIn(t, r, "old/store")
	homeTurn(renamed, "other_project")
	renamed.start("update", "h1", "--project", ".", "--json").Wait().OK().Has("changed", `["project"]`)
	homeTurn(renamed, "agent")
	homeTurn(moved, "other_project")
	intact(t, r)
}

func TestTheWorktreeThatFiledIsWokenBeforeAnyOther(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	shop, fix := homeRepository(t, r)
	places := []workplace{shop, fix}
	wakers := []*rig.Process{shop.start("wake"), fix.start("wake")}
	lines := make([][]string, len(places))
	deliver := func(n, from, heardBy int) {
		homeDelivery(places[from], n)
		lines[heardBy] = append(lines[heardBy], wakeLine(fmt.Sprint("h", n), "is delivered"))
		awaitLines(t, wakers[heardBy:heardBy+1], lines[heardBy]...)
	}
	for n := 1; n <= 6; n++ {
		deliver(n, n%2, n%2)
	}
	wakers[1].Kill()
	deliver(7, 1, 0)
}

func TestAReadFromAnotherProjectLeavesTheWake(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	shop := workIn(t, r, "shop")
	homeDelivery(shop, 1)
	elsewhere := r.Under(testenv.Program(t, "sh"), "-c", `cd "$0" && exec "$@"`, workIn(t, r, "billing").dir).MCP()
	elsewhere.Call("get_next_actions", nil).OK().Has(listedAs("h1", "turn"), "other_project")
	for _, s := range []*rig.Session{elsewhere, r.MCP()} { // the second has no project
		s.Call("get_next_actions", rig.Args{"project": "shop"}).OK().Has(listedAs("h1", "turn"), "agent")
		s.Call("get_handoff", aboutHandoff("h1")).OK()
		s.Call("get_handoff_status", aboutHandoff("h1")).OK()
	}
	awaitLines(t, []*rig.Process{shop.start("wake")}, wakeLine("h1", "is delivered"))
}

func TestANeedWithNoProjectWakesNoRepository(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	shop, nowhere := workIn(t, r, "shop"), workIn(t, r, ".")
	homeDelivery(nowhere, 1)
	homeDelivery(shop, 2)
	mustExec(t, r, "UPDATE handoffs SET checkout = NULL, project = 'shop' WHERE ref = 'h2'") // so that it has no head start
	awaitLines(t, []*rig.Process{shop.start("wake")}, wakeLine("h2", "is delivered"))
	awaitLines(t, []*rig.Process{nowhere.start("wake")}, wakeLine("h1", "is delivered"))
}
