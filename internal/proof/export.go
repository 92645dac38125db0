package proof

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"strconv"

	"github.com/segmentio/encoding/ascii"
	"github.com/segmentio/encoding/json"

	"handoffd/internal/audit"
	"handoffd/internal/screen"
	"handoffd/internal/sheet"
	"handoffd/store"
)

// A Format is how Export writes events.
type Format string

// The formats. Only JSON lines keep every byte, so CSV is for reading and not for proof.
const (
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
)

// An OutputError means that an export is incomplete, because it could not be written.
type OutputError struct{ Err error }

func (e *OutputError) Error() string { return "the export is incomplete: " + e.Err.Error() }
func (e *OutputError) Unwrap() error { return e.Err }

// A link is an event with the hash before it.
type link struct {
	*audit.Event
	prevHash string
}

// Export writes the selected events, oldest first, and returns how many there were.
// It reads in batches, so that a slow consumer holds neither memory nor a transaction.
func Export(ctx context.Context, db *store.Store, w io.Writer, filter store.EventFilter, format Format) (int64, error) {
	out := bufio.NewWriterSize(w, 64<<10)
	write := writeJSONLines
	if format == CSV {
		write = writeCSV
		if err := writeCSVHeader(out); err != nil {
			return 0, &OutputError{Err: err}
		}
	}
	var count int64
	for {
		links, more, err := readLinks(db, filter)
		if err != nil {
			return count, err
		}
		if err := write(out, links); err != nil {
			return count, &OutputError{Err: err}
		}
		if err := out.Flush(); err != nil {
			return count, &OutputError{Err: err}
		}
		count += int64(len(links))
		if !more {
			return count, nil
		}
		if err := ctx.Err(); err != nil {
			return count, err
		}
		filter.After = links[len(links)-1].Seq
	}
}

// readLinks returns the first batch of the selected events, and whether more may follow.
func readLinks(db *store.Store, filter store.EventFilter) (links []link, more bool, err error) {
	err = db.Read(func(tx *store.Tx) error {
		var events []audit.Event
		events, more, err = tx.EventBatch(filter)
		if err != nil {
			return err
		}
		links = make([]link, len(events))
		for i := range events {
			links[i].Event = &events[i]
			if i > 0 && events[i-1].Seq == events[i].Seq-1 {
				links[i].prevHash = events[i-1].Hash
				continue
			}
			links[i].prevHash, err = tx.HashAt(events[i].Seq - 1)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return links, more, err
}

// A jsonLine is an exported event. The detail comes last, so that its exact bytes are easy to cut out of the line.
type jsonLine struct {
	Seq          int64           `json:"seq"`
	At           *string         `json:"at"`
	Kind         *string         `json:"kind"`
	Action       *string         `json:"action"`
	Actor        *string         `json:"actor"`
	Via          *string         `json:"via"`
	Session      *string         `json:"session"`
	Account      *string         `json:"account"`
	Ref          *string         `json:"ref"`
	Risk         *string         `json:"risk"`
	Approval     *string         `json:"approval"`
	Outcome      *string         `json:"outcome"`
	DurationMS   *int64          `json:"duration_ms"`
	Hash         *string         `json:"hash"`
	PrevHash     *string         `json:"prev_hash"`
	DetailSHA256 string          `json:"detail_sha256"`
	DetailText   string          `json:"detail_text,omitempty"` // the stored bytes, if Detail does not have them
	Detail       json.RawMessage `json:"detail"`
}

func writeJSONLines(w io.Writer, links []link) error {
	var line []byte
	for _, l := range links {
		var err error
		line, err = json.Append(line[:0], l.jsonLine(), 0)
		if err != nil {
			return err
		}
		if _, err := w.Write(append(printable(line), '\n')); err != nil {
			return err
		}
	}
	return nil
}

func (l link) jsonLine() *jsonLine {
	line := &jsonLine{
		Seq:          l.Seq,
		At:           orNull(l.At),
		Kind:         orNull(l.Kind),
		Action:       orNull(l.Action),
		Actor:        orNull(l.Actor),
		Via:          orNull(l.Via),
		Session:      orNull(l.Session),
		Account:      orNull(l.Account),
		Ref:          orNull(l.Ref),
		Risk:         orNull(l.Risk),
		Approval:     orNull(l.Approval),
		Outcome:      orNull(l.Outcome),
		DurationMS:   l.DurationMS,
		Hash:         orNull(l.Hash),
		PrevHash:     orNull(l.prevHash),
		DetailSHA256: l.DetailDigest(),
	}
	detail := printable(l.Detail)
	if json.Valid(detail) { // a row that was tampered with can hold anything
		line.Detail = detail
	}
	if !bytes.Equal(line.Detail, l.Detail) {
		line.DetailText = string(l.Detail)
	}
	return line
}

func orNull[T ~string](text T) *string {
	if text == "" {
		return nil
	}
	return new(string(text))
}

// printable returns JSON with nothing in it that could act on a terminal.
func printable(text []byte) []byte {
	if ascii.ValidPrint(text) {
		return text
	}
	return []byte(screen.JSON(text))
}

func writeCSVHeader(w io.Writer) error {
	table := sheet.NewWriter(w)
	err := table.Row(
		"seq", "at", "kind", "action", "actor", "via", "session", "account", "ref", "risk", "approval", "outcome",
		"duration_ms", "hash", "prev_hash", "detail_sha256", "detail",
	)
	if err != nil {
		return err
	}
	return table.Flush()
}

func writeCSV(w io.Writer, links []link) error {
	table := sheet.NewWriter(w)
	for _, l := range links {
		duration := ""
		if l.DurationMS != nil {
			duration = strconv.FormatInt(*l.DurationMS, 10)
		}
		err := table.Row(
			strconv.FormatInt(l.Seq, 10), string(l.At), string(l.Kind), string(l.Action), string(l.Actor),
			string(l.Via), string(l.Session), string(l.Account), string(l.Ref), string(l.Risk), string(l.Approval),
			string(l.Outcome), duration, l.Hash, l.prevHash, l.DetailDigest(), string(l.Detail),
		)
		if err != nil {
			return err
		}
	}
	return table.Flush()
}
