package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/null"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/seed"
	"handoffd/internal/testkit/testenv"
	"handoffd/store"
)

// A mirrorDB is a PostgreSQL database that lasts for one test.
type mirrorDB struct {
	t    *testing.T
	url  url.URL
	name string
	conn *pgx.Conn
}

func newMirrorDB(t *testing.T) *mirrorDB {
	t.Parallel()
	server, err := url.Parse(os.Getenv("HANDOFFD_TEST_POSTGRES"))
	if err != nil || server.Scheme == "" {
		testenv.Missing(t, "a scratch PostgreSQL's URL in HANDOFFD_TEST_POSTGRES")
	}
	connect := func(u url.URL) *mirrorDB {
		conn, err := pgx.Connect(t.Context(), u.String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		return &mirrorDB{t, u, strings.TrimPrefix(u.Path, "/"), conn}
	}
	admin, name := connect(*server), "handoffd_"+strings.ToLower(rand.Text())
	admin.exec("CREATE DATABASE " + name)
	t.Cleanup(func() {
		admin.exec("DROP DATABASE " + name + " WITH (FORCE)")
		admin.exec("DROP ROLE IF EXISTS " + name)
	})
	server.Path = "/" + name
	return connect(*server)
}

func (db *mirrorDB) exec(statements string) {
	db.t.Helper()
	if _, err := db.conn.Exec(context.Background(), statements); err != nil {
		db.t.Fatal(err)
	}
}

func (db *mirrorDB) strings(query string, args ...any) []string {
	db.t.Helper()
	rows, _ := db.conn.Query(db.t.Context(), query, args...)
	all, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		db.t.Fatal(err)
	}
	return all
}

func (db *mirrorDB) has(query string, want any) {
	db.t.Helper()
	if got := db.strings("SELECT (" + query + ")::text")[0]; got != fmt.Sprint(want) {
		db.t.Fatalf("%s: %q, want %v", query, got, want)
	}
}

// machine returns a new home that mirrors into db.
func (db *mirrorDB) machine() *rig.Rig {
	return rig.New(db.t).With("HANDOFFD_MIRROR_URL=" + db.url.String())
}

// equals fails the test unless db holds r's events byte for byte, up to seq and no further.
func (db *mirrorDB) equals(r *rig.Rig, seq int64) {
	db.t.Helper()
	const row = `SELECT concat_ws('|', seq, at, kind, action, actor, via, session, account, ref, risk, approval, outcome, duration_ms, detail, hash) `
	got := db.strings(row+"FROM handoffd_events WHERE log_id = $1 ORDER BY seq", r.Text("SELECT id FROM audit_log"))
	if want := r.Strings(row+"FROM audit_events WHERE seq <= ? ORDER BY seq", seq); seq == 0 || !slices.Equal(got, want) {
		db.t.Fatalf("the mirror's %d events differ from the log's %d", len(got), len(want))
	}
}

// catchUp runs the mirror, and checks that it copied all but its own call.
func (db *mirrorDB) catchUp(r *rig.Rig, flags ...string) rig.Output {
	db.t.Helper()
	out := r.Run(append([]string{"audit", "mirror", "--json"}, flags...)...).OK().Has("seq", r.Int("SELECT max(seq) - 1 FROM audit_events"))
	db.equals(r, out.Get("seq").Int())
	return out
}

// mirrorSQL returns the nth SQL example of the manual's page.
func mirrorSQL(t *testing.T, n int) string {
	doc, err := os.ReadFile("../../docs/mirror.md")
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile("(?s)```sql(.*?);\\s*```").FindAllStringSubmatch(string(doc), -1)[n][1]
}

func seedForMirror(t *testing.T, r *rig.Rig) { // more than two batches
	if _, err := seed.Fill(r.Home, seed.Options{Handoffs: 5, Events: 4100, Identities: []config.Identity{{URL: r.API.URL(), Key: r.Agent.Key}}}); err != nil {
		t.Fatal(err)
	}
}

func TestMirrorGivesMachinesOneViewOfExactCopies(t *testing.T) {
	db := newMirrorDB(t)
	var want []string
	for n, summary := range []string{"A quote \", an emoji 😀 and a literal \\u0000", "Another machine's need, déjà vu"} {
		r := db.machine()
		host := r.MCP()
		want = append(want, host.File(rig.Need(n).With("gap_summary", summary))+summary)
		host.Close()
		appendOddEvent(t, r)
		db.catchUp(r)
		db.catchUp(r).Has("copied", 1)
		r.Run("audit", "verify", "--mirror").OK()
	}
	if got := db.strings("SELECT handoff_id || summary FROM (" + mirrorSQL(t, 0) + ") example"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	db.has("SELECT string_agg(detail ->> 'odd', '') FROM handoffd_fleet", "<😀><😀>")
}

// appendOddEvent logs valid JSON that jsonb would refuse three times over.
func appendOddEvent(t *testing.T, r *rig.Rig) {
	s := store.New(r.DBPath())
	e := &audit.Event{At: null.At(time.Now()), Kind: audit.Call, Detail: []byte(`{"odd":"<\u0000\ud83d\ude00\ud800>", "n":1e999999}`)}
	if err := errors.Join(s.Write(func(tx *store.Tx) error { return tx.Append(e) }), s.Close()); err != nil {
		t.Fatal(err)
	}
}

func TestMirrorsOfOneLogTakeTurns(t *testing.T) {
	db := newMirrorDB(t)
	r := db.machine()
	seedForMirror(t, r)
	var copied int64
	for _, p := range []*rig.Process{r.Start("audit", "mirror", "--json"), r.Start("audit", "mirror", "--json"), r.Start("audit", "mirror", "--json")} {
		copied += p.Wait().OK().Get("copied").Int()
	}
	db.equals(r, copied)
	db.catchUp(r)
}

// stallAt makes a copy wait at that seq, in the middle of a batch, until release is called.
func (db *mirrorDB) stallAt(seq int) (reached, release func()) {
	db.machine().Run("audit", "mirror").OK() // creates the tables
	db.exec(fmt.Sprintf(`CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
		CREATE TRIGGER stall BEFORE INSERT ON handoffd_events FOR EACH ROW WHEN (NEW.seq = %d) EXECUTE FUNCTION stall();
		SELECT pg_advisory_lock(1)`, seq))
	return func() {
		rig.Eventually(db.t, "the copy to stall", func() bool {
			return len(db.strings("SELECT datname FROM pg_stat_activity WHERE datname = $1 AND wait_event = 'advisory'", db.name)) > 0
		})
	}, func() { db.exec("SELECT pg_advisory_unlock(1)") }
}

func eraseForMirror(r *rig.Rig, ref string) {
	r.Terminal("erase", ref).Answer("[y/N]", "y").Wait().OK()
}

func TestMirrorCarriesErasuresMadeWhileItCopies(t *testing.T) {
	db := newMirrorDB(t)
	r := db.machine()
	seedForMirror(t, r)
	reached, release := db.stallAt(3000)
	p := r.Start("audit", "mirror")
	reached()
	// Erasing needs the write lock and no reader, so the stalled mirror holds neither.
	for _, ref := range []string{"h1", "h4"} { // copied already, and read but not yet committed
		eraseForMirror(r, ref)
	}
	release()
	p.Wait().OK()
	db.has(`SELECT string_agg(ref, ' ' ORDER BY seq) FROM handoffd_events WHERE kind = 'need_sending' AND detail LIKE '{"erased":%'`, "h1 h4")
	db.has("SELECT handoff_id FROM handoffd_fleet WHERE kind = 'need_sending' AND ref = 'h1'", r.Text("SELECT handoff_id FROM handoffs WHERE id = 1"))
	eraseForMirror(r, "h2")
	db.catchUp(r)
}

func TestMirrorResumesAfterAKill(t *testing.T) {
	db := newMirrorDB(t)
	r := db.machine()
	seedForMirror(t, r)
	eraseForMirror(r, "h1") // its tombstones arrive two batches before their erased event
	reached, release := db.stallAt(3000)
	p := r.Start("audit", "mirror")
	reached()
	p.Kill()
	release()
	db.equals(r, 2000)
	db.catchUp(r)
}

func TestMirrorFollowsThroughALostConnection(t *testing.T) {
	db := newMirrorDB(t)
	r := db.machine()
	r.Run("audit", "mirror").OK()
	host, p := r.MCP(), r.Start("audit", "mirror", "--follow", "--json")
	for n := range 2 {
		id := host.File(rig.Need(n))
		rig.Eventually(t, "the filing to be mirrored", func() bool {
			return len(db.strings("SELECT ref FROM handoffd_fleet WHERE kind = 'call' AND handoff_id = $1", id)) > 0
		})
		db.exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
	}
	if out := p.Signal(os.Interrupt).Wait().OK(); !strings.Contains(out.Stderr, "will keep trying") {
		t.Errorf("the failure went unmentioned: %s", out.Stderr)
	}
	host.Close()
	db.catchUp(r)
	db.has("SELECT count(*) FROM handoffd_events WHERE action = 'mirror_audit' AND outcome = 'ok'", 2)
}

func TestMirrorStopsAtABrokenChain(t *testing.T) {
	db := newMirrorDB(t)
	for _, damage := range []string{"UPDATE audit_events SET actor = 'other' WHERE seq = 2", "DELETE FROM audit_events WHERE seq = 2"} {
		r := db.machine()
		host := r.MCP()
		host.File(rig.Need(1))
		host.Close()
		mustExec(t, r, "DROP TRIGGER audit_no_update; DROP TRIGGER audit_no_delete; "+damage)
		r.Run("audit", "mirror", "--follow", "--new-id", "--json").Exits(1).
			Has("error.message", "the hash chain is broken at seq 2; the mirror holds the events before it")
		db.equals(r, 1)
	}
}

func TestMirrorRefusesARestoredLogUntilItHasANewID(t *testing.T) {
	db := newMirrorDB(t)
	r, restored := db.machine(), db.machine()
	restored.Run("audit", "verify", "--mirror", "--json").Exits(1).Has("error.code", "not_found")
	restored = restored.With("HANDOFFD_HOME=" + restored.UserHome)
	restored.Home = restored.UserHome
	host := r.MCP()
	host.File(rig.Need(1))
	r.Run("backup", restored.DBPath()).OK()
	host.File(rig.Need(2))
	host.Close()
	id := r.Text("SELECT id FROM audit_log")
	first := db.catchUp(r, "--new-id").Has("log_id", id) // not needed, so not done

	for longer := false; !longer; { // than the mirror's copy, in the end
		longer = restored.Int("SELECT max(seq) FROM audit_events") > int(first.Get("seq").Int())
		if out := restored.Run("audit", "mirror").Exits(1); !strings.Contains(out.Stderr, "--new-id") {
			t.Fatalf("no way on: %s", out.Stderr)
		}
	}
	restored.Run("audit", "verify", "--mirror").Exits(1)
	db.catchUp(restored, "--new-id").Has("previous_id", id)
	db.equals(r, first.Get("seq").Int())
	restored.Run("audit", "verify", "--mirror").OK()
	db.has("SELECT string_agg(ref, ' ' ORDER BY ref) FROM handoffd_fleet WHERE kind = 'need_sending'", "h1 h2")

	eraseForMirror(restored, "h1")
	db.catchUp(restored)
	db.has(`SELECT string_agg(DISTINCT ref, ' ') FROM handoffd_events WHERE detail LIKE '%"gap_summary":"%'`, "h2")
}

func TestMirrorNeedsOnlyTheDocumentedPrivileges(t *testing.T) {
	db := newMirrorDB(t)
	r := db.machine()
	r.MCP().File(rig.Need(1))
	db.catchUp(r)
	password := rand.Text()
	db.exec("CREATE ROLE " + db.name + " LOGIN PASSWORD '" + password + "'")
	limited := db.url
	limited.User = url.UserPassword(db.name, password)
	r = r.With("HANDOFFD_MIRROR_URL=" + limited.String())
	r.Run("audit", "mirror", "--follow", "--json").Exits(1).Has("error.code", "service_rejected")
	db.exec(strings.ReplaceAll(mirrorSQL(t, 1), "machines", db.name))
	eraseForMirror(r, "h1")
	db.catchUp(r)

	limited.Path = "/" + password // where a slash in a password puts the rest of it
	mirrorFailsQuietly(t, r, limited.String(), password, "service_rejected")
}

func mirrorFailsQuietly(t *testing.T, r *rig.Rig, setting, secret, code string) {
	t.Helper()
	out := r.With("HANDOFFD_MIRROR_URL="+setting).Run("audit", "mirror", "--json").Exits(1).Has("error.code", code)
	if strings.Contains(out.Stdout+out.Stderr, secret) || r.FilesWith(secret) != nil {
		t.Errorf("%q got out: %s", setting, out.Stderr)
	}
}

func TestMirrorNeverShowsItsURL(t *testing.T) {
	t.Parallel()
	r, secret := rig.New(t), rand.Text()
	nowhere := filepath.ToSlash(filepath.Join(r.UserHome, secret)) // a socket's folder
	r = r.With("PGHOST=" + nowhere)
	for setting, code := range map[string]string{
		" ":                   "not_configured",
		"${" + secret + "}":   "not_configured",
		"password='" + secret: "not_configured",
		"postgres://user:" + secret + "%zz@/db?host=" + nowhere:       "not_configured",
		"host='" + nowhere + "' password = " + secret + " port=wrong": "not_configured",
		"host='" + nowhere + "' user=" + secret + " dbname=" + secret: "service_unavailable",
	} {
		mirrorFailsQuietly(t, r, setting, secret, code)
	}
}
