package restore

import (
	"slices"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Report says what was carried over, and what could not be.
type Report struct {
	Old        string     `json:"old" enum:"read partly_read unreadable" desc:"How much the replaced file gave"`
	Carried    []string   `json:"carried" desc:"Needs that the backup lacked, or lacked the outcome of"`
	Annotated  []string   `json:"annotated" desc:"Needs in the backup that got later notes, labels, checks or archiving"`
	Incomplete []string   `json:"incomplete" desc:"Carried needs that lack notes, and perhaps their text or id"`
	Renamed    []Renaming `json:"renamed" desc:"Needs whose ref the backup gives to another"`
	Erased     []string   `json:"erased" desc:"Needs that had been erased, and are again"`
	Unread     int64      `json:"unread_events" desc:"Events since the backup that are known of, but could not be read"`
	NextRef    string     `json:"next_ref"`
	ErasedSeqs []int64    `json:"-"` // other events of the backup whose detail had been erased
}

// A Renaming gives a need's old and new refs.
type Renaming struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// The values of Report.Old.
const (
	Read       = "read"
	PartlyRead = "partly_read"
	Unreadable = "unreadable"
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
	shared, _ := slices.BinarySearch(old.Seqs, c.backupHead+1)
	readSince := int64(len(old.Seqs) - shared)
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

// twin returns the backup's handoff for the same need, or nil. If another has its ref, n loses its number.
func (c *carrier) twin(n *need) (*handoff.Handoff, error) {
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
	h, err := c.twin(n)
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
	restated := h == nil || h.ID == "" && isFurther(n, h)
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

// isFurther reports whether n knows more than h, which has no id, about how its filing ended.
func isFurther(n *need, h *handoff.Handoff) bool {
	failed := n.State == handoff.NotSent || n.State == handoff.Rejected
	return n.ID != "" || n.SentAt > h.SentAt || n.SentAt == h.SentAt && h.State == handoff.Unconfirmed && failed
}

// restate stores n in place of before, which may be nil, with events that account for it.
func (c *carrier) restate(n *need, before *handoff.Handoff) error {
	h := &n.Handoff
	var was handoff.Handoff
	if before != nil {
		was = *before
		h.Account = was.Account
		h.CreatedAt = was.CreatedAt
		h.SentAt = max(h.SentAt, was.SentAt)
	}
	if before != nil && (h.SentAt == was.SentAt || h.Summary == "") {
		h.Need = was.Need
		h.NeedDigest = was.NeedDigest
	}
	if h.CreatedAt == "" {
		h.CreatedAt = c.now
	}
	switch {
	case h.ID != "":
		h.State = h.Stage()
	case h.State == handoff.Sending:
		h.State = handoff.Unconfirmed
	}
	h.LeaseUntil = ""
	h.Plan(c.now, c.Schedule)
	h.Attention = h.AttentionAt(c.now)
	if err := c.ensureAccount(h.Account); err != nil {
		return err
	}
	var err error
	if before == nil {
		err = c.tx.Insert(h)
	} else {
		err = c.tx.Update(before, h)
	}
	if err != nil {
		return err
	}
	for _, s := range statements(&was, h, c.now) {
		if err := c.emit(h, s); err != nil {
			return err
		}
	}
	return nil
}

// A statement is an event to be written.
type statement struct {
	kind   audit.Kind
	at     null.Time
	detail any
}

// statements returns the events that lead from was to h. Verifying takes sent_at
// and expired_at from their events' times, so those two keep the old times.
func statements(was, h *handoff.Handoff, now null.Time) []statement {
	var all []statement
	add := func(kind audit.Kind, at null.Time, detail any) {
		all = append(all, statement{kind: kind, at: at, detail: detail})
	}
	if h.SentAt != was.SentAt {
		add(audit.NeedSending, h.SentAt, bodyDetail{Body: h.Need})
	}
	if h.State == handoff.Draft || h.SentAt == "" && h.Deadline != "" {
		add(audit.NeedDrafted, now, bodyDetail{Body: h.Need})
	}
	switch {
	case h.ID != "":
		add(audit.Kind("need_"+h.Origin), now, handoff.Delta{ServiceAt: h.Timeline.DetectedAt, Set: h.Values()})
	case h.State != handoff.Draft:
		failure := handoff.Failure{Code: "restored", Message: "it had no id that the replaced database could give"}
		add(audit.Kind("need_"+h.State), now, failure)
	}
	deadline := handoff.Values{"deadline": null.Text(h.Deadline)}
	switch h.ExpiredAt {
	case was.ExpiredAt:
	case "":
		add(audit.DeadlineMet, now, deadline)
	default:
		add(audit.DeadlineExpired, h.ExpiredAt, deadline)
	}
	return all
}

func (c *carrier) emit(h *handoff.Handoff, s statement) error {
	author := c.Author.About(h)
	author.Now = func() null.Time { return s.at }
	return author.Emit(c.tx, s.kind, s.detail)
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
