package logbook

import (
	"context"
	"fmt"
	"sync"

	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/store"
)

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

// Verify checks the whole log. Damage is a Fault in the result; an error means that the check could not be made.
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
