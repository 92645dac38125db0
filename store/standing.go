package store

import (
	"encoding/json"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// Standing returns where h stands at now.
func (tx *Tx) Standing(h *handoff.Handoff, now null.Time) (s handoff.Standing, err error) {
	var facts handoff.Facts
	if h.State.Unfiled() {
		facts, err = tx.whyUnfiled(h)
		if err != nil {
			return s, err
		}
	}
	if h.State == handoff.Draft || h.State == handoff.NotSent {
		facts.Approval, err = tx.LastFilingApproval(h.Ref())
		if err != nil {
			return s, err
		}
	}
	facts.Checks, err = remember(tx, lookup{what: "checks", num: h.Num}, func(checks *[]handoff.Check) (err error) {
		*checks, err = tx.Checks(h.Ref())
		return err
	})
	return h.StandingAt(facts, now), err
}

// whyUnfiled returns why the need's last attempt brought no id, and whether a slot has come free since.
func (tx *Tx) whyUnfiled(h *handoff.Handoff) (facts handoff.Facts, err error) {
	err = tx.EachEvent(EventFilter{Ref: h.Ref(), Changes: true}, func(e *audit.Event) error {
		switch e.Kind {
		case audit.NeedNotSent, audit.NeedRejected:
			facts = handoff.Facts{Failure: &handoff.Failure{}}
			_ = json.Unmarshal(e.Detail, facts.Failure) // one that was erased says nothing
		case audit.SlotFree:
			facts.SlotFree = true
		}
		return nil
	})
	return facts, err
}
