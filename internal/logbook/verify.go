package logbook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// VerifyInput is the input of verify_audit.
type VerifyInput struct {
	Checkpoints []string `json:"checkpoint,omitempty" range:"0,1000" each:"200" desc:"A SEQ:HASH kept elsewhere, which the log must still hold"`
	Mirror      bool     `json:"mirror,omitempty" desc:"Also use the PostgreSQL mirror's last event as a checkpoint"`

	parsed []audit.Checkpoint
}

// Check implements action.Checker.
func (in *VerifyInput) Check(*action.Env) []errcode.Problem {
	for _, text := range in.Checkpoints {
		checkpoint, err := audit.ParseCheckpoint(text)
		if err != nil {
			return []errcode.Problem{{Field: "checkpoint", Message: err.Error()}}
		}
		in.parsed = append(in.parsed, checkpoint)
	}
	return nil
}

// VerifyAudit is the capability verify_audit.
var VerifyAudit = action.Admin(action.Capability{
	Name:    "verify_audit",
	Title:   "Check that the log is intact",
	Command: "audit verify",
	Purpose: "Check the hash chain, the erasures, the saved checkpoints and any given, " +
		"and that each handoff agrees with its events.",
	Scope:   action.AllAccounts,
	Effects: action.Effects{Outside: "With mirror, it reads from PostgreSQL."},
}, runVerify)

func runVerify(c *action.Job, _ ledger.Author, in *VerifyInput) (Verification, error) {
	if in.Mirror {
		checkpoint, err := LastCheckpoint(c.Ctx, c.Store, c.Settings.Timeout)
		if err != nil {
			return Verification{}, err
		}
		in.parsed = append(in.parsed, checkpoint)
	}
	v, err := Verify(c.Ctx, c.Store, in.parsed...)
	if err != nil {
		return Verification{}, err
	}
	v.At = c.Now()
	v.Problem = c.Masker.Text(v.Problem) // a damaged row can hold anything
	v.Ref = c.Masker.Name(v.Ref)
	return action.Finish(
		c,
		func(tx *store.Tx, by ledger.Author) (Verification, error) { return v, by.Emit(tx, audit.Verified, v) },
	)
}

// AuditCheckpoint is the capability audit_checkpoint.
var AuditCheckpoint = action.Admin(action.Capability{
	Name:    "audit_checkpoint",
	Title:   "Print the log's checkpoint",
	Command: "audit checkpoint",
	Purpose: "The last event as SEQ:HASH. Kept elsewhere, it later reveals a cut tail or a rewritten chain.",
	Scope:   action.AllAccounts,
}, runCheckpoint)

// runCheckpoint writes, so that the event named is on the disk before anyone relies on it.
func runCheckpoint(c *action.Job, _ ledger.Author, _ *struct{}) (audit.Checkpoint, error) {
	return action.Finish(c, func(tx *store.Tx, _ ledger.Author) (audit.Checkpoint, error) {
		tx.Durable()
		return tx.Head()
	})
}

const damagedAdvice = "Stop handoffd, keep a copy of its folder as evidence, " +
	"and compare it with a backup or the mirror."

// Verification is the result of Verify, and the detail of a verified event.
type Verification struct {
	OK          bool      `json:"ok"`
	At          null.Time `json:"at"`
	Seq         int64     `json:"seq" desc:"The last event when the check began"`
	Hash        string    `json:"hash" desc:"That event's hash"`
	Handoffs    int       `json:"handoffs" desc:"How many were compared with their events"`
	Erasures    int       `json:"erasures" desc:"How many events have an erased detail"`
	Checkpoints int       `json:"checkpoints" desc:"How many checkpoints matched"`
	Unreadable  int       `json:"unreadable_checkpoints,omitempty" desc:"Lines of the saved checkpoints that were skipped"`
	Fault
}

// Failed reports whether a fault was found.
func (v Verification) Failed() bool { return !v.OK }

// A Fault is the first thing found wrong with the log. Its texts can quote a damaged row, which can hold anything.
type Fault struct {
	BadSeq  int64  `json:"bad_seq,omitempty" desc:"The first event that is wrong or missing, or that a handoff contradicts"`
	Ref     string `json:"ref,omitempty" desc:"The handoff that disagrees with its events"`
	Problem string `json:"problem,omitempty"`
	Advice  string `json:"advice,omitempty"`
}

func faultAt(seq int64, format string, args ...any) Fault {
	return Fault{BadSeq: seq, Problem: fmt.Sprintf(format, args...)}
}

func (f *Fault) found() bool { return f.Problem != "" }

// keepEarlier makes f the other fault, if that is one and comes first.
func (f *Fault) keepEarlier(other Fault) {
	if other.found() && (!f.found() || other.BadSeq < f.BadSeq) {
		*f = other
	}
}

// Verify checks the whole log: that each hash follows from the one before and each erasure was announced, that
// each handoff's row is what a replay of its events gives, and that the log still holds each checkpoint.
// Damage is a Fault in the result; an error means that the check could not be made.
func Verify(ctx context.Context, db *store.Store, keptElsewhere ...audit.Checkpoint) (Verification, error) {
	// The two long checks each read a snapshot of their own, so they can run side by side.
	var handoffs handoffCheck
	var handoffsErr error
	var running sync.WaitGroup
	running.Go(func() {
		handoffsErr = db.Read(func(tx *store.Tx) error { return handoffs.run(ctx, tx) })
	})
	var chain chainCheck
	err := db.Read(func(tx *store.Tx) error { return chain.run(ctx, tx) })
	running.Wait()
	if err != nil {
		return Verification{}, err
	}

	v := Verification{Seq: chain.head.Seq, Hash: chain.head.Hash, Erasures: chain.erasures}
	if chain.fault.found() { // the events cannot be trusted, so nothing else that was found counts
		return v.concluded(chain.fault), nil
	}
	if handoffsErr != nil {
		return Verification{}, handoffsErr
	}
	v.Handoffs = handoffs.compared
	fault, err := v.checkCheckpoints(db, keptElsewhere)
	if fault.found() { // a cut tail also leaves handoffs ahead of their events, and is the better explanation
		fault.Advice = cutAdvice
		return v.concluded(fault), err
	}
	return v.concluded(handoffs.fault), err
}

func (v Verification) concluded(fault Fault) Verification {
	v.Fault = fault
	v.OK = !fault.found()
	if !v.OK && v.Advice == "" {
		v.Advice = damagedAdvice
	}
	return v
}

// Recorded returns the result that an event holds, or nil if it is no verification or was erased.
// A result that cannot be read counts as a failure.
func Recorded(event *audit.Event) *Verification {
	if event.Kind != audit.Verified || event.Erased() {
		return nil
	}
	var v Verification
	err := json.Unmarshal(event.Detail, &v)
	if err != nil || !v.OK && !v.found() {
		fault := faultAt(event.Seq, "event %d records a verification, but its result cannot be read", event.Seq)
		return &Verification{At: event.At, Fault: fault}
	}
	return &v
}

var errChainBroken = errors.New("the chain is broken")

// A chainCheck follows the hashes from the first event to the last. docs/verify.py does the same.
type chainCheck struct {
	head        audit.Checkpoint // the last event of the log
	checked     audit.Checkpoint // the last event found sound
	erasures    int
	unannounced map[int64]bool // the events with an erased detail that no erased event has listed yet
	fault       Fault
}

func (c *chainCheck) run(ctx context.Context, tx *store.Tx) error {
	head, err := tx.Head()
	if err != nil {
		return err
	}
	c.head = head
	c.checked = audit.Checkpoint{Seq: 0, Hash: audit.Genesis}
	c.unannounced = map[int64]bool{}
	err = tx.InspectEvents(func(e *audit.Event, wellFormed bool) error {
		if problem := c.problemWith(e, wellFormed); problem != "" {
			c.fault = Fault{BadSeq: c.checked.Seq + 1, Problem: problem}
			return errChainBroken
		}
		c.accept(e)
		return ctx.Err()
	})
	if errors.Is(err, errChainBroken) {
		return nil
	}
	if err != nil {
		return err
	}
	for seq := range c.unannounced {
		c.fault.keepEarlier(faultAt(seq, "its detail was removed, and no later erased event lists it"))
	}
	return nil
}

// problemWith says why e is not the next link of the chain, or returns "".
func (c *chainCheck) problemWith(e *audit.Event, wellFormed bool) string {
	switch {
	case e.Seq != c.checked.Seq+1:
		return "the event is missing, or a row was inserted before it"
	case !wellFormed:
		return "the event was changed: a column holds empty text or a value of the wrong type"
	case e.Sum(c.checked.Hash, e.DetailDigest()) != e.Hash:
		return "its hash does not follow from its columns and the event before: a row was changed, inserted or moved"
	}
	return ""
}

func (c *chainCheck) accept(e *audit.Event) {
	c.checked = audit.Checkpoint{Seq: e.Seq, Hash: e.Hash}
	if e.Erased() {
		c.erasures++
		c.unannounced[e.Seq] = true
	}
	if e.Kind == audit.Erased {
		for _, seq := range detailOf[erasedDetail](e).Seqs {
			delete(c.unannounced, seq)
		}
	}
}

// detailOf decodes an event's detail. One that was erased or cannot be read says nothing, and gives the zero value.
func detailOf[T any](e *audit.Event) T {
	var detail, nothing T
	if err := json.Unmarshal(e.Detail, &detail); err != nil {
		return nothing
	}
	return detail
}

// A handoffCheck compares each handoff's row with a replay of its events.
type handoffCheck struct {
	compared int
	fault    Fault
}

func (c *handoffCheck) run(ctx context.Context, tx *store.Tx) error {
	refs, err := tx.Refs()
	misnamed, misnamedErr := tx.Misnamed()
	if err := cmp.Or(err, misnamedErr); err != nil {
		return err
	}
	for _, ref := range refs {
		replay, err := tx.Replay(string(ref))
		if err != nil {
			return err
		}
		problem, err := disagreement(tx, ref, replay)
		if store.Malformed(err) || ref == misnamed {
			problem = "was changed: a column holds a value that handoffd never stores there"
		} else if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if problem != "" {
			c.fault.keepEarlier(Fault{BadSeq: replay.Last, Ref: string(ref), Problem: string(ref) + " " + problem})
		}
		c.compared++
	}
	return nil
}

// disagreement says how a handoff's row differs from its events, if it does.
func disagreement(tx *store.Tx, ref null.Text, replay *handoff.Replay) (string, error) {
	row, err := tx.HandoffByRef(ref)
	switch {
	case err != nil:
		return "", err
	case replay.Last == 0:
		return "has no events: its row was added to handoffs, or they were cut off", nil
	case row == nil:
		return "has events, but its row was removed from handoffs", nil
	}
	checks, err := tx.Checks(row.Ref())
	if err != nil {
		return "", err
	}
	replay.Allow(row)
	if difference := replay.Difference(row, checks); difference != "" {
		return "disagrees with its events about its " + difference, nil
	}
	if row.ErasedAt == "" {
		return "", nil
	}
	local, err := tx.Local(row.Num)
	if local.Notes.Text != "" || len(local.Labels) > 0 || row.Project != "" || row.NextStep != "" {
		return "disagrees with its events about its erasure: it holds text", err
	}
	return "", err
}

// A BackupMark is the detail of backup_marked, the event that tells a backup from the log that it was copied from.
type BackupMark struct {
	CopiedUpTo int64 `json:"copied_up_to"`
}

// CopiedUpTo returns the last seq that the backup with this backup_marked event shared with its source.
func CopiedUpTo(mark *audit.Event) int64 { return detailOf[BackupMark](mark).CopiedUpTo }

const cutAdvice = "If a backup was put in its place on purpose, move that out of the folder and run " +
	"`handoffd restore` on it; after a restore, leave out checkpoints that were taken later than the backup. " +
	"Otherwise: " + damagedAdvice

// checkCheckpoints compares the log with the saved checkpoints and the given ones, and returns the earliest fault.
func (v *Verification) checkCheckpoints(db *store.Store, given []audit.Checkpoint) (fault Fault, err error) {
	saved, unreadable, err := db.SavedCheckpoints() // before the log, or a later one would name an event that is not seen
	if err != nil {
		return fault, err
	}
	v.Unreadable = unreadable
	err = db.Read(func(tx *store.Tx) error {
		for i, checkpoint := range append(saved, given...) {
			hash, err := tx.HashAt(checkpoint.Seq)
			if err != nil {
				return err
			}
			source := "saved in " + db.CheckpointsPath()
			if i >= len(saved) {
				source = "kept elsewhere"
			}
			switch hash {
			case checkpoint.Hash:
				v.Checkpoints++
			case "":
				const cut = "the log's tail was cut: it ends at seq %d, but there is a checkpoint at seq %d (%s)"
				fault.keepEarlier(faultAt(v.Seq+1, cut, v.Seq, checkpoint.Seq, source))
			default:
				const rewritten = "the checkpoint at seq %d (%s) has another hash: " +
					"the log was cut or rewritten at or before it, or the checkpoint is another log's"
				fault.keepEarlier(faultAt(max(checkpoint.Seq, 1), rewritten, checkpoint.Seq, source))
			}
		}
		return nil
	})
	return fault, err
}
