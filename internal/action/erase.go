package action

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// erasedPerEvent bounds an erased event's list, which a trigger reads for each detail replaced.
const erasedPerEvent = 256

// EraseInput is the input of erase.
type EraseInput struct {
	ID  string `json:"handoff_id,omitempty" is:"lower" desc:"Ref or UUID"`
	Seq int    `json:"seq,omitempty" range:"1,2147483647" desc:"Erase this one event's detail instead"`
}

func (in *EraseInput) check(*call) []Problem {
	if (in.ID == "") == (in.Seq == 0) {
		return []Problem{{"handoff_id", "or seq must be given, and not both"}}
	}
	return checkID("handoff_id", &in.ID)
}

// Erasure is the result of erase.
type Erasure struct {
	Refs    []string `json:"refs" desc:"The handoff, and any attempts at the same need that were never filed"`
	Events  int      `json:"events" desc:"How many details this call erased"`
	Remains []string `json:"remains" desc:"Other handoffs with the same summary, which keep it"`
}

type erasedDetail struct {
	Seqs []int64        `json:"seqs"`
	Set  handoff.Values `json:"set,omitempty"` // what the erased details said that is not text
}

func erase() *Capability {
	effects := changesLocally("Not possible.")
	effects.Replaces, effects.Outside = true, "None: ConnexAgents, backups and exports keep their copies."
	return define(Capability{
		Name: "erase", Title: "Erase a need's text for good", Command: "erase",
		Purpose: "Remove a need's text, notes, checks and verdict from the database and its log, or one other event's detail. " +
			"The log still verifies, and the handoff is still watched.",
		Risk: handoff.Forbidden, Scope: PersonOnly, Effects: effects, Errors: []Code{NotFound},
	}, func(c *call, in *EraseInput) (Erasure, error) {
		e := &eraser{call: c, Erasure: Erasure{Refs: []string{}, Remains: []string{}}}
		var err error
		if in.Seq != 0 {
			err = c.commit(func(tx *store.Tx) error { return e.oneEvent(tx, int64(in.Seq)) })
		} else {
			err = e.need(in.ID)
		}
		if err != nil {
			return Erasure{}, err
		}
		if err = c.store.Scrub(); errors.Is(err, store.ErrInUse) {
			err = fail(StorageUnavailable, "Close that program, such as a sqlite3 shell in a transaction, and run the same erase again.",
				"the text no longer shows, but its bytes are still in %s or its WAL, because %s", c.store.Path(), err)
		}
		return e.Erasure, err
	})
}

// An eraser is one erasure under way.
type eraser struct {
	*call
	Erasure
}

func (e *eraser) oneEvent(tx *store.Tx, seq int64) error {
	event, err := tx.Event(seq)
	if err != nil {
		return err
	} else if event == nil {
		return fail(NotFound, "`handoffd audit list` shows each event's seq.", "there is no event with seq %d", seq)
	}
	switch kind, ref := event.Kind, string(event.Ref); {
	case event.Erased():
		return nil
	case kind == audit.Erased || kind == audit.BackupMarked:
		return invalid(Problem{"seq", fmt.Sprintf("has the kind %s, which holds no text and which verifying needs", kind)})
	case ref != "" && new(replay).apply(event):
		return invalid(Problem{"seq", fmt.Sprintf("is part of the record of %s; erase %[1]s instead", ref)})
	}
	return e.details(tx, e.call, []int64{seq}, nil)
}

// details announces and erases events' details, as subject. It announces at least once.
func (e *eraser) details(tx *store.Tx, subject *call, seqs []int64, set handoff.Values) error {
	for first := true; first || len(seqs) > 0; first = false {
		chunk := append([]int64{}, seqs[:min(len(seqs), erasedPerEvent)]...)
		if err := subject.emit(tx, audit.Erased, erasedDetail{chunk, set}); err != nil {
			return err
		}
		for _, seq := range chunk {
			if err := tx.EraseDetail(seq); err != nil {
				return err
			}
		}
		e.Events, seqs, set = e.Events+len(chunk), seqs[len(chunk):], nil
	}
	return nil
}

// need erases a handoff. The log is searched for its text before the write lock is taken.
func (e *eraser) need(id string) error {
	var t traces
	if err := e.store.Read(func(tx *store.Tx) error { return t.gather(e.call, tx, id) }); err != nil {
		return err
	}
	return e.commit(func(tx *store.Tx) error {
		if err := t.gather(e.call, tx, id); err != nil {
			return err
		}
		e.Remains = append(e.Remains, t.remains...)
		if err := e.approvals(tx, "", func(a *handoff.Approval) bool { return t.shownIn(a.Action, gjson.Parse(a.Args)) }); err != nil {
			return err
		}
		elsewhere, err := t.unerased(tx)
		for _, h := range t.handoffs {
			err = errors.Join(err, e.handoff(tx, h.Num, elsewhere))
			e.Refs, elsewhere = append(e.Refs, h.Ref()), nil
		}
		return errors.Join(err, tx.PurgeIndex())
	})
}

func (e *eraser) approvals(tx *store.Tx, ref string, chosen func(*handoff.Approval) bool) error {
	all, err := tx.ApprovalsAbout(ref)
	for _, a := range all {
		if chosen(&a) {
			err = errors.Join(err, e.void(tx, &a), tx.EraseArgs(a.ID))
		}
	}
	return err
}

// handoff erases one handoff's text, and the details of seqs with its own.
func (e *eraser) handoff(tx *store.Tx, num int64, seqs []int64) error {
	ref := handoff.FormatRef(num)
	if err := e.approvals(tx, ref, func(*handoff.Approval) bool { return true }); err != nil {
		return err
	}
	h, err := tx.Handoff(num)
	if err != nil {
		return err
	}
	err = tx.EachEvent(store.EventFilter{Ref: ref}, func(event *audit.Event) error {
		if mayHoldText(event, h) {
			seqs = append(seqs, event.Seq)
		}
		return nil
	})
	if err != nil || h.ErasedAt != "" && len(seqs) == 0 {
		return err
	}
	r, err := replayOf(tx, ref)
	if err != nil {
		return err
	}
	err = e.edit(tx, h, func(now null.Time) []handoff.Change {
		h.Need, h.Verdict, h.Project, h.NextStep = handoff.Need{Deadline: h.Deadline}, "", "", ""
		if h.ErasedAt == "" {
			h.ErasedAt = now
		}
		return nil
	})
	subject := *e.call
	subject.about(h)
	slices.Sort(seqs)
	return errors.Join(err, tx.EraseLocal(h), e.details(tx, &subject, seqs, r.survivors()))
}

// mayHoldText reports whether one of h's events must be erased with it. Any kind not known to be free of text must.
func mayHoldText(e *audit.Event, h *handoff.Handoff) bool {
	detail := gjson.ParseBytes(e.Detail)
	switch e.Kind {
	case audit.Call:
		if id := detail.Get("args.handoff_id").Str; (id == h.Ref() || id == string(h.ID)) && detail.Raw == `{"args":{"handoff_id":"`+id+`"}}` {
			return false
		}
	case audit.NeedFiled, audit.NeedLinked, audit.NeedTracked, audit.Routed, audit.Accepted, audit.Delivered, audit.Concluded,
		audit.StatusChanged, audit.RecordChanged:
		return detail.Get("set.verdict").Exists() || detail.Get("was.verdict").Exists()
	case audit.DeadlineNear, audit.DeadlineExpired, audit.DeadlineMet, audit.WatcherGap, audit.Updated, audit.Erased,
		audit.ApprovalRequested, audit.ApprovalGranted, audit.ApprovalDeclined, audit.ApprovalDenied, audit.ApprovalUsed, audit.ApprovalVoided:
		return false
	}
	return !e.Erased() && detail.Raw != "{}"
}
