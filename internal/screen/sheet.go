package screen

import (
	"encoding/csv"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file writes CSV whose text stays text: no cell is a formula to a
// spreadsheet, and no control character but tab and line feed reaches a terminal.

// A Sheet writes rows of RFC 4180 CSV, each ending in a line feed.
type Sheet struct {
	csv *csv.Writer
	row []string
}

// NewSheet returns a buffered writer. Call Flush when done.
func NewSheet(w io.Writer) *Sheet { return &Sheet{csv: csv.NewWriter(w)} }

// Row writes one row. A cell that could be a formula gets an apostrophe in
// front, and control characters are spelled out as \uXXXX.
// Flush reports any error.
func (w *Sheet) Row(cells ...string) {
	w.row = w.row[:0]
	for _, cell := range cells {
		cell = printable(cell)
		if formula(cell) {
			cell = "'" + cell
		}
		w.row = append(w.row, cell)
	}
	_ = w.csv.Write(w.row)
}

// Flush writes out the rows so far.
func (w *Sheet) Flush() error {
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

func unsafeInCell(r rune) bool { return r != '\n' && r != '\t' && Unsafe(r) }

func printable(cell string) string {
	if utf8.ValidString(cell) && !strings.ContainsFunc(cell, unsafeInCell) {
		return cell
	}
	var b strings.Builder
	for _, r := range strings.ReplaceAll(cell, "\r\n", "\n") {
		if unsafeInCell(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
