package action

import (
	"bufio"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/rawjson"
	"handoffd/internal/screen"
	"handoffd/internal/sheet"
	"handoffd/store"
)

// An export reads in batches, so that a slow consumer holds neither memory nor a transaction.
const (
	batchEvents = 2048
	batchBytes  = 1 << 20
)

// ExportInput is the input of export_audit.
type ExportInput struct {
	EventFilter
	Format string `json:"format,omitempty" is:"lower" enum:"jsonl csv" desc:"JSON lines by default. One of:"`
}

// Exported is the result of export_audit, whose events go to Request.Stream.
type Exported struct {
	Events int64 `json:"events"`
}

type exportDetail struct {
	UpTo int64 `json:"up_to"`
}

func exportAudit() *Capability {
	return define(Capability{
		Name: "export_audit", Title: "Write the log as JSON lines or CSV", Command: "audit export",
		Purpose: "The selected events, oldest first, each with what it takes to recompute its hash.",
		Risk:    handoff.Forbidden, Scope: AllAccounts, Effects: reads(false), Errors: []errcode.Code{errcode.NotFound},
	}, export)
}

func export(c *call, in *ExportInput) (out Exported, err error) {
	var filter store.EventFilter
	// The export is on record before its first byte leaves, even if the process then dies.
	err = c.write(func(tx *store.Tx) error {
		head, err := tx.Head()
		if err != nil {
			return err
		}
		if filter, err = in.resolve(c, tx); err != nil {
			return err
		}
		filter.Before = head.Seq + 1
		return c.author().EmitAbout(tx, "", "", audit.Exported, exportDetail{head.Seq})
	})
	if err != nil {
		return out, err
	}
	write := c.lineWriter(in.Format)
	batches, failed := make(chan []link), make(chan error, 1)
	go func() { // encodes one batch while the next is read
		err := write(nil)
		for batch := range batches {
			if err == nil {
				err = write(batch)
			}
			if err != nil && len(failed) == 0 {
				failed <- errcode.New(errcode.Cancelled, "Check where the output goes, and export again.", "the export is incomplete: %s", c.masker.Text(err.Error()))
			}
		}
		close(failed)
	}()
	for more := true; more && err == nil && len(failed) == 0; err = cmp.Or(err, c.ctx.Err()) {
		var batch []link
		batch, more, err = c.readLinks(&filter)
		batches <- batch
		out.Events += int64(len(batch))
	}
	close(batches)
	return out, cmp.Or(<-failed, err)
}

// A link is an event with the hash before it.
type link struct {
	audit.Event
	prev string
}

// readLinks returns the next batch, and moves the filter past it.
func (c *call) readLinks(f *store.EventFilter) (batch []link, more bool, err error) {
	batch = make([]link, 0, batchEvents)
	err = c.store.Read(func(tx *store.Tx) error {
		size := 0
		err := tx.ScanEvents(*f, func(e *audit.Event, _ bool) error {
			batch = append(batch, link{Event: *e})
			batch[len(batch)-1].Detail, f.After = slices.Clone(e.Detail), e.Seq
			if size += len(e.Detail); size > batchBytes || len(batch) == batchEvents {
				return errEnough
			}
			return nil
		})
		if more = errors.Is(err, errEnough); more {
			err = nil
		}
		for i := 0; i < len(batch) && err == nil; i++ {
			if i > 0 && batch[i-1].Seq == batch[i].Seq-1 {
				batch[i].prev = batch[i-1].Hash
			} else {
				batch[i].prev, err = tx.HashAt(batch[i].Seq - 1)
			}
		}
		return err
	})
	return batch, more, err
}

// linkColumns names a link's cells. The detail comes last, so that its exact bytes are easy to cut out of a line.
var linkColumns = [...]string{
	"seq", "at", "kind", "action", "actor", "via", "session", "account", "ref", "risk", "approval", "outcome", "duration_ms",
	"hash", "prev_hash", "detail_sha256", "detail",
}

func (l *link) cells() [len(linkColumns)]string {
	var duration string
	if l.DurationMS != nil {
		duration = strconv.FormatInt(*l.DurationMS, 10)
	}
	return [...]string{
		strconv.FormatInt(l.Seq, 10), string(l.At), string(l.Kind), string(l.Action), string(l.Actor), string(l.Via), string(l.Session),
		string(l.Account), string(l.Ref), string(l.Risk), string(l.Approval), string(l.Outcome), duration,
		l.Hash, l.prev, l.DetailDigest(), string(l.Detail),
	}
}

// lineWriter returns a function that writes and flushes a batch. A nil batch stands for the header.
func (c *call) lineWriter(format string) func([]link) error {
	table, lines := sheet.NewWriter(c.Stream), bufio.NewWriterSize(c.Stream, 1<<16)
	// Both writers keep their first error for Flush.
	if format == "csv" {
		return func(batch []link) error {
			if batch == nil {
				_ = table.Row(linkColumns[:]...)
			}
			for i := range batch {
				cells := batch[i].cells()
				_ = table.Row(cells[:]...)
			}
			return table.Flush()
		}
	}
	var line []byte
	return func(batch []link) error {
		for i := range batch {
			line = append(batch[i].appendJSON(line[:0]), '\n')
			_, _ = lines.Write(line)
		}
		return lines.Flush()
	}
}

// appendJSON gives the detail as an object with its stored bytes. If those would
// not do for a terminal or as JSON, detail_text has them as a string.
func (l *link) appendJSON(b []byte) []byte {
	cells, opening := l.cells(), byte('{')
	for i, cell := range cells {
		name := linkColumns[i]
		if name == "detail" {
			if cell = printable(cell); !gjson.Valid(cell) {
				cell = ""
			}
			if cell != cells[i] {
				b = append(append(b, `,"detail_text":`...), printable(string(rawjson.Quote(nil, cells[i])))...)
			}
		}
		b, opening = append(append(append(b, opening, '"'), name...), '"', ':'), ','
		switch {
		case cell == "":
			b = append(b, "null"...)
		case name == "seq" || name == "duration_ms" || name == "detail":
			b = append(b, cell...)
		case isPlain(cell):
			b = rawjson.Quote(b, cell)
		default:
			b = append(b, screen.JSON(rawjson.Quote(nil, cell))...)
		}
	}
	return append(b, '}')
}

func printable(json string) string {
	if isPlain(json) {
		return json
	}
	return screen.JSON([]byte(json))
}

// isPlain is a quick test that text has nothing for screen.JSON to escape. Beyond
// ASCII, all such characters begin with one of three bytes.
func isPlain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c >= 0x7f && (c == 0x7f || c == 0xc2 || c == 0xd8 || c == 0xe2) {
			return false
		}
	}
	return utf8.ValidString(text)
}
