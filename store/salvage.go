package store

import (
	"os"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
)

// Remains are what can still be read of a database that is being replaced.
type Remains struct {
	Readable bool // the file could be opened
	Complete bool // and every read of it worked

	Handoffs []Salvaged
	Changes  []audit.Event      // the events that change a handoff, oldest first
	Erased   []audit.Checkpoint // the events whose detail was erased
	Refs     map[int64]string   // the account of each handoff that any event names, by number
	Seqs     []int64            // of all the events that could be read
	LastSeq  int64              // the highest seq that an event or a saved checkpoint shows
	Diverged bool               // an event differs from its saved checkpoint, as in a rewound log
	LastNum  int64              // the highest number that it had given out or retired

	Accounts []Account
	Merges   map[string]string // for each account that was merged away, the one that took it
	Keys     map[string]string // accounts, by fingerprint

	savedHashes map[int64]string // the checkpoints, by seq
}

// A Salvaged is a handoff with what was added to it here.
type Salvaged struct {
	handoff.Handoff
	Local
	Checks []handoff.Check
}

// salvage reads what it can from a copy, made in dir, of the database at target.
func (s *Store) salvage(dir, target, backup string) (*Remains, error) {
	r := &Remains{
		Refs:        map[int64]string{},
		Merges:      map[string]string{},
		Keys:        map[string]string{},
		savedHashes: map[int64]string{},
	}
	saved, _ := os.ReadFile(s.CheckpointsPath()) // there may be none
	for line := range strings.Lines(string(saved)) {
		if checkpoint, err := audit.ParseCheckpoint(line); err == nil {
			r.LastSeq = max(r.LastSeq, checkpoint.Seq)
			r.savedHashes[checkpoint.Seq] = checkpoint.Hash
		}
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
	r.readHandoffs(tx)
	r.readEvents(tx)
	var err error
	r.LastNum, err = tx.LastNum()
	r.noteRead(err)
	r.Accounts, err = tx.Accounts("")
	r.noteRead(err)
	r.readPairs(tx, "SELECT id, merged_into FROM accounts WHERE merged_into IS NOT NULL", r.Merges)
	r.readPairs(tx, "SELECT fingerprint, account FROM keys", r.Keys)
	r.Readable = r.Complete || len(r.Seqs)+len(r.Handoffs) > 0
}

// noteRead takes the error of one read. After any, the remains are not complete.
func (r *Remains) noteRead(err error) {
	if err != nil {
		r.Complete = false
	}
}

func (r *Remains) readHandoffs(tx *Tx) {
	var h handoff.Handoff
	query := "SELECT " + handoffColumns + " FROM handoffs WHERE id > ? ORDER BY id"
	r.readRows(tx, query, handoffFields(&h), &h.Num, func() {
		r.Handoffs = append(r.Handoffs, Salvaged{Handoff: h})
	})
	for i := range r.Handoffs {
		s := &r.Handoffs[i]
		var err error
		s.Local, err = tx.Local(s.Num)
		r.noteRead(err)
		s.Checks, err = tx.Checks(s.Ref())
		r.noteRead(err)
	}
}

func (r *Remains) readEvents(tx *Tx) {
	var e audit.Event
	query := "SELECT " + eventColumns + " FROM audit_events WHERE seq > ? ORDER BY seq"
	r.readRows(tx, query, eventFields(&e), &e.Seq, func() {
		r.Seqs = append(r.Seqs, e.Seq)
		r.LastSeq = max(r.LastSeq, e.Seq)
		if e.Erased() {
			r.Erased = append(r.Erased, audit.Checkpoint{Seq: e.Seq, Hash: e.Hash})
		}
		if hash, saved := r.savedHashes[e.Seq]; saved && hash != e.Hash {
			r.Diverged = true
		}
		num := handoff.ParseRef(string(e.Ref))
		if num == 0 {
			return
		}
		r.Refs[num] = string(e.Account)
		if e.Kind != audit.Call {
			r.Changes = append(r.Changes, e)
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
