package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// A pooler is PgBouncer in transaction mode, in front of a mirrorDB.
type pooler struct {
	address  string
	user     string
	password string
}

func (p pooler) url(database, password string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s", p.user, password, p.address, database)
}

// startPooler serves db as "audit". Its two server connections take turns, and are never reset.
func startPooler(t *testing.T, db *mirrorDB) pooler {
	program := testenv.Program(t, "pgbouncer")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := db.conn.Config()
	p := pooler{address: listener.Addr().String(), user: "machine", password: rand.Text()}
	_, port, _ := net.SplitHostPort(p.address)
	_ = listener.Close()

	dir := t.TempDir()
	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", server.Host, server.Port, db.name, server.User)
	if server.Password != "" {
		target += " password=" + server.Password
	}
	settings := []string{
		"[databases]", "audit = " + target,
		"[pgbouncer]", "listen_addr = 127.0.0.1", "listen_port = " + port, "unix_socket_dir =",
		"auth_type = scram-sha-256", "auth_file = " + filepath.Join(dir, "users"),
		"pool_mode = transaction", "default_pool_size = 2", "server_round_robin = 1",
	}
	if os.Geteuid() == 0 {
		settings = append(settings, "user = nobody") // it will not run as root
	}
	files := map[string]string{"ini": strings.Join(settings, "\n"), "users": fmt.Sprintf("%q %q", p.user, p.password)}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), program, filepath.Join(dir, "ini"))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	rig.Eventually(t, "PgBouncer to listen", func() bool {
		conn, err := net.Dial("tcp", p.address)
		return err == nil && conn.Close() == nil
	})
	return p
}

func TestMirrorWorksBehindPgBouncerInTransactionMode(t *testing.T) {
	db := newMirrorDB(t)
	p := startPooler(t, db)
	r := rig.New(t).With("HANDOFFD_MIRROR_URL=" + p.url("audit", p.password))
	seedForMirror(t, r)
	var copiers []*rig.Process
	for range 3 {
		copiers = append(copiers, r.Start("audit", "mirror", "--json"))
	}
	var copied int64
	for _, copier := range copiers {
		copied += copier.Wait().OK().Get("copied").Int()
	}
	db.equals(r, copied)
	eraseForMirror(r, "h1")
	appendOddEvent(t, r)
	db.catchUp(r)
	r.Run("audit", "verify", "--mirror").OK()
	db.has(`SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database
		WHERE locktype = 'advisory' AND datname = current_database()`, 0)
}

// PgBouncer gives one code to a wrong URL and to an outage, so a follower waits both out.
func TestMirrorSaysThatPgBouncerRefusesWithoutQuotingTheURL(t *testing.T) {
	p := startPooler(t, newMirrorDB(t))
	const causes = "wrong user, password or database"
	for _, url := range []string{
		p.url("audit", "wrong"),
		p.url("elsewhere", p.password),
		p.url("audit", p.password) + "?search_path=log",
	} {
		r := rig.New(t).With("HANDOFFD_MIRROR_URL=" + url)
		out := r.Run("audit", "mirror", "--json").Exits(1).Has("error.code", "service_unavailable")
		wantWords(t, out.Stdout, causes)
		follower := r.Start("audit", "mirror", "--follow")
		rig.Eventually(t, "a warning", func() bool { return strings.Contains(follower.Stderr(), causes) })
		said := out.Stdout + follower.Kill().Stderr
		if strings.Contains(said, "elsewhere") || strings.Contains(said, p.password) {
			t.Errorf("it quotes a part of the URL: %s", said)
		}
	}
}

func TestMirrorBlamesTLSOnlyWhereItIsRequired(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() { // declines TLS, and hangs up on anything else
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			const tlsRequestLength = 8
			if n, _ := conn.Read(make([]byte, 1024)); n == tlsRequestLength {
				_, _ = conn.Write([]byte("N"))
			}
			_ = conn.Close()
		}
	}()
	for mode, blamesTLS := range map[string]bool{"prefer": false, "require": true} {
		r := rig.New(t).With(fmt.Sprintf("HANDOFFD_MIRROR_URL=postgres://machine@%s/audit?sslmode=%s", listener.Addr(), mode))
		r.Run("list").OK()
		if out := r.Run("audit", "mirror").Exits(1); strings.Contains(out.Stderr, "TLS") != blamesTLS {
			t.Errorf("with sslmode=%s: %s", mode, out.Stderr)
		}
	}
}
