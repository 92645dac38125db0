package logbook

import (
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

// A MirrorFailure is trouble with PostgreSQL, in words that are safe to show.
type MirrorFailure struct {
	Reason    string
	Temporary bool // trying again may help
}

func (f *MirrorFailure) Error() string { return f.Reason }

func isTemporary(err error) bool {
	failure, ok := errors.AsType[*MirrorFailure](err)
	return ok && failure.Temporary
}

// explain passes on the server's words only once connected. Before that, they
// and pgx's quote hosts, users and databases, where a mistyped URL puts its password.
func explain(err error, connected bool) *MirrorFailure {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return explainRefusal(refusal, connected)
	}
	return &MirrorFailure{Reason: "the mirror cannot be reached: " + whyUnreachable(err), Temporary: true}
}

func whyUnreachable(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host name was not found"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted"
	}
	// The error lists each attempt, and by default one without TLS follows. Only the last says why it ended.
	if strings.HasSuffix(err.Error(), "server refused TLS connection") {
		return "it does not offer the TLS that sslmode asks for"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if pgconn.Timeout(err) || errors.Is(err, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	return "the connection failed"
}

// temporaryClasses are the SQLSTATE classes of connections, read-only
// standbys, deadlocks, resources, locks, restarts and I/O.
var temporaryClasses = []string{"08", "25", "40", "53", "55", "57", "58"}

func explainRefusal(e *pgconn.PgError, connected bool) *MirrorFailure {
	class := e.Code[:min(2, len(e.Code))]
	reason := e.Message
	if !connected {
		reason = whyNotConnected(class)
	}
	return &MirrorFailure{
		Reason:    fmt.Sprintf("the mirror refused: %s (SQLSTATE %s)", reason, e.Code),
		Temporary: slices.Contains(temporaryClasses, class),
	}
}

func whyNotConnected(class string) string {
	switch class {
	case "28":
		return "it does not accept this user and password from here"
	case "3D":
		return "the database does not exist"
	case "42":
		return "the user may not connect, or the URL has an unknown parameter"
	case "53":
		return "it has too many connections, or lacks other resources"
	case "57":
		return "it is starting or stopping"
	default:
		return "it will not connect; a pooler says no more than that of a wrong user, password or database"
	}
}
