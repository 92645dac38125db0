// Package report writes one row for each handoff of a period, the drafts last, and then totals,
// as text, CSV or JSON.
//
// It only reads the store, a page at a time. Its memory does not grow with the period,
// and no transaction is open while a slow reader takes the output.
package report

import (
	"bufio"
	"context"
	"io"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// pageSize is how many handoffs one transaction reads.
const pageSize = 200

// Options say what to report, and how.
type Options struct {
	store.Selection
	Now    null.Time // at which each standing is taken
	Price  handoff.Price
	Format string // "csv" or "json"; anything else is text
}

// A writer is one report under way.
type writer struct {
	db     *store.Store
	opts   Options
	buffer *bufio.Writer // which keeps its first error for Flush
	out    format
	totals Totals
}

// Write writes the report to w. It also returns the totals, which the CSV format leaves out.
func Write(ctx context.Context, w io.Writer, db *store.Store, opts Options) (Totals, error) {
	buffer := bufio.NewWriter(w)
	r := writer{db: db, opts: opts, buffer: buffer, out: newFormat(buffer, opts), totals: newTotals(opts.Price)}
	for _, drafts := range []bool{false, true} {
		if err := r.writeRows(ctx, drafts); err != nil {
			return Totals{}, err
		}
	}
	err := db.Read(func(tx *store.Tx) error {
		refusals, err := tx.Refusals(opts.Selection)
		r.totals.Refusals = append(r.totals.Refusals, refusals...)
		return err
	})
	if err != nil {
		return Totals{}, err
	}
	r.out.end(&r.totals)
	return r.totals, r.flush()
}

// writeRows writes either the drafts or all the other handoffs.
func (r *writer) writeRows(ctx context.Context, drafts bool) error {
	var lastNum int64
	for {
		rows, err := r.readPage(drafts, lastNum)
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		for i := range rows {
			r.totals.add(&rows[i])
			r.out.row(&rows[i])
			lastNum = rows[i].num
		}
		if len(rows) < pageSize {
			return nil
		}
		if err := r.flush(); err != nil {
			return err
		}
	}
}

func (r *writer) flush() error {
	if err := r.buffer.Flush(); err != nil {
		const hint = "Check where the output goes."
		return errcode.New(errcode.Cancelled, hint, "the report could not be written: %s", err)
	}
	return nil
}

// readPage returns the rows of the next handoffs after number lastNum.
func (r *writer) readPage(drafts bool, lastNum int64) ([]Row, error) {
	var rows []Row
	err := r.db.Read(func(tx *store.Tx) error {
		page, err := tx.Selected(r.opts.Selection, drafts, lastNum, pageSize)
		if err != nil {
			return err
		}
		names, err := tx.AccountNames()
		if err != nil {
			return err
		}
		for i := range page {
			row, err := r.readRow(tx, &page[i])
			if err != nil {
				return err
			}
			row.Agent = names.Of(row.Account)
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}

func (r *writer) readRow(tx *store.Tx, h *handoff.Handoff) (Row, error) {
	standing, err := tx.Standing(h, r.opts.Now)
	if err != nil {
		return Row{}, err
	}
	stages, err := tx.Stages(h.Num)
	if err != nil {
		return Row{}, err
	}
	row := newRow(h, &standing, stages)
	row.Currency = r.opts.Price.Currency
	if row.Charge == Likely {
		row.Estimate = amount(r.opts.Price)
	}
	row.Filing, err = readFiling(tx, h.Ref(), &standing)
	return row, err
}
