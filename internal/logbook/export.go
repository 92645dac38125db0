package logbook

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/ascii"
	"github.com/segmentio/encoding/json"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/internal/screen"
	"handoffd/store"
)

// ExportInput is the input of export_audit.
type ExportInput struct {
	EventFilter
	Format string `json:"format,omitempty" is:"lower" enum:"jsonl csv" desc:"JSON lines by default. One of:"`
}

// ExportAudit is the capability export_audit.
var ExportAudit = action.Admin(action.Capability{
	Name:    "export_audit",
	Title:   "Write the log as JSON lines or CSV",
	Command: "audit export",
	Purpose: "The selected events, oldest first, each with what it takes to recompute its hash.",
	Scope:   action.AllAccounts,
}, runExport)

func runExport(c *action.Job, _ ledger.Author, in *ExportInput) (out Exported, err error) {
	var filter store.EventFilter
	// The export is on record before its first byte leaves, even if the process then dies.
	err = c.Record(func(tx *store.Tx, by ledger.Author) (err error) {
		filter, err = in.resolve(c.Env, tx)
		head, headErr := tx.Head()
		filter.Before = head.Seq + 1
		return cmp.Or(err, headErr, by.Emit(tx, audit.Exported, map[string]int64{"up_to": head.Seq}))
	})
	if err == nil {
		out.Events, err = Export(c.Ctx, c.Store, c.Stream, filter, Format(in.Format))
	}
	return out, err
}

// Exported is the result of export_audit, whose events go to Request.Stream.
type Exported struct {
	Events int64 `json:"events"`
}

// A Format is how Export writes events.
type Format string

// The formats. Only JSON lines keep every byte, so CSV is for reading and not for proof.
const (
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
)

// Export writes the selected events, oldest first, and returns how many there were.
// It reads in batches, so that a slow consumer holds neither memory nor a transaction.
func Export(ctx context.Context, db *store.Store, w io.Writer, filter store.EventFilter, format Format) (int64, error) {
	out := bufio.NewWriterSize(w, 64<<10) // which keeps its first error for Flush
	table := screen.NewSheet(out)
	var count int64
	var line []byte
	for more := true; more; {
		var links []link
		var err error
		links, more, err = readLinks(db, filter)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return count, err
		}
		if format == CSV && count == 0 {
			table.Row(csvColumns...)
		}
		for _, l := range links {
			if format == CSV {
				table.Row(l.cells()...)
			} else {
				line, _ = json.Append(line[:0], &l, 0) // its detail is valid
				_, _ = out.Write(append(printable(line), '\n'))
			}
			filter.After = l.Seq
			count++
		}
		if err := errors.Join(table.Flush(), out.Flush()); err != nil {
			return count, errcode.New(errcode.Cancelled, "Check where the output goes, and export again.",
				"the export is incomplete: %s", err)
		}
	}
	return count, nil
}

// readLinks returns the first batch of the selected events, and whether more may follow.
func readLinks(db *store.Store, filter store.EventFilter) (links []link, more bool, err error) {
	err = db.Read(func(tx *store.Tx) error {
		var events []audit.Event
		events, more, err = tx.EventBatch(filter)
		links = make([]link, 0, len(events))
		var prev audit.Checkpoint
		for _, e := range events {
			if prev.Hash == "" || prev.Seq != e.Seq-1 {
				if prev.Hash, err = tx.HashAt(e.Seq - 1); err != nil {
					return err
				}
			}
			links = append(links, linkOf(e, prev.Hash))
			prev = audit.Checkpoint{Seq: e.Seq, Hash: e.Hash}
		}
		return err
	})
	return links, more, err
}

var csvColumns = strings.Fields("seq at kind action actor via session account ref risk approval outcome " +
	"duration_ms hash prev_hash detail_sha256 detail")

func (l *link) cells() []string {
	duration := ""
	if l.DurationMS != nil {
		duration = strconv.FormatInt(*l.DurationMS, 10)
	}
	return []string{
		strconv.FormatInt(l.Seq, 10), string(l.At), string(l.Kind), string(l.Action), string(l.Actor),
		string(l.Via), string(l.Session), string(l.Account), string(l.Ref), string(l.Risk), string(l.Approval),
		string(l.Outcome), duration, l.Hash, string(l.PrevHash), l.DetailSHA256, string(l.Event.Detail),
	}
}

// printable returns JSON with nothing in it that could act on a terminal.
func printable(text []byte) []byte {
	if ascii.ValidPrint(text) {
		return text
	}
	return []byte(screen.JSON(text))
}

// A link is an exported event. The detail comes last, so that its exact bytes are easy to cut out of the line.
type link struct {
	audit.Event
	PrevHash     null.Text       `json:"prev_hash"`
	DetailSHA256 string          `json:"detail_sha256"`
	DetailText   string          `json:"detail_text,omitempty"` // the stored bytes, if Detail does not have them
	Detail       json.RawMessage `json:"detail"`
}

func linkOf(e audit.Event, prevHash string) link {
	l := link{Event: e, PrevHash: null.Text(prevHash), DetailSHA256: e.DetailDigest()}
	if detail := printable(e.Detail); json.Valid(detail) { // a row that was tampered with can hold anything
		l.Detail = detail
	}
	if !bytes.Equal(l.Detail, e.Detail) {
		l.DetailText = string(e.Detail)
	}
	return l
}
