package mirror

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	// ErrBadURL stands in for pgx's parse errors, which quote their input.
	ErrBadURL = errors.New("is not a PostgreSQL URL or keyword/value string, or names a file that cannot be read")
	// ErrDiverged means that the log lacks the last event that the mirror holds of it.
	ErrDiverged = errors.New("this log no longer extends what the mirror holds")
)

// Broken is the seq of an event that is missing or does not match its hash.
type Broken int64

func (b Broken) Error() string { return fmt.Sprintf("the hash chain is broken at seq %d", int64(b)) }

// A Failure is trouble with PostgreSQL, in words that are safe to show.
type Failure struct {
	Reason  string
	Passing bool // trying again may help
}

func (f *Failure) Error() string { return f.Reason }

// explain passes on the server's words only once connected. Before that, they
// and pgx's quote hosts, users and databases, where a mistyped URL puts its password.
func explain(err error, connected bool) *Failure {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return explainRefusal(refusal, connected)
	}
	reason := "the connection failed"
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		reason = "its host name was not found"
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		reason = "its certificate is not trusted"
	} else if strings.Contains(err.Error(), "server refused TLS") {
		reason = "it does not offer the TLS that sslmode asks for"
	} else if errno, ok := errors.AsType[syscall.Errno](err); ok {
		reason = errno.Error()
	} else if pgconn.Timeout(err) || errors.Is(err, context.DeadlineExceeded) {
		reason = "it did not answer in time"
	}
	return &Failure{"the mirror cannot be reached: " + reason, true}
}

func explainRefusal(e *pgconn.PgError, connected bool) *Failure {
	class, reason := e.Code[:min(2, len(e.Code))], e.Message
	if !connected {
		reason = cmp.Or(map[string]string{
			"28": "it does not accept this user and password from here",
			"3D": "the database does not exist",
			"42": "the user may not connect, or the URL has an unknown parameter",
			"53": "it has too many connections, or lacks other resources",
			"57": "it is starting or stopping",
		}[class], "it will not connect")
	}
	// Connections, read-only standbys, deadlocks, resources, locks, restarts and I/O.
	passing := slices.Contains([]string{"08", "25", "40", "53", "55", "57", "58"}, class)
	return &Failure{fmt.Sprintf("the mirror refused: %s (SQLSTATE %s)", reason, e.Code), passing}
}
