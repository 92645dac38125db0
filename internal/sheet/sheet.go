// Package sheet writes CSV whose text stays text: no cell is a formula to a
// spreadsheet, and no control character but tab and line feed reaches a terminal.
package sheet

import (
	"encoding/csv"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"handoffd/internal/screen"
)

// A Writer writes rows of RFC 4180 CSV, each ending in a line feed.
type Writer struct {
	csv *csv.Writer
	row []string
}

// NewWriter returns a buffered writer. Call Flush when done.
func NewWriter(w io.Writer) *Writer { return &Writer{csv: csv.NewWriter(w)} }

// Row writes one row. A cell that could be a formula gets an apostrophe in
// front, and control characters are spelled out as \uXXXX.
func (w *Writer) Row(cells ...string) error {
	w.row = w.row[:0]
	for _, cell := range cells {
		cell = printable(cell)
		if formula(cell) {
			cell = "'" + cell
		}
		w.row = append(w.row, cell)
	}
	return w.csv.Write(w.row)
}

// Flush writes out the rows so far.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

// formula looks past space, which importers may trim. A negative number stays a number.
func formula(cell string) bool {
	if digits, ok := strings.CutPrefix(cell, "-"); ok && digits != "" && strings.Trim(digits, "0123456789.") == "" {
		return false
	}
	invisible := func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(cell, invisible))
	return strings.ContainsRune("=+-@＝＋－＠", first) || strings.HasPrefix(cell, "\t")
}

func unsafe(r rune) bool { return r != '\n' && r != '\t' && screen.Unsafe(r) }

func printable(cell string) string {
	if utf8.ValidString(cell) && !strings.ContainsFunc(cell, unsafe) {
		return cell
	}
	var b strings.Builder
	for _, r := range strings.ReplaceAll(cell, "\r\n", "\n") {
		if unsafe(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
