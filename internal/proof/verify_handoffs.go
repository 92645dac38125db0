package proof

import (
	"context"
	"errors"
	"slices"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

// batchSize is the number of handoffs whose rows are read in one query.
const batchSize = 100

// A handoffCheck compares each handoff's row with a replay of its events.
type handoffCheck struct {
	seen  map[int64]bool // the numbers of the handoffs that have a row or events
	fault Fault
}

func (c *handoffCheck) run(ctx context.Context, tx *store.Tx) error {
	c.seen = map[int64]bool{}
	var batch []*replay
	current := newReplay("")
	err := tx.EachChangeByRef(func(e *audit.Event) error {
		if string(e.Ref) != current.ref {
			if len(batch) == batchSize {
				if err := c.compareBatch(tx, batch); err != nil {
					return err
				}
				batch = nil
			}
			current = newReplay(string(e.Ref))
			batch = append(batch, current)
		}
		current.apply(e)
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	if err := c.compareBatch(tx, batch); err != nil {
		return err
	}
	return c.findRowsWithoutEvents(tx)
}

func (c *handoffCheck) findRowsWithoutEvents(tx *store.Tx) error {
	nums, err := tx.HandoffNums()
	if err != nil {
		return err
	}
	for _, num := range nums {
		if !c.seen[num] {
			c.seen[num] = true
			c.report(handoff.FormatRef(num), 0, "has no events: its row was added to handoffs, or they were cut off")
		}
	}
	return nil
}

func (c *handoffCheck) report(ref string, seq int64, problem string) {
	c.fault.keepEarlier(Fault{BadSeq: seq, Ref: ref, Problem: ref + " " + problem})
}

// compareBatch checks the rows of handoffs that have been replayed in full.
func (c *handoffCheck) compareBatch(tx *store.Tx, batch []*replay) error {
	refs := []string{}
	var replayed []*replay
	for _, r := range batch {
		if r.last != 0 {
			c.seen[handoff.ParseRef(r.ref)] = true
			refs = append(refs, r.ref)
			replayed = append(replayed, r)
		}
	}
	rows, err := tx.StoredHandoffs(refs)
	if errors.Is(err, store.ErrMalformed) {
		return c.findMalformed(tx, replayed)
	}
	if err != nil {
		return err
	}
	for _, r := range replayed {
		if err := c.compare(tx, r, rows[r.ref]); err != nil {
			return err
		}
	}
	return nil
}

// findMalformed compares a batch row by row, to learn which cannot be read.
func (c *handoffCheck) findMalformed(tx *store.Tx, batch []*replay) error {
	if len(batch) == 1 {
		c.report(batch[0].ref, batch[0].last, "was changed: a column holds a value of the wrong type")
		return nil
	}
	for _, r := range batch {
		if err := c.compareBatch(tx, []*replay{r}); err != nil {
			return err
		}
	}
	return nil
}

func (c *handoffCheck) compare(tx *store.Tx, r *replay, row *store.StoredHandoff) error {
	if row == nil {
		c.report(r.ref, r.last, "has events, but its row was removed from handoffs")
		return nil
	}
	for _, column := range columnsOf(row) {
		logged := r.columns[column.name]
		if !agrees(column.text, logged.text) && !r.isRepeated(column.name, column.text) {
			c.reportDifference(r, column.name, logged.seq)
		}
	}
	c.compareChecks(r, row.Checks)
	if row.ErasedAt == "" {
		return nil
	}
	local, err := tx.Local(row.Num)
	if err != nil {
		return err
	}
	if local.Notes != "" || len(local.Labels) > 0 || row.Project != "" || row.NextStep != "" {
		c.reportDifference(r, "erasure: it holds text", r.columns["erased_at"].seq)
	}
	return nil
}

func (c *handoffCheck) compareChecks(r *replay, stored []handoff.Check) {
	for _, check := range stored {
		if _, logged := r.checks[check.Criterion]; !logged {
			c.reportDifference(r, "checks", 0)
		}
	}
	for _, logged := range r.checks {
		if !slices.Contains(stored, logged.check) {
			c.reportDifference(r, "checks", logged.seq)
		}
	}
}

// reportDifference blames the event that gave a value or, if seq is 0 because none did, the handoff's last.
func (c *handoffCheck) reportDifference(r *replay, what string, seq int64) {
	if seq == 0 {
		seq = r.last
	}
	c.report(r.ref, seq, "disagrees with its events about its "+what)
}

type column struct {
	name string
	text string
}

// columnsOf returns the values of a row in the form that a replay gives them.
func columnsOf(row *store.StoredHandoff) []column {
	state := string(row.State)
	if row.ID != "" && row.State == row.Stage() {
		state = anyStage
	}
	erasedAt := ""
	if row.ErasedAt != "" {
		erasedAt = anyTime
	}
	return []column{
		{name: "gap_summary", text: string(row.Summary)},
		{name: "acceptance_criteria", text: string(row.CriteriaJSON)},
		{name: "domain_hint", text: string(row.Hint)},
		{name: "verdict", text: string(row.Verdict)},
		{name: "deadline", text: string(row.Deadline)},
		{name: "handoff_id", text: string(row.ID)},
		{name: "status", text: string(row.Status)},
		{name: "detected_at", text: string(row.Timeline.DetectedAt)},
		{name: "routed_at", text: string(row.Timeline.RoutedAt)},
		{name: "accepted_at", text: string(row.Timeline.AcceptedAt)},
		{name: "delivered_at", text: string(row.Timeline.DeliveredAt)},
		{name: "verdict_at", text: string(row.Timeline.VerdictAt)},
		{name: "specialist_id", text: string(row.Specialist.ID)},
		{name: "specialist_verified_at", text: string(row.Specialist.VerifiedAt)},
		{name: "record_url", text: string(row.URL)},
		{name: "state", text: state},
		{name: "sent_at", text: string(row.SentAt)},
		{name: "expired_at", text: string(row.ExpiredAt)},
		{name: "erased_at", text: erasedAt},
	}
}

// agrees reports whether a stored text is the logged one, which may have been shortened.
func agrees(stored, logged string) bool {
	start, cut := strings.CutSuffix(logged, rawjson.CutMark)
	return stored == logged || cut && strings.HasPrefix(stored, start)
}
