// Package report writes one row for each handoff of a period, and then totals, as text, CSV or JSON.
//
// It only reads the store, a page at a time. Its memory does not grow with the period,
// and no transaction is open while a slow reader takes the output.
package report

import (
	"bufio"
	"context"
	"io"

	"handoffd/internal/errcode"
	"handoffd/internal/null"
	"handoffd/store"
)

// pageSize is how many handoffs one transaction reads.
const pageSize = 200

// Options say what to report, and how.
type Options struct {
	Since  null.Time // both ends are included, and an absent one is open
	Until  null.Time
	Now    null.Time // by which a handoff is judged late
	Format string    // "csv" or "json"; anything else is text
}

// Write writes the report to w. It also returns the totals, which the CSV format leaves out.
func Write(ctx context.Context, w io.Writer, db *store.Store, opts Options) (Totals, error) {
	buffer := bufio.NewWriter(w) // which keeps its first error for Flush
	out := newFormat(buffer, opts)
	totals := newTotals()
	var lastNum int64
	for {
		rows, err := readPage(db, opts, lastNum)
		if err != nil {
			return Totals{}, err
		}
		if err := ctx.Err(); err != nil {
			return Totals{}, err
		}
		for i := range rows {
			totals.add(&rows[i])
			out.row(&rows[i])
			lastNum = rows[i].num
		}
		lastPage := len(rows) < pageSize
		if lastPage {
			out.end(&totals)
		}
		if err := buffer.Flush(); err != nil {
			const hint = "Check where the output goes."
			return Totals{}, errcode.New(errcode.Cancelled, hint, "the report could not be written: %s", err)
		}
		if lastPage {
			return totals, nil
		}
	}
}

// readPage returns the rows of the next handoffs after number lastNum.
func readPage(db *store.Store, opts Options, lastNum int64) ([]Row, error) {
	var rows []Row
	err := db.Read(func(tx *store.Tx) error {
		page, err := tx.SentBetween(opts.Since, opts.Until, lastNum, pageSize)
		if err != nil {
			return err
		}
		for i := range page {
			h := &page[i]
			stages, err := tx.Stages(h.Num)
			if err != nil {
				return err
			}
			checks, err := tx.Checks(h.Ref())
			if err != nil {
				return err
			}
			rows = append(rows, newRow(h, stages, checks, opts.Now))
		}
		return nil
	})
	return rows, err
}
