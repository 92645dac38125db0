package action

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

const (
	// stretch is how many events one read checks. Each event is checked against
	// the stored hash before it, so stretches are independent.
	stretch = 1 << 12
	// verifiers leaves the store a reader for other calls.
	verifiers = 3

	damagedAdvice = "Stop handoffd, keep a copy of its folder as evidence, and compare it with a backup or the mirror."
)

// VerifyInput is the input of verify_audit.
type VerifyInput struct {
	Checkpoints []string `json:"checkpoint,omitempty" range:"0,1000" each:"200" desc:"A SEQ:HASH kept elsewhere, which the log must still hold"`
	Mirror      bool     `json:"mirror,omitempty" desc:"Also use the PostgreSQL mirror's last event as a checkpoint"`

	anchors []audit.Checkpoint
}

func (in *VerifyInput) check(*call) []errcode.Problem {
	for _, text := range in.Checkpoints {
		anchor, err := audit.ParseCheckpoint(text)
		if err != nil {
			return []errcode.Problem{{Field: "checkpoint", Message: err.Error()}}
		}
		in.anchors = append(in.anchors, anchor)
	}
	return nil
}

func verifyAudit() *Capability {
	effects := reads(false)
	effects.Outside = "With mirror, it reads from PostgreSQL."
	return define(Capability{
		Name: "verify_audit", Title: "Check that the log is intact", Command: "audit verify",
		Purpose: "Check the hash chain, the erasures, the saved checkpoints and any given, and that each handoff agrees with its events.",
		Risk:    handoff.Forbidden, Scope: AllAccounts, Effects: effects, Errors: []errcode.Code{errcode.NotConfigured, errcode.NotFound, errcode.ServiceUnavailable, errcode.ServiceRejected},
	}, verify)
}

func auditCheckpoint() *Capability {
	return define(Capability{
		Name: "audit_checkpoint", Title: "Print the log's checkpoint", Command: "audit checkpoint",
		Purpose: "The last event as SEQ:HASH. Kept elsewhere, it later reveals a cut tail or a rewritten chain.",
		Risk:    handoff.Forbidden, Scope: AllAccounts, Effects: reads(false),
	}, func(c *call, _ *struct{}) (head audit.Checkpoint, err error) {
		// A write, so that the event named is on the disk before anyone relies on it.
		err = c.commit(func(tx *store.Tx) error {
			tx.Durable()
			head, err = tx.Head()
			return err
		})
		return head, err
	})
}

// A verifier is one verification under way.
type verifier struct {
	*call
	Verification

	mu      sync.Mutex     // guards what follows, and Fault
	erased  []int64        // the events with a tombstone
	settled map[int64]bool // by number, the handoffs seen; true for those that need no second round
	checked int64
}

func verify(c *call, in *VerifyInput) (Verification, error) {
	if in.Mirror {
		anchor, err := c.mirrorAnchor()
		if err != nil {
			return Verification{}, err
		}
		in.anchors = append(in.anchors, anchor)
	}
	v := &verifier{call: c, Verification: Verification{At: c.now()}, settled: map[int64]bool{}}
	if err := v.run(in.anchors); err != nil {
		return Verification{}, err
	}
	if v.OK = v.Problem == ""; !v.OK && v.Advice == "" {
		v.Advice = damagedAdvice
	}
	v.Problem, v.Ref = c.masker.Text(v.Problem), c.masker.Name(v.Ref) // a damaged row can hold anything
	return v.Verification, c.commit(func(tx *store.Tx) error { return c.author().Emit(tx, audit.Verified, v.Verification) })
}

// run reports the most exact fault: the chain's before a handoff's, and those before a checkpoint's.
func (v *verifier) run(anchors []audit.Checkpoint) error {
	var first int64
	err := v.store.Read(func(tx *store.Tx) error {
		head, err := tx.Head()
		if v.Seq, v.Hash = head.Seq, head.Hash; err == nil {
			first, err = tx.FirstSeq()
		}
		return err
	})
	if err != nil {
		return err
	} else if first < 1 {
		v.found(1, "a row was inserted before it, with seq %d", first)
		return nil
	}
	var g errgroup.Group
	g.SetLimit(min(verifiers, runtime.GOMAXPROCS(0)))
	for after := int64(0); after < v.Seq && !v.failed() && v.ctx.Err() == nil; after += stretch {
		g.Go(func() error { return v.checkStretch(after, min(after+stretch, v.Seq)) })
	}
	if err := errors.Join(g.Wait(), v.ctx.Err(), v.checkErasures()); err != nil || v.failed() {
		return err
	}
	contradiction, err := v.compareRest()
	if err != nil {
		return err
	}
	// A cut tail also leaves handoffs ahead of their events, and is the better explanation.
	if err := v.checkAnchors(anchors); err != nil {
		return err
	}
	if contradiction.Problem != "" && (!v.failed() || v.Restored) {
		v.Fault = contradiction
	}
	return nil
}

// found notes a fault, unless an earlier event has one.
func (v *verifier) found(seq int64, format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.keepEarlier(Fault{BadSeq: seq, Problem: fmt.Sprintf(format, args...)})
}

func (v *verifier) failed() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.Problem != ""
}

// checkStretch checks the events from after+1 to last, and the handoffs that they tell of.
func (v *verifier) checkStretch(after, last int64) error {
	return v.store.Read(func(tx *store.Tx) error {
		var erased []int64
		g := glimpse{replays: map[int64]*replay{}}
		seq, problem, err := followChain(tx, after, last, func(e *audit.Event) {
			if g.see(e); e.Erased() {
				erased = append(erased, e.Seq)
			}
		})
		if err != nil {
			return err
		} else if problem != "" {
			v.found(seq, "%s", problem)
		}
		agreed, err := g.agreed(tx)
		v.mu.Lock()
		defer v.mu.Unlock()
		for num, ok := range agreed {
			_, again := v.settled[num]
			v.settled[num] = ok && !again
		}
		if v.erased, v.checked = append(v.erased, erased...), v.checked+last-after; v.Progress != nil {
			v.Progress(v.checked, v.Seq)
		}
		return err
	})
}

// followChain passes each sound event from after+1 to last to fn, and stops at the first that is not.
func followChain(tx *store.Tx, after, last int64, fn func(*audit.Event)) (seq int64, problem string, err error) {
	prev, err := tx.HashAt(after)
	if seq = after + 1; err != nil {
		return seq, "", err
	}
	err = tx.ScanEvents(store.EventFilter{After: after, Before: last + 1}, func(e *audit.Event, wellFormed bool) error {
		switch {
		case e.Seq != seq:
		case !wellFormed:
			problem = "the event was changed: a column holds empty text or a value of the wrong type"
		case e.Sum(prev, e.DetailDigest()) != e.Hash:
			problem = "its hash does not follow from its columns and the event before: a row was changed, inserted or moved"
		default:
			fn(e)
			prev, seq = e.Hash, seq+1
			return nil
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	if problem == "" && seq <= last {
		problem = "the event is missing"
	}
	return seq, problem, err
}

// checkErasures finds the first tombstone that no later erased event lists. It
// reads past the head, since an erasure may have happened during the check.
func (v *verifier) checkErasures() error {
	slices.Sort(v.erased)
	listed := make([]bool, len(v.erased))
	err := v.store.Read(func(tx *store.Tx) error {
		return tx.EachOf(audit.Erased, func(seq int64, detail []byte) {
			for _, item := range gjson.GetBytes(detail, "seqs").Array() {
				if i, ok := slices.BinarySearch(v.erased, item.Int()); ok && item.Int() < seq {
					listed[i] = true
				}
			}
		})
	})
	if i := slices.Index(listed, false); i >= 0 {
		v.found(v.erased[i], "its detail was removed, and no later erased event lists it")
	}
	v.Erasures = len(v.erased)
	return err
}
