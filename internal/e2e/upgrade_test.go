package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"handoffd/internal/null"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// A release is a folder in testdata, with the home and a backup that a released binary wrote against its own fake.
// Never rewrite those with a later version. In each, h1 was concluded with a failed check and then acknowledged, and
// h2 is concluded, erased and unread.
type release struct {
	folder   string
	events   int
	handoffs int
	erasures int       // of events
	inBackup int       // handoffs
	left     time.Time // a few minutes after its last event

	laterColumns string // of approvals, which the first release lacked
	accepted     string // the ref of a need that awaits its delivery
	sending      string // the ref of a need whose sender was killed
}

// format1 is commit 9a75183. It has a handoff in every state, and an approval in every stored state.
var format1 = release{
	folder:   "format1",
	events:   97,
	handoffs: 14,
	erasures: 3,
	inBackup: 12,
	left:     time.Date(2027, time.January, 2, 13, 20, 0, 0, time.UTC),
	accepted: "h5",
	sending:  "h13",
}

// format2 is commit edbb728. It has a handoff in every standing, and write_test.go in its folder tells their story.
var format2 = release{
	folder:       "format2",
	events:       223,
	handoffs:     28,
	erasures:     6,
	inBackup:     7,
	left:         time.Date(2027, time.January, 4, 14, 57, 0, 0, time.UTC),
	laterColumns: ", denial_reason, outcome, outcome_ref, failure_code, failure",
	accepted:     "h12",
	sending:      "h24",
}

func eachRelease(t *testing.T, test func(t *testing.T, old release)) {
	t.Helper()
	t.Parallel()
	for _, old := range []release{format1, format2} {
		t.Run(old.folder, func(t *testing.T) {
			t.Parallel()
			test(t, old)
		})
	}
}

func (old release) file(t *testing.T, name string) string {
	t.Helper()
	return string(contentOf(t, filepath.Join("testdata", old.folder, name)))
}

// home returns a rig whose home is the one that the release left. The rig's key has another account.
func (old release) home(t *testing.T) *rig.Rig {
	t.Helper()
	r := rig.New(t)
	for _, name := range []string{"handoffd.db", "handoffd.checkpoints"} {
		r.WriteFile(filepath.Join(r.Home, name), old.file(t, name))
	}
	return r
}

// queries select the release's public tables and views, with the columns and rows that it had.
func (old release) queries() map[string]string {
	itsHandoffs := fmt.Sprint(" WHERE id <= ", old.handoffs, " ORDER BY id")
	itsEvents := fmt.Sprint(" WHERE seq <= ", old.events, " ORDER BY seq")
	return map[string]string{
		"accounts": `SELECT id, name, api_url, agent_id, created_at, merged_into, unread
			FROM accounts ORDER BY created_at LIMIT 1`,
		"handoffs": `SELECT id, ref, handoff_id, account, state, status, origin, project, deadline, detected_at, routed_at,
			accepted_at, delivered_at, verdict_at, specialist_id, specialist_verified_at, record_url, created_at, sent_at,
			checked_at, expired_at, archived_at, erased_at, domain_hint, gap_summary, acceptance_criteria, verdict
			FROM handoffs` + itsHandoffs,
		"checks": "SELECT ref, criterion, passed, actor, at, evidence FROM checks ORDER BY ref, criterion",
		"approvals": `SELECT id, account, action, ref, risk, reason, state, requested_by, requested_at, expires_at,
			decided_by, decided_via, decided_at, args` + old.laterColumns + " FROM approvals ORDER BY id",
		"audit_log":    "SELECT id FROM audit_log",
		"audit_events": "SELECT * FROM audit_events" + itsEvents,
		"handoff_timeline": `SELECT seq, ref, handoff_id, account, kind, service_at, seen_at, actor, via, erased, detail
			FROM handoff_timeline` + itsEvents,
		"tool_calls": `SELECT seq, at, action, actor, via, session, account, ref, handoff_id, risk, approval, outcome,
			duration_ms, args, masked, erased FROM tool_calls` + itsEvents,
		"filings": `SELECT seq, ref, handoff_id, account, project, requested_by, risk, approval, approved_by, approved_via,
			outcome, error, approved_at, sent_at, outcome_at, detected_at, need_digest, erased, gap_summary, body
			FROM filings` + itsEvents,
		"stage_durations": `SELECT id, ref, handoff_id, account, project, step, stage, progress, started_at, ended_at,
			seconds, checked_at FROM stage_durations` + itsHandoffs + ", step",
	}
}

func TestTheReleasedFilesHoldWhatTheyAreKeptFor(t *testing.T) {
	t.Parallel()
	rowsAre(t, format1.home(t), "SELECT count(DISTINCT state) FROM handoffs", "10")
	rowsAre(t, format2.home(t), "SELECT ref FROM audit_events WHERE detail ->> 'checks_moved'", "h7")
	standings := map[string]bool{}
	for line := range strings.Lines(format2.file(t, "shown.txt")) {
		standings[strings.Fields(line)[1]] = true
	}
	if len(standings) != 17 {
		t.Errorf("the second release showed %d standings, not all 17", len(standings))
	}
}

func TestAReleasedDatabaseKeepsItsRowsAndVerifies(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := old.home(t)
		released := map[string]string{}
		for name, query := range old.queries() {
			released[name] = r.Text(query)
			if released[name] == "" {
				t.Fatalf("the released file has no %s", name)
			}
		}
		compare := func(when string) {
			t.Helper()
			for name, query := range old.queries() {
				if got := r.Text(query); got != released[name] {
					t.Errorf("%s, %s has\n%s\nand had\n%s", when, name, got, released[name])
				}
			}
		}

		r.Run("audit", "verify", "--json").OK().
			Has("seq", old.events).
			Has("handoffs", old.handoffs).
			Has("erasures", old.erasures)
		compare("after the migration")

		s := r.MCP()
		s.Call("find_specialist", rig.Need(1)).OK().Has("tracking.ref", fmt.Sprint("h", old.handoffs+1))
		s.Close()
		r.Run("audit", "verify", "--json").OK().Has("handoffs", old.handoffs+1)
		compare("after new events")
	})
}

func TestAReleasedBackupOpensAndVerifies(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := rig.New(t)
		r.WriteFile(r.DBPath(), old.file(t, "backup.db"))
		r.Run("audit", "verify", "--json").OK().Has("handoffs", old.inBackup)
	})
}

func TestAReleasedBackupIsRestored(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := old.home(t)
		backup := filepath.Join(r.UserHome, "backup.db")
		r.WriteFile(backup, old.file(t, "backup.db"))
		const query = `SELECT ref, handoff_id, iif(state = 'sending', 'unconfirmed', state), gap_summary,
			acceptance_criteria, verdict, archived_at, erased_at NOTNULL FROM handoffs ORDER BY id`
		handoffs := r.Strings(query)
		checks := r.Strings(old.queries()["checks"])

		runRestore(r, backup).OK()
		r.Run("audit", "verify", "--json").OK().Has("handoffs", old.handoffs) // with those that came after the backup
		rowsAre(t, r, query, handoffs...)
		rowsAre(t, r, old.queries()["checks"], checks...)
	})
}

func TestAReleasedBackupIsRestoredInAnEmptyHome(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := rig.New(t)
		backup := filepath.Join(r.UserHome, "backup.db")
		r.WriteFile(backup, old.file(t, "backup.db"))
		runRestore(r, backup).OK()
		r.Run("audit", "verify", "--json").OK().Has("handoffs", old.inBackup)
		fileNeeds(r, 1)
		r.Run("audit", "verify", "--json").OK().Has("handoffs", old.inBackup+1)
	})
}

func TestStockSQLiteReadsAnUpgradedFile(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		sqlite3 := testenv.Program(t, "sqlite3")
		r := old.home(t)
		r.Run("audit", "verify").OK()
		ask := func(query string) string {
			return r.Launch(exec.Command(sqlite3, "-readonly", r.DBPath(), query)).Wait().OK().Stdout
		}
		if got := strings.TrimSpace(ask("PRAGMA integrity_check")); got != "ok" {
			t.Errorf("the integrity check says %s", got)
		}
		for name, query := range old.queries() {
			if ask(query) == "" {
				t.Errorf("%s is empty", name)
			}
		}
		wantWords(t, ask(".schema approvals"), "done, duplicate, refused or failed")
	})
}

// An older process can write nothing to an upgraded file, so the id that its POST brings would be lost.
func TestTheUpgradeWaitsForAnOlderVersionsFiling(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := old.home(t)
		const query = "SELECT max(version_id) FROM goose_db_version"
		version := r.Text(query)
		now := null.At(time.Now())
		mustExec(t, r, "UPDATE handoffs SET sent_at = ?, alarm_at = ? WHERE ref = ?", now, now.Add(time.Hour), old.sending)
		wantWords(t, r.Run("accounts").Exits(1).Stderr, "an older handoffd may be filing a need", "Try again")
		rowsAre(t, r, query, version)

		waiting := r.Start("accounts")
		mustExec(t, r, "UPDATE handoffs SET state = 'pending', handoff_id = ? WHERE ref = ?", r.Agent.ID, old.sending)
		waiting.Wait().OK()
	})
}

func TestNeedsAreCarriedOverFromAReleasedFileTooDamagedToUpgrade(t *testing.T) {
	t.Parallel()
	r := format1.home(t)
	const query = "SELECT ref, handoff_id, gap_summary FROM handoffs WHERE ref IN ('h4', 'h5', 'h8', 'h9') ORDER BY id"
	open := r.Text(query)
	pageSize := r.Int("PRAGMA page_size")
	page := r.Int("SELECT rootpage FROM sqlite_schema WHERE name = 'search_content'")
	content := contentOf(t, r.DBPath())
	clear(content[(page-1)*pageSize : page*pageSize])
	r.WriteFile(r.DBPath(), string(content))
	wantWords(t, r.Run("accounts").Exits(1).Stderr, "damaged", "handoffd restore")

	runRestore(r, "--fresh").OK()
	if got := r.Text(query); got != open {
		t.Errorf("the open needs are\n%s\nand were\n%s", got, open)
	}
}
