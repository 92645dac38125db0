package store

import (
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
)

// Remains are what can still be read of a database that is being replaced.
type Remains struct {
	Readable bool // the file could be opened
	Complete bool // and every read of it worked

	Handoffs  map[int64]*Salvaged // by number: every one that a row or an event names
	Approvals []handoff.Approval
	Erased    []audit.Checkpoint // the events whose detail was erased
	Seqs      []int64            // of all the events that could be read
	LastSeq   int64              // the highest seq that an event or a saved checkpoint shows
	Diverged  bool               // an event differs from its saved checkpoint, as in a rewound log
	LastNum   int64              // the highest number that it had given out or retired

	Accounts []Account
	Merges   map[string]string // for each account that was merged away, the one that took it
	Keys     map[string]string // accounts, by fingerprint

	savedHashes map[int64]string // the checkpoints, by seq
}

// A Salvaged is what is left of one handoff. Each pointer is nil if that part cannot be read.
type Salvaged struct {
	Account string
	Row     *handoff.Handoff
	Local   *Local
	Checks  *[]handoff.Check
	Changes []audit.Event // oldest first
	Edited  bool          // one of its events does not match its hash
}

func (r *Remains) handoff(num int64, account string) *Salvaged {
	if r.Handoffs[num] == nil {
		r.Handoffs[num] = &Salvaged{Account: account}
	}
	return r.Handoffs[num]
}

func (r *Remains) readHandoffs(tx *Tx) {
	var h handoff.Handoff
	query := "SELECT " + handoffColumns + " FROM handoffs WHERE id > ? ORDER BY id"
	r.readRows(tx, query, handoffFields(&h), &h.Num, func() { r.handoff(h.Num, h.Account).Row = new(h) })
	for num, s := range r.Handoffs {
		if local, err := tx.Local(num); r.noteRead(err) {
			s.Local = &local
		}
		if checks, err := tx.Checks(handoff.FormatRef(num)); r.noteRead(err) {
			s.Checks = &checks
		}
	}

	var a handoff.Approval
	var rowid int64
	query = "SELECT " + approvalColumns + ", rowid FROM approvals WHERE rowid > ? ORDER BY rowid"
	r.readRows(tx, query, append(approvalFields(&a), &rowid), &rowid, func() { r.Approvals = append(r.Approvals, a) })
}

// salvage reads what it can from a copy, made in dir, of the database at target.
func (s *Store) salvage(dir, target, backup string) (*Remains, error) {
	r := &Remains{
		Handoffs:    map[int64]*Salvaged{},
		Merges:      map[string]string{},
		Keys:        map[string]string{},
		savedHashes: map[int64]string{},
	}
	saved, _, _ := s.SavedCheckpoints() // they only add to what is known
	for _, checkpoint := range saved {
		r.LastSeq = max(r.LastSeq, checkpoint.Seq)
		r.savedHashes[checkpoint.Seq] = checkpoint.Hash
	}
	// A WAL whose database has gone may belong to the file being restored.
	source := target
	wal := target + "-wal"
	orphaned := size(wal) > 0 && (size(target) == 0 || isSealed(target))
	if orphaned && backup != "" {
		source = backup
	}
	if size(source) == 0 {
		return r, nil
	}
	old, err := copyDatabase(dir, source, wal)
	if err != nil {
		return nil, err
	}
	defer old.disconnect()
	// With writable_schema, SQLite also reads a file that was cut short or has lost part of its schema.
	// Nothing sends from a copy, so the CHECK with which a migration waits for filings does not apply.
	err = old.attach(old.path, "writable_schema(1)", "ignore_check_constraints(1)")
	if err == nil && orphaned {
		err = old.checkIntegrity()
	}
	r.Readable = err == nil
	if r.Readable {
		_ = old.migrate() // a damaged file is read as it is
		r.read(&Tx{conn: old.conn})
	}
	return r, nil
}

func (r *Remains) read(tx *Tx) {
	r.Complete = true
	r.readEvents(tx)
	r.readHandoffs(tx)
	var err error
	r.LastNum, err = tx.LastNum()
	r.noteRead(err)
	r.Accounts, err = tx.Accounts("")
	r.noteRead(err)
	r.readPairs(tx, "SELECT id, merged_into FROM accounts WHERE merged_into IS NOT NULL", r.Merges)
	r.readPairs(tx, "SELECT fingerprint, account FROM keys", r.Keys)
	r.Readable = r.Complete || len(r.Seqs)+len(r.Handoffs) > 0
}

// noteRead takes the error of one read, and reports whether that worked. After any failure, the remains are not
// complete.
func (r *Remains) noteRead(err error) bool {
	r.Complete = r.Complete && err == nil
	return err == nil
}

// readEvents passes over an event that its hash shows to be damaged or edited.
func (r *Remains) readEvents(tx *Tx) {
	var e audit.Event
	last := audit.Checkpoint{Hash: audit.Genesis}
	query := "SELECT " + eventColumns + " FROM audit_events WHERE seq > ? ORDER BY seq"
	r.readRows(tx, query, eventFields(&e), &e.Seq, func() {
		follows := e.Seq == last.Seq+1
		isSound := !follows || e.Sum(last.Hash, e.DetailDigest()) == e.Hash
		last = audit.Checkpoint{Seq: e.Seq, Hash: e.Hash}
		r.Complete = r.Complete && follows && isSound
		r.Seqs = append(r.Seqs, e.Seq)
		r.LastSeq = max(r.LastSeq, e.Seq)
		if e.Erased() {
			r.Erased = append(r.Erased, last)
		}
		if hash, saved := r.savedHashes[e.Seq]; saved && hash != e.Hash {
			r.Diverged = true
		}
		num := handoff.ParseRef(string(e.Ref))
		if num == 0 {
			return
		}
		s := r.handoff(num, string(e.Account))
		s.Edited = s.Edited || !isSound
		if isSound && e.Kind != audit.Call {
			s.Changes = append(s.Changes, e)
		}
	})
}

// readRows scans the rows of a query that selects those after a key. Where it
// meets damage it tries later keys, in ever longer steps, until rows come again.
func (r *Remains) readRows(tx *Tx, query string, dest []any, key *int64, fn func()) {
	const triesPerStep, doublings = 64, 20
	var after int64
	for misses := 0; misses < triesPerStep*doublings; misses++ {
		err := tx.each(query, []any{after}, dest, func() error {
			if *key > after {
				after = *key
				misses = 0
				fn()
			}
			return nil
		})
		r.noteRead(err)
		if err == nil {
			return
		}
		after += 1 << (misses / triesPerStep)
	}
}

func (r *Remains) readPairs(tx *Tx, query string, pairs map[string]string) {
	var key, value string
	r.noteRead(tx.each(query, nil, []any{&key, &value}, func() error {
		pairs[key] = value
		return nil
	}))
}
