// Package restore carries over into a restored database what the one that it
// replaces knew in addition.
//
// The old log cannot be continued: it has parted from the backup's, and may have
// holes. So each need is stated anew, in the kinds of event that filing writes.
package restore

import (
	"slices"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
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

// Options describe one restore.
type Options struct {
	Stamp      audit.Event // the time and the author of its events
	BackupHead int64       // the last seq that the backup came with
	Schedule   handoff.Schedule
	ServiceURL string // for an account whose own is lost
}

type carrier struct {
	Options
	tx     *store.Tx
	report Report
}

// CarryOver adds what old knows to the database of tx. The caller must then
// erase the report's Erased and ErasedSeqs.
func CarryOver(tx *store.Tx, old *store.Remains, o Options) (Report, error) {
	c := &carrier{Options: o, tx: tx, report: Report{
		Old: PartlyRead, Carried: []string{}, Annotated: []string{}, Incomplete: []string{},
		Renamed: []Renaming{}, Erased: []string{},
	}}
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
	shared, _ := slices.BinarySearch(old.Seqs, c.BackupHead+1)
	c.report.Unread = max(0, old.LastSeq-c.BackupHead-int64(len(old.Seqs)-shared))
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
	return c.tx.SaveAccount(store.Account{ID: id, URL: c.ServiceURL, CreatedAt: c.Stamp.At})
}

// twin returns the backup's handoff for the same need, or nil. If another has its ref, n loses its number.
func (c *carrier) twin(n *need) (*handoff.Handoff, error) {
	h, err := c.tx.Handoff(n.Num)
	if err != nil {
		return nil, err
	}
	if h != nil && (h.CreatedAt == n.CreatedAt || n.ID != "" && h.ID == n.ID || n.rebuilt && n.ID == "") {
		return h, nil
	}
	if h == nil {
		return nil, nil
	}
	n.Num = 0
	if n.ID == "" {
		return nil, nil
	}
	return c.tx.Find(n.Account, string(n.ID))
}

func (c *carrier) carry(n *need) error {
	oldRef, wasErased := n.Ref(), n.ErasedAt != ""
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
	h, now := &n.Handoff, c.Stamp.At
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
		h.CreatedAt = now
	}
	switch {
	case h.ID != "":
		h.State = h.Stage()
	case h.State == handoff.Sending:
		h.State = handoff.Unconfirmed
	}
	h.LeaseUntil = ""
	h.Plan(now, c.Schedule)
	h.Attention = h.Urgency(now)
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
	for _, s := range statements(&was, h, now) {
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
	detail, err := rawjson.Marshal(s.detail)
	if err != nil {
		return err
	}
	e := c.Stamp
	e.Kind = s.kind
	e.At = s.at
	e.Account = null.Text(h.Account)
	e.Ref = null.Text(h.Ref())
	e.Detail = audit.Fit(detail, audit.MaxDetail)
	return c.tx.Append(&e)
}

// annotate gives the stored handoff n's notes, labels, checks and archiving, and reports whether any was new.
func (c *carrier) annotate(n *need) (bool, error) {
	h, err := c.tx.Handoff(n.Num)
	if err != nil {
		return false, err
	}
	changed := false
	for _, step := range []func(*need, *handoff.Handoff) (bool, error){c.addLocal, c.addChecks, c.archive} {
		did, err := step(n, h)
		if err != nil {
			return false, err
		}
		changed = changed || did
	}
	return changed, nil
}

func (c *carrier) addLocal(n *need, h *handoff.Handoff) (bool, error) {
	was, err := c.tx.Local(h.Num)
	if err != nil {
		return false, err
	}
	local := store.Local{Notes: joinNotes(was.Notes, n.Notes), Labels: was.Labels}
	if len(n.Labels) > 0 {
		local.Labels = n.Labels
	}
	if local.Notes == was.Notes && slices.Equal(local.Labels, was.Labels) {
		return false, nil
	}
	return true, c.tx.SetLocal(h, local)
}

// joinNotes loses neither text, and repeats neither.
func joinNotes(earlier, later null.Text) null.Text {
	switch {
	case strings.Contains(string(earlier), string(later)):
		return earlier
	case strings.Contains(string(later), string(earlier)):
		return later
	}
	return earlier + "\n" + later
}

func (c *carrier) addChecks(n *need, h *handoff.Handoff) (bool, error) {
	known, err := c.tx.Checks(h.Ref())
	if err != nil {
		return false, err
	}
	changed := false
	for _, check := range n.Checks {
		asRecent := func(k handoff.Check) bool { return k.Criterion == check.Criterion && k.At >= check.At }
		if slices.ContainsFunc(known, asRecent) {
			continue
		}
		if err := c.tx.SetCheck(h.Ref(), check); err != nil {
			return false, err
		}
		if err := c.emit(h, statement{kind: audit.CheckRecorded, at: c.Stamp.At, detail: check}); err != nil {
			return false, err
		}
		changed = true
	}
	return changed, nil
}

func (c *carrier) archive(n *need, h *handoff.Handoff) (bool, error) {
	if n.ArchivedAt == "" || h.ArchivedAt != "" {
		return false, nil
	}
	archived := *h
	archived.ArchivedAt = n.ArchivedAt
	archived.Plan(c.Stamp.At, c.Schedule)
	archived.Attention = archived.Urgency(c.Stamp.At)
	if err := c.tx.Update(h, &archived); err != nil {
		return false, err
	}
	return true, c.emit(h, statement{kind: audit.Archived, at: c.Stamp.At, detail: struct{}{}})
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
