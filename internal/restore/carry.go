package restore

import (
	"slices"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A carrier carries over into a restored database what the one that it replaces knew in addition.
type carrier struct {
	Options
	now        null.Time
	backupHead int64 // the last seq that the backup shares with its source
	tx         *store.Tx
	report     Report
}

// carryOver adds what old knows to the database of tx. The caller must then
// erase the report's Erased and ErasedSeqs.
func carryOver(tx *store.Tx, old *store.Remains, backupHead int64, o Options) (Report, error) {
	c := &carrier{Options: o, now: o.Author.Now(), backupHead: backupHead, tx: tx}
	c.report = Report{
		Old:        PartlyRead,
		Carried:    []string{},
		Annotated:  []string{},
		Incomplete: []string{},
		Renamed:    []Renaming{},
		Erased:     []string{},
	}
	switch {
	case !old.Readable:
		c.report.Old = Unreadable
	case old.Complete:
		c.report.Old = Read
	}
	needs := needsIn(old)
	if err := c.reserveRefs(old, needs); err != nil {
		return Report{}, err
	}
	if err := c.carryAccounts(old); err != nil {
		return Report{}, err
	}
	for _, n := range needs {
		if into := old.Merges[n.Account]; into != "" {
			n.Account = into
		}
		if err := c.carry(n); err != nil {
			return Report{}, err
		}
	}
	if err := c.findErasedEvents(old.Erased); err != nil {
		return Report{}, err
	}
	last, err := tx.LastNum()
	c.report.NextRef = handoff.FormatRef(last + 1)
	return c.report, err
}

// reserveRefs retires each ref that the old database gave out, or may have in
// events that cannot be read. A new need takes at least two events.
func (c *carrier) reserveRefs(old *store.Remains, needs []*need) error {
	last, err := c.tx.LastNum()
	if err != nil {
		return err
	}
	last = max(last, old.LastNum)
	if len(needs) > 0 {
		last = max(last, needs[len(needs)-1].Num)
	}
	firstSince, _ := slices.BinarySearch(old.Seqs, c.backupHead+1)
	readSince := int64(len(old.Seqs) - firstSince)
	if old.Diverged { // what was read since took the place of events that are lost
		readSince = 0
	}
	c.report.Unread = max(0, old.LastSeq-c.backupHead-readSince)
	return c.tx.RetireNums(last + (c.report.Unread+1)/2)
}

func (c *carrier) carryAccounts(old *store.Remains) error {
	for _, account := range old.Accounts {
		if err := c.tx.SaveAccount(account); err != nil {
			return err
		}
	}
	for from, into := range old.Merges {
		if err := c.tx.Merge(from, into); err != nil {
			return err
		}
	}
	for fingerprint, account := range old.Keys {
		if err := c.ensureAccount(account); err != nil {
			return err
		}
		if err := c.tx.SaveKey(fingerprint, store.Key{Account: account}); err != nil {
			return err
		}
	}
	return nil
}

func (c *carrier) ensureAccount(id string) error {
	return c.tx.SaveAccount(store.Account{ID: id, URL: c.ServiceURL, CreatedAt: c.now})
}

// counterpart returns the backup's handoff for the same need, or nil.
// If the backup gives n's ref to another need, it clears n's number, so that n gets a new one.
func (c *carrier) counterpart(n *need) (*handoff.Handoff, error) {
	h, err := c.tx.Handoff(n.Num)
	if err != nil {
		return nil, err
	}
	if h == nil {
		return nil, nil
	}
	sameID := n.ID != "" && h.ID == n.ID
	knownOnlyByRef := n.rebuilt && n.ID == ""
	if h.CreatedAt == n.CreatedAt || sameID || knownOnlyByRef {
		return h, nil
	}
	n.Num = 0
	if n.ID == "" {
		return nil, nil
	}
	return c.tx.Find(n.Account, string(n.ID))
}

func (c *carrier) carry(n *need) error {
	oldRef := n.Ref()
	wasErased := n.ErasedAt != ""
	h, err := c.counterpart(n)
	if err != nil {
		return err
	}
	n.ErasedAt = ""
	if h != nil {
		n.Num = h.Num
		n.ErasedAt = h.ErasedAt
	}
	if wasErased || n.ErasedAt != "" {
		n.dropText()
	}
	restated := h == nil || h.ID == "" && knowsMore(n, h)
	if restated {
		if err := c.restate(n, h); err != nil {
			return err
		}
		c.report.Carried = append(c.report.Carried, n.Ref())
	}
	annotated, err := c.annotate(n)
	if err != nil {
		return err
	}
	if annotated && !restated {
		c.report.Annotated = append(c.report.Annotated, n.Ref())
	}
	if h == nil && n.rebuilt {
		c.report.Incomplete = append(c.report.Incomplete, n.Ref())
	}
	if n.Ref() != oldRef {
		c.report.Renamed = append(c.report.Renamed, Renaming{From: oldRef, To: n.Ref()})
	}
	if wasErased && n.ErasedAt == "" {
		c.report.Erased = append(c.report.Erased, n.Ref())
	}
	return nil
}

// knowsMore reports whether n knows more than h, which has no id, about how its filing ended.
func knowsMore(n *need, h *handoff.Handoff) bool {
	failed := n.State == handoff.NotSent || n.State == handoff.Rejected
	sentAgain := n.SentAt > h.SentAt
	settlesDoubt := n.SentAt == h.SentAt && h.State == handoff.Unconfirmed && failed
	return n.ID != "" || sentAgain || settlesDoubt
}

// findErasedEvents lists the backup's events whose detail the old log had erased.
func (c *carrier) findErasedEvents(erased []audit.Checkpoint) error {
	for _, mark := range erased {
		e, err := c.tx.Event(mark.Seq)
		if err != nil {
			return err
		}
		if e != nil && e.Hash == mark.Hash && !e.Erased() {
			c.report.ErasedSeqs = append(c.report.ErasedSeqs, e.Seq)
		}
	}
	return nil
}
