package logbook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/google/uuid"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

// A Carriage says what was carried over, and what could not be.
type Carriage struct {
	Old        string     `json:"old" enum:"read partly_read unreadable" desc:"How much the replaced file gave"`
	Carried    []string   `json:"carried" desc:"Needs that the backup lacked, or that have changed since"`
	Incomplete []string   `json:"incomplete" desc:"Needs that were rebuilt from their events, and may lack their text or id"`
	InDoubt    []string   `json:"in_doubt" desc:"Needs that may have been filed since the backup, and are now unconfirmed"`
	Renamed    []Renaming `json:"renamed" desc:"Needs whose ref the backup gives to another"`
	Erased     []string   `json:"erased" desc:"Needs that had been erased, and are again"`
	Unread     int64      `json:"unread_events" desc:"Events since the backup that are known of, but could not be read"`
	NextRef    string     `json:"next_ref"`
}

// A Renaming gives a need's old and new refs.
type Renaming struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// The values of Carriage.Old.
const (
	WhollyRead = "read"
	PartlyRead = "partly_read"
	Unreadable = "unreadable"
)

// A carrier brings a restored database up to what the one that it replaces last knew.
type carrier struct {
	Carriage
	Author   ledger.Author
	env      *action.Env
	old      *store.Remains
	needs    []need
	backup   audit.Event     // the last event that the backup shares with its source
	upToDate map[string]bool // the refs whose last state the old database is known to have
}

func newCarrier(env *action.Env, by ledger.Author, old *store.Remains) *carrier {
	c := &carrier{env: env, Author: by, old: old, needs: needsIn(old), upToDate: map[string]bool{}}
	c.Carriage = Carriage{
		Old:        PartlyRead,
		Carried:    []string{},
		Incomplete: []string{},
		InDoubt:    []string{},
		Renamed:    []Renaming{},
		Erased:     []string{},
	}
	switch {
	case !old.Readable:
		c.Old = Unreadable
	case old.Complete:
		c.Old = WhollyRead
	}
	return c
}

func (c *carrier) carryOver(tx *store.Tx) error {
	if err := c.reserveRefs(tx); err != nil {
		return err
	}
	if err := c.carryAccounts(tx); err != nil {
		return err
	}
	for _, n := range c.needs {
		if err := c.carry(tx, n); err != nil {
			return err
		}
	}
	if err := c.carryApprovals(tx, "", ""); err != nil {
		return err
	}
	if err := c.doubtUnfiled(tx); err != nil {
		return err
	}
	last, err := tx.LastNum()
	if err != nil {
		return err
	}
	c.NextRef = handoff.FormatRef(last + 1)
	return c.Author.Emit(tx, audit.DatabaseRestored, c.Carriage)
}

// reserveRefs retires each ref that the old database gave out, or may have in
// events that cannot be read. A new need takes at least two events.
func (c *carrier) reserveRefs(tx *store.Tx) error {
	last, err := tx.LastNum()
	if err != nil {
		return err
	}
	last = max(last, c.old.LastNum)
	if len(c.needs) > 0 {
		last = max(last, c.needs[len(c.needs)-1].last.Num)
	}
	firstSince, _ := slices.BinarySearch(c.old.Seqs, c.backup.Seq+1)
	readSince := int64(len(c.old.Seqs) - firstSince)
	if c.old.Diverged { // what was read since took the place of events that are lost
		readSince = 0
	}
	c.Unread = max(0, c.old.LastSeq-c.backup.Seq-readSince)
	return tx.RetireNums(last + (c.Unread+1)/2)
}

func (c *carrier) carryAccounts(tx *store.Tx) error {
	for _, account := range c.old.Accounts {
		if err := tx.SaveAccount(account); err != nil {
			return err
		}
	}
	for from, into := range c.old.Merges {
		if err := tx.Merge(from, into); err != nil {
			return err
		}
	}
	for fingerprint, account := range c.old.Keys {
		if err := c.ensureAccount(tx, account); err != nil {
			return err
		}
		if err := tx.SaveKey(fingerprint, store.Key{Account: account}); err != nil {
			return err
		}
	}
	return nil
}

func (c *carrier) ensureAccount(tx *store.Tx, id string) error {
	return tx.SaveAccount(store.Account{ID: id, URL: c.env.Keys.Ring().Own.URL, CreatedAt: c.Author.Now()})
}

// carry gives one need the changes that the backup lacks, and leaves it as it last stood.
func (c *carrier) carry(tx *store.Tx, n need) error {
	h, refIsTaken, err := n.counterpart(tx)
	if err != nil {
		return err
	}
	later, isBehind, err := n.compareWith(tx, h, c.backup.Seq)
	if err != nil {
		return err
	}
	backupIsNewer := c.old.Complete && isBehind && (h.ID != "" || n.last.ID == "")
	if backupIsNewer || h != nil && h.ErasedAt != "" && n.last.ErasedAt == "" {
		return nil
	}

	isNew := h == nil
	if isNew {
		h = new(n.last)
		h.CreatedAt = cmp.Or(h.CreatedAt, c.Author.Now())
		if refIsTaken {
			h.Num = 0
		}
		if err := errors.Join(c.ensureAccount(tx, h.Account), tx.Insert(h)); err != nil {
			return err
		}
	}
	if err := copyChanges(tx, h.Ref(), later); err != nil {
		return err
	}
	if err := c.storeLastState(tx, n, h); err != nil {
		return err
	}

	if isNew || len(later) > 0 {
		c.Carried = append(c.Carried, h.Ref())
	}
	if isNew && n.Row == nil {
		c.Incomplete = append(c.Incomplete, h.Ref())
	}
	if refIsTaken {
		c.Renamed = append(c.Renamed, Renaming{From: n.last.Ref(), To: h.Ref()})
	}
	hasItsTail := !c.old.Diverged && slices.Contains(c.old.Seqs[max(0, len(c.old.Seqs)-1):], c.old.LastSeq)
	c.upToDate[h.Ref()] = hasItsTail && (n.Row != nil || c.old.Complete)
	return c.carryApprovals(tx, n.last.Ref(), h.Ref())
}

// copyChanges logs events of the old log again, with their own times and authors.
// The erasures that they name were of that log's seqs, so they say only what was kept.
func copyChanges(tx *store.Tx, ref string, changes []audit.Event) error {
	for _, e := range changes {
		e.Ref = null.Text(ref)
		switch {
		case e.Erased(), !json.Valid(e.Detail):
			e.Detail = []byte("{}")
		case e.Kind == audit.Erased:
			var kept handoff.Statement
			_ = json.Unmarshal(e.Detail, &kept) // it is valid
			e.Detail, _ = rawjson.Marshal(kept)
		}
		if err := tx.Append(&e); err != nil {
			return err
		}
	}
	return nil
}

// storeLastState replaces the row h. The events have the last word, so that an edited row does not come to
// verify, unless damage may have taken some of them. What they do not cover comes from the old row.
func (c *carrier) storeLastState(tx *store.Tx, n need, h *handoff.Handoff) error {
	replay, err := tx.Replay(h.Ref())
	if err != nil {
		return err
	}
	last := n.last
	if n.Row == nil {
		last = replay.Handoff
		last.NeedDigest = cmp.Or(last.NeedDigest, h.NeedDigest)
		last.Origin = cmp.Or(last.Origin, handoff.Filed)
		last.Project = h.Project
		last.Unread = true
	}
	last.Num = h.Num
	last.Account = h.Account
	last.CreatedAt = h.CreatedAt
	replay.Allow(&last)

	checks := *cmp.Or(n.Checks, &replay.Checks)
	if c.old.Complete || n.Row == nil || n.Edited && replay.ID == last.ID {
		replay.Correct(&last)
		checks = replay.Checks
	} else if replay.Difference(&last, checks) != "" {
		if err := c.Author.About(h).Emit(tx, audit.CarriedOver, last.Stated(checks)); err != nil {
			return err
		}
	}
	if last.ErasedAt != "" {
		last.EraseText()
		n.Local = &store.Local{}
	}
	last.LeaseUntil = ""
	last.Plan(c.Author.Now(), c.env.Settings.Schedule)
	if err := errors.Join(tx.Update(h, &last), tx.ReplaceChecks(h.Ref(), checks)); err != nil {
		return err
	}
	if n.Local != nil {
		if err := tx.SetLocal(&last, *n.Local); err != nil {
			return err
		}
	}
	if last.State == handoff.Sending || last.State == "" {
		return markUnconfirmed(tx, c.Author, &last, "the replaced database does not say how its filing ended")
	}
	return nil
}

// carryApprovals keeps the decisions about a need. One that may have been used since is void.
func (c *carrier) carryApprovals(tx *store.Tx, oldRef, ref string) error {
	for _, a := range c.old.Approvals {
		if string(a.Ref) != oldRef {
			continue
		}
		a.Ref = null.Text(ref)
		if err := tx.SaveApproval(&a); err != nil {
			return err
		}
		if !c.upToDate[ref] {
			if err := c.Author.Void(tx, &a); err != nil {
				return err
			}
		}
	}
	return nil
}

// doubtUnfiled makes unconfirmed each need that was waiting to be filed, if nothing shows what became of it.
func (c *carrier) doubtUnfiled(tx *store.Tx) error {
	then := cmp.Or(c.backup.At, c.Author.Now())
	live, err := tx.Live("", then)
	if err != nil {
		return err
	}
	for _, h := range live {
		s, err := tx.Standing(&h, then)
		if err != nil {
			return err
		}
		wasWaiting := s.Attention == handoff.IsUnfiled || s.Situation == handoff.DraftHeld
		if !wasWaiting || c.upToDate[h.Ref()] {
			continue
		}
		c.InDoubt = append(c.InDoubt, h.Ref())
		if err := tx.MarkHeard(h.Ref()); err != nil { // its approval's end no longer says that nothing was sent
			return err
		}
		if err := markUnconfirmed(tx, c.Author, &h, "it may have been filed after the backup was made"); err != nil {
			return err
		}
	}
	return nil
}

// A need is what the replaced database says of one handoff.
type need struct {
	*store.Salvaged
	last handoff.Handoff // its row, or else a replay of its events
}

// needsIn returns the old handoffs in order. One with neither row nor changes is a ref that may have been filed.
func needsIn(old *store.Remains) []need {
	var needs []need
	for _, num := range slices.Sorted(maps.Keys(old.Handoffs)) {
		n := need{Salvaged: old.Handoffs[num]}
		replay := handoff.Replay{Handoff: handoff.Handoff{Account: n.Account, Origin: handoff.Filed}}
		for _, e := range n.Changes {
			replay.Apply(&e)
		}
		n.last = replay.Handoff
		if n.Row != nil && isSound(n.Row) {
			n.last = *n.Row
		} else {
			n.Row = nil
		}
		n.last.Num = num
		n.last.Account = cmp.Or(old.Merges[n.last.Account], n.last.Account)
		// In a file that was read whole, a ref that only calls name never had a need.
		if !old.Complete || n.last.CreatedAt != "" {
			needs = append(needs, n)
		}
	}
	return needs
}

// isSound reports whether a row holds only what handoffd could have put there.
func isSound(row *handoff.Handoff) bool {
	unfiled := []handoff.State{handoff.Draft, handoff.Sending, handoff.NotSent, handoff.Rejected, handoff.Unconfirmed}
	origins := []handoff.Origin{handoff.Filed, handoff.Linked, handoff.Tracked}
	switch {
	case row.Account == "", row.CreatedAt == "", !slices.Contains(origins, row.Origin):
		return false
	case !utf8.ValidString(fmt.Sprint(*row)), row.Summary != "" && row.Digest() != row.NeedDigest:
		return false
	case row.ID == "":
		return slices.Contains(unfiled, row.State)
	}
	return uuid.Validate(string(row.ID)) == nil
}

// counterpart returns the backup's handoff for the same need, or nil. If the backup gives
// the need's ref to another, the need takes that of its counterpart or a new one.
func (n need) counterpart(tx *store.Tx) (h *handoff.Handoff, refIsTaken bool, err error) {
	h, err = tx.Handoff(n.last.Num)
	sameID := h != nil && n.last.ID != "" && h.ID == n.last.ID
	knownOnlyByRef := n.Row == nil && n.last.ID == ""
	if h == nil || h.CreatedAt == n.last.CreatedAt || sameID || knownOnlyByRef {
		return h, false, err
	}
	h, err = tx.Find(n.last.Account, string(n.last.ID))
	return h, true, err
}

// An occurrence is the same for an event and its copy in another log.
type occurrence struct {
	at      null.Time
	kind    audit.Kind
	session null.Text
}

func occurrenceOf(e *audit.Event) occurrence {
	return occurrence{at: e.At, kind: e.Kind, session: e.Session}
}

// compareWith returns the need's changes that the backup's h lacks, and whether the backup has any that the need lacks.
func (n need) compareWith(
	tx *store.Tx,
	h *handoff.Handoff,
	backupHead int64,
) (later []audit.Event, isBehind bool, err error) {
	inBackup := map[occurrence]int{}
	if h != nil {
		err = tx.EachEvent(
			store.EventFilter{Ref: h.Ref(), Changes: true, Before: backupHead + 1},
			func(e *audit.Event) error {
				inBackup[occurrenceOf(e)]++
				return nil
			},
		)
	}
	for _, e := range n.Changes {
		if inBackup[occurrenceOf(&e)] == 0 {
			later = append(later, e)
		} else {
			inBackup[occurrenceOf(&e)]--
		}
	}
	for _, unmatched := range inBackup {
		isBehind = isBehind || unmatched > 0
	}
	return later, isBehind, err
}
